"""`codex exec` as a worker. Its own second sandbox keeps login and network from its model."""

from dataclasses import replace
from functools import partial

from quorum.pipeline.workers.env import Bench
from quorum.sandbox.workspace import Cell, Invocation
from quorum.seats.cli import codex, runner
from quorum.seats.cli.transcript import Event, Transcript
from quorum.seats.model import Reply


async def take_turn(bench: Bench) -> Reply:
    invoke, hear = partial(_invocation, bench), partial(_hear, bench)
    return await runner.converse(bench.request, invoke, hear, codex.LOGIN)


def _invocation(bench: Bench, cell: Cell) -> Invocation:
    session = bench.session("*/*/*/*.jsonl")
    seated = codex.signed_in(
        bench.request,
        cell,
        ["resume", session] if session else [],
        readable=bench.readable(cell),
        writable=(*bench.writable, cell.tmp),
    )
    files = {**seated.files, cell.home / ".codex/sessions": bench.conversation}
    policy = replace(seated.policy, writable=(bench.conversation,))
    return bench.equip(replace(seated, files=files, policy=policy), cell, {})


def _hear(bench: Bench, event: Event, transcript: Transcript) -> None:
    match event.get("type"), event.get("item"):
        case "item.completed", {"type": "agent_message", "text": str(text)}:
            bench.journal.write(text)
        case "item.started", {"type": "command_execution", "command": str(command)}:
            bench.journal.write(f"$ {command}")
        case "item.completed", {"type": "command_execution", "aggregated_output": str(printed)}:
            bench.journal.write(printed)
        case "item.completed", {"type": "file_change", "changes": list(changes)}:
            paths = (str(change.get("path")) for change in changes if isinstance(change, dict))
            bench.journal.write(f"Edit {', '.join(paths)}")
    codex.hear(event, transcript)
