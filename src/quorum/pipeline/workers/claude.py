"""`claude -p` as a worker. Its shell runs in a second sandbox, with no login and no network."""

import os
import shlex
import shutil
import sys
from dataclasses import replace
from functools import partial

from quorum.core.threads import brief
from quorum.pipeline.workers.env import Bench, tools
from quorum.sandbox.policy import real
from quorum.sandbox.supervisor import Output, supervise
from quorum.sandbox.workspace import Cell, Invocation, staged
from quorum.seats.cli import claude, runner
from quorum.seats.cli.transcript import Event, Transcript
from quorum.seats.model import Reply

_FILE_TOOLS = "Read,Grep,Glob,Edit,Write"
_KEYS = ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "CLAUDE_CODE_OAUTH_TOKEN")
_FENCE = "fenced-shell"


async def take_turn(bench: Bench) -> Reply:
    request = bench.request
    if not request.seat.api_key_env and await brief(claude.is_due):
        # The turn itself cannot save a token, so a run with no model refreshes it first.
        async with staged(
            request.reach, lambda cell: claude.signed_in(request, cell, claude.STATUS)
        ) as it:
            await supervise(replace(it, stdin=b""), Output(lambda _: None))
    invoke, hear = partial(_invocation, bench), partial(_hear, bench)
    return await runner.converse(request, invoke, hear, claude.LOGIN)


def _invocation(bench: Bench, cell: Cell) -> Invocation:
    # Seatbelt does not nest, so on macOS nothing would stand between a shell and the login.
    has_shell = sys.platform == "linux"
    allowed = f"{_FILE_TOOLS},Bash" if has_shell else _FILE_TOOLS
    # A resumed conversation remembers none of these flags.
    args = [*claude.HEADLESS, *claude.choices(bench.request.seat), "--tools", allowed]
    args += ["--allowedTools", allowed]
    args += [f"--resume={session}"] if (session := bench.session("*/*.jsonl")) else []
    seated = claude.signed_in(bench.request, cell, args)
    files = {cell.home / ".claude/projects": bench.conversation}
    seated = replace(
        seated, files=files, policy=replace(seated.policy, writable=tuple(files.values()))
    )
    return _with_fenced_shell(bench, cell, seated) if has_shell else bench.equip(seated, cell, {})


def _with_fenced_shell(bench: Bench, cell: Cell, seated: Invocation) -> Invocation:
    # The token alone, read-only: in its folder a shell could plant settings for the user's claude.
    tokens = [real(seated.policy.login.token)] if seated.policy.login else []
    bwrap = real(shutil.which("bwrap") or "bwrap")
    fence = [str(bwrap), "--unshare-user", "--unshare-net", "--dev-bind", "/", "/"]
    # claude acts on what is in these two, outside this fence.
    for folder in (cell.home, bench.conversation):
        fence += ["--ro-bind", str(folder), str(folder)]
    fence += ["--setenv", "HOME", str(cell.tmp)]
    fence += [word for token in tokens for word in ("--ro-bind", os.devnull, str(token))]
    fence += [word for key in _KEYS for word in ("--unsetenv", key)]
    policy = replace(seated.policy, login=None, readable=(bwrap, *tokens), own_sandbox=True)
    env = {**seated.env, "CLAUDE_CODE_SHELL_PREFIX": str(tools(cell) / _FENCE)}
    script = f'exec {shlex.join(fence)} -- bash -c "$1"'
    return bench.equip(replace(seated, env=env, policy=policy), cell, {_FENCE: script})


def _hear(bench: Bench, event: Event, transcript: Transcript) -> None:
    match event:
        case {"type": "assistant" | "user", "message": {"content": list(blocks)}}:
            for block in blocks:
                _note(bench, block)
    claude.hear(event, transcript)


def _note(bench: Bench, block: object) -> None:
    match block:
        case {"type": "text", "text": str(text)} | {"type": "tool_result", "content": str(text)}:
            bench.journal.write(text)
        case {"type": "tool_use", "input": {"command": str(command)}}:
            bench.journal.write(f"$ {command}")
        case {"type": "tool_use", "name": str(name), "input": dict(given)}:
            bench.journal.write(f"{name} {given.get('file_path') or given.get('pattern') or ''}")
