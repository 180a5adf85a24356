"""Runs `codex exec` as a worker. Its own sandbox keeps the login and network from its model."""

from dataclasses import replace
from functools import partial

from quorum.pipeline.workers.env import WorkerEnv
from quorum.sandbox.workspace import Invocation, Workspace
from quorum.seats.cli import codex, runner
from quorum.seats.cli.transcript import CliEvent, Transcript
from quorum.seats.model import Reply


async def take_turn(worker_env: WorkerEnv) -> Reply:
    invoke, on_event = partial(_invocation, worker_env), partial(_on_event, worker_env)
    return await runner.run_json_cli(worker_env.request, invoke, on_event, codex.LOGIN)


def _invocation(worker_env: WorkerEnv, workspace: Workspace) -> Invocation:
    session = worker_env.session("*/*/*/*.jsonl")
    invocation = codex.signed_in(
        worker_env.request,
        workspace,
        ["resume", session] if session else [],
        readable=worker_env.readable(workspace),
        writable=(*worker_env.writable, workspace.tmp),
    )
    files = {**invocation.files, workspace.home / ".codex/sessions": worker_env.conversation}
    policy = replace(invocation.policy, writable=(worker_env.conversation,))
    return worker_env.equip(replace(invocation, files=files, policy=policy), workspace, {})


def _on_event(worker_env: WorkerEnv, event: CliEvent, transcript: Transcript) -> None:
    match event.get("type"), event.get("item"):
        case "item.completed", {"type": "agent_message", "text": str(text)}:
            worker_env.log.write(text)
        case "item.started", {"type": "command_execution", "command": str(command)}:
            worker_env.log.write(f"$ {command}")
        case "item.completed", {"type": "command_execution", "aggregated_output": str(printed)}:
            worker_env.log.write(printed)
        case "item.completed", {"type": "file_change", "changes": list(changes)}:
            paths = (str(change.get("path")) for change in changes if isinstance(change, dict))
            worker_env.log.write(f"Edit {', '.join(paths)}")
    codex.on_event(event, transcript)
