"""Runs any program as a worker. It reads the task from stdin, and hands off by exiting with 0."""

import os
import shlex
import shutil
from collections import deque
from dataclasses import replace

from quorum.pipeline.workers.env import AttachedEnv
from quorum.sandbox.programs import system_path
from quorum.sandbox.supervisor import Output
from quorum.sandbox.workspace import Invocation, Workspace
from quorum.seats.cli import command, runner
from quorum.seats.cli.failure_log import FailureLog
from quorum.seats.model import Reply

SILENT = "The program exited with status 0."

_SUMMARY_LINES = 20
# Any repository but the worktree's, such as one that a test makes, is left alone.
_GIT = """\
here=. last=
for word; do
  case $last,$word in
    -C,*) here=$(cd "$here" && cd "$word" && pwd) ;;
    -c,* | *,-*) ;;
    *,init | *,clone) exec {git} "$@" ;;
    *) break ;;
  esac
  last=$word
done
if [ "$({git} -C "$here" rev-parse --absolute-git-dir 2>/dev/null)" = {worktree}/.git ]; then
  export GIT_DIR={copy} GIT_WORK_TREE={worktree}
fi
exec {git} "$@"
"""


async def take_turn(worker_env: AttachedEnv) -> Reply:
    request, last = worker_env.request, deque[str](maxlen=_SUMMARY_LINES)

    def invoke(workspace: Workspace) -> Invocation:
        invocation = command.invocation(request, {}, workspace)
        env = worker_env.shell_variables(workspace) | dict(invocation.env)
        # A script's own interpreter comes before the project's, unless it is only the system's.
        own = [at for at in map(str, invocation.program.search_path) if at not in system_path()]
        env["PATH"] = os.pathsep.join([str(workspace.tools), *own, env["PATH"]])
        invocation = replace(invocation, env=env)
        return worker_env.equip(invocation, workspace, _own_git(worker_env, workspace))

    def on_line(line: bytes) -> None:
        last.append(line.decode(errors="replace"))
        worker_env.log.write(last[-1])

    def conclude(output: Output) -> Reply:
        for line in output.stderr.splitlines():
            worker_env.log.write(line)
        if output.exit_code:
            raise runner.crash(request, output, "Check its key, and the seat's `env`")
        return Reply("\n".join(last).strip() or SILENT)

    return await runner.run(FailureLog(request), invoke, on_line, conclude)


def _own_git(worker_env: AttachedEnv, workspace: Workspace) -> dict[str, str]:
    """Give scripts that add and commit a temporary copy of `.git`, which is itself read-only."""
    tools = {program.path.name: program.path for program in worker_env.environment.programs}
    if not (git := tools.get("git")):
        return {}
    copy = shutil.copytree(worker_env.worktree / ".git", workspace.root / "git", symlinks=True)
    with (copy / "config").open("a") as settings:
        settings.write("[user]\nname = Worker\nemail = worker@localhost\n")
    places = {"git": git, "copy": copy, "worktree": worker_env.view.cwd}
    return {"git": _GIT.format_map({name: shlex.quote(str(at)) for name, at in places.items()})}
