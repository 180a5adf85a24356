"""Runs `codex exec` as a worker. Its own sandbox keeps the login and network from its model."""

import json
import os
import sys
from dataclasses import replace
from functools import partial
from pathlib import Path

from quorum.pipeline.workers.env import AttachedEnv
from quorum.sandbox.policy import links_to, real
from quorum.sandbox.workspace import Invocation, Workspace
from quorum.seats.cli import codex, runner
from quorum.seats.cli.transcript import CliEvent, Transcript
from quorum.seats.model import Reply


async def take_turn(worker_env: AttachedEnv) -> Reply:
    invoke, on_event = partial(_invocation, worker_env), partial(_on_event, worker_env)
    return await runner.run_json_cli(worker_env.request, invoke, on_event, codex.LOGIN)


def _invocation(worker_env: AttachedEnv, workspace: Workspace) -> Invocation:
    # codex is given only the paths that already exist.
    workspace.tools.mkdir()
    session = worker_env.session("*/*/*/*.jsonl")
    invocation = codex.signed_in(
        worker_env.request,
        workspace,
        ["resume", session] if session else [],
        readable=(*worker_env.readable(workspace), *_dependencies(worker_env)),
        writable=(*worker_env.writable, workspace.tmp),
    )
    files = {**invocation.files, workspace.home / ".codex/sessions": worker_env.conversation}
    policy = replace(invocation.policy, writable=(worker_env.conversation,))
    *args, prompt = invocation.args
    for name, value in worker_env.shell_variables(workspace).items():
        text = json.dumps(value, ensure_ascii=False)
        args += ["-c", f"shell_environment_policy.set.{name}={text}"]
    invocation = replace(invocation, args=[*args, prompt], files=files, policy=policy)
    return worker_env.equip(invocation, workspace, {})


def _dependencies(worker_env: AttachedEnv) -> list[Path]:
    """List what codex's own sandbox must show for the project's tests to run."""
    paths = list(worker_env.view.policy.readable)
    if sys.platform != "linux":
        return paths
    # It does not show the links on the way to a path, so their folders are opened too. Our own
    # sandbox shows nothing else in them, unless they hold the login or the worker's own folders.
    login = real(Path(os.environ.get("CODEX_HOME") or Path.home() / ".codex") / "auth.json")
    private = (Path.home(), login, worker_env.worktree, worker_env.view.cwd)
    folders = {link.parent for path in paths for link in links_to(path)}
    return paths + [at for at in folders if not any(real(p).is_relative_to(at) for p in private)]


def _on_event(worker_env: AttachedEnv, event: CliEvent, transcript: Transcript) -> None:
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
