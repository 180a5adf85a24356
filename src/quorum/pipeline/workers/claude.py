"""Runs `claude -p` as a worker. Its shell gets a second sandbox, without login or network."""

import os
import re
import shlex
import shutil
import sys
from dataclasses import replace
from functools import partial

from quorum.core.system.threads import run_quick
from quorum.pipeline.workers.env import AttachedEnv
from quorum.sandbox.policy import real
from quorum.sandbox.supervisor import Output, supervise
from quorum.sandbox.workspace import Invocation, Workspace, prepare_launch
from quorum.seats.cli import claude, runner
from quorum.seats.cli.transcript import CliEvent, Transcript
from quorum.seats.model import Reply

_FILE_TOOLS = "Read,Grep,Glob,Edit,Write"
_KEYS = (
    *("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "CLAUDE_CODE_OAUTH_TOKEN"),
    *("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN"),
    *("AWS_BEARER_TOKEN_BEDROCK", "ANTHROPIC_FOUNDRY_API_KEY"),
)
# claude shortens a longer path when it names a folder after it.
_NAMED = 150
_SHELL_WRAPPER = "sandboxed-shell"


async def take_turn(worker_env: AttachedEnv) -> Reply:
    request = worker_env.request
    if claude.uses_login(request.seat) and await run_quick(claude.is_due):
        # The turn itself cannot save a token, so a run with no model refreshes it first.
        async with prepare_launch(
            request.reach, lambda workspace: claude.signed_in(request, workspace, claude.STATUS)
        ) as it:
            await supervise(replace(it, stdin=b""), Output(lambda _: None))
    invoke, on_event = partial(_invocation, worker_env), partial(_on_event, worker_env)
    return await runner.run_json_cli(request, invoke, on_event, claude.LOGIN)


def _invocation(worker_env: AttachedEnv, workspace: Workspace) -> Invocation:
    # Seatbelt does not nest, so on macOS nothing would stand between a shell and the login.
    has_shell = sys.platform == "linux"
    allowed = f"{_FILE_TOOLS},Bash" if has_shell else _FILE_TOOLS
    # A resumed conversation remembers none of these flags.
    args = [*claude.HEADLESS, *claude.choices(worker_env.request.seat), "--tools", allowed]
    args += ["--allowedTools", allowed]
    if worker_env.request.seat.metered:
        args += ["--max-budget-usd", f"{worker_env.dollars_left:.9f}"]
    # claude files a conversation under its working folder, and resumes it only from there.
    folder = "*".join(["", *re.findall("[A-Za-z0-9]+", str(worker_env.view.cwd)[:_NAMED]), ""])
    args += [f"--resume={session}"] if (session := worker_env.session(f"{folder}/*.jsonl")) else []
    invocation = claude.signed_in(worker_env.request, workspace, args)
    files = {workspace.home / ".claude/projects": worker_env.conversation}
    invocation = replace(
        invocation, files=files, policy=replace(invocation.policy, writable=tuple(files.values()))
    )
    return (
        _with_sandboxed_shell(worker_env, workspace, invocation)
        if has_shell
        else worker_env.equip(invocation, workspace, {})
    )


def _with_sandboxed_shell(
    worker_env: AttachedEnv, workspace: Workspace, invocation: Invocation
) -> Invocation:
    # Only the token is shown, read-only: in its folder a shell could plant settings for claude.
    tokens = [real(invocation.policy.login.token)] if invocation.policy.login else []
    bwrap = real(shutil.which("bwrap") or "bwrap")
    sandbox = [str(bwrap), "--unshare-user", "--unshare-net", "--dev-bind", "/", "/"]
    # claude acts on these two folders outside the shell's sandbox, so the shell cannot write them.
    for folder in (workspace.home, worker_env.conversation):
        sandbox += ["--ro-bind", str(folder), str(folder)]
    # claude starts each command from a snapshot of its own PATH, which would replace the project's.
    snapshots = workspace.home / ".claude/shell-snapshots"
    snapshots.mkdir(parents=True)
    sandbox += ["--tmpfs", str(snapshots), "--setenv", "HOME", str(workspace.tmp)]
    sandbox += [word for token in tokens for word in ("--ro-bind", os.devnull, str(token))]
    sandbox += [word for key in _KEYS for word in ("--unsetenv", key)]
    policy = replace(invocation.policy, login=None, readable=(bwrap, *tokens), own_sandbox=True)
    env = {**invocation.env, "CLAUDE_CODE_SHELL_PREFIX": str(workspace.tools / _SHELL_WRAPPER)}
    variables = [f"{name}={value}" for name, value in worker_env.shell_variables(workspace).items()]
    script = f'exec {shlex.join([*sandbox, "--", "env", *variables])} bash -c "$1"'
    return worker_env.equip(
        replace(invocation, env=env, policy=policy), workspace, {_SHELL_WRAPPER: script}
    )


def _on_event(worker_env: AttachedEnv, event: CliEvent, transcript: Transcript) -> None:
    match event:
        case {"type": "assistant" | "user", "message": {"content": list(blocks)}}:
            for block in blocks:
                _note(worker_env, block)
    claude.on_event(event, transcript)


def _note(worker_env: AttachedEnv, block: object) -> None:
    match block:
        case {"type": "text", "text": str(text)} | {"type": "tool_result", "content": str(text)}:
            worker_env.log.write(text)
        case {"type": "tool_use", "input": {"command": str(command)}}:
            worker_env.log.write(f"$ {command}")
        case {"type": "tool_use", "name": str(name), "input": dict(given)}:
            worker_env.log.write(f"{name} {given.get('file_path') or given.get('pattern') or ''}")
