"""Runs the `--check` command on a commit in the sandbox, and waits for GitHub's checks."""

import os
import re
from collections import deque
from pathlib import Path

import anyio

from quorum.core.errors import UsageError
from quorum.core.text import one_line
from quorum.core.threads import run_quick, run_slow
from quorum.github.checks import CommitCheck
from quorum.material.file_types import is_code
from quorum.pipeline import repository
from quorum.pipeline.context import DaemonContext
from quorum.pipeline.task import Task
from quorum.pipeline.transitions import Rejected
from quorum.pipeline.workers.env import search_path
from quorum.sandbox import programs
from quorum.sandbox.policy import Policy
from quorum.sandbox.supervisor import Output, supervise
from quorum.sandbox.workspace import Invocation, prepare_launch, remove_folder
from quorum.seats.model import Request, Seat

_LINES_KEPT = 80
_LINE_BYTES = 2_000
_DETAIL_CHARACTERS = 4_000
_CHECKS_SHOWN = 10


async def run_once(
    context: DaemonContext, folder: Path, command: str, base: str, tree: str
) -> tuple[int | None, str]:
    """Run `command` on a copy of `tree` in `folder`, which is made and then removed.

    Return the exit status, which is None after the time limit, and a report.
    """
    copy, timeout = folder / "files", context.options.timeout
    read_paths = context.worker.read_paths if context.worker else ()
    seat = Seat(name="check", adapter="command", read_paths=read_paths)
    request = Request(seat, "", copy, timeout, project=context.queue_dir.root)
    last = deque[bytes](maxlen=_LINES_KEPT)
    output = Output(lambda line: last.append(line[:_LINE_BYTES]))
    ending = f"did not finish within {timeout:g} s"
    await run_quick(copy.parent.mkdir, mode=0o700, parents=True, exist_ok=True)
    try:
        await run_slow(context.worktrees.lay_out, copy, base, tree, whole=True)
        async with prepare_launch(
            request.reach, lambda _: _invocation(context, command, request)
        ) as launch:
            with anyio.move_on_after(timeout):
                await supervise(launch, output)
                ending = f"exited with status {output.exit_code}"
    finally:
        with anyio.CancelScope(shield=True):
            await run_slow(remove_folder, copy.parent)
    printed = b"\n".join(last).decode(errors="replace") + output.stderr[-_DETAIL_CHARACTERS:]
    return output.exit_code, f"`{command}` {ending}. Its output ends:\n\n{printed}"


def _invocation(context: DaemonContext, command: str, request: Request) -> Invocation:
    """Let the check read the programs and scripts that it names, and their installations."""
    words = [os.path.expanduser(word) for word in re.findall(r"[^\s'\";&|()<>=]+", command)]
    named = [Path(word) for word in words if os.path.isabs(word) and os.path.isfile(word)]
    named = [path for path in named if programs.is_executable(path) or is_code(path.name)]
    found = [programs.find(word) for word in words if os.sep not in word]
    tools = [programs.describe(path) for path in (*named, *found) if path]
    copy = request.snapshot
    policy = Policy(
        readable=tuple(file for tool in tools for file in tool.files),
        writable=(copy,),
        hidden=context.hidden,
    )
    folders = (folder for tool in tools for folder in (tool.path.parent, *tool.search_path))
    # Keep the user's order, or a word such as `make` would put /usr/bin before their Python.
    order = {Path(entry): place for place, entry in enumerate(os.get_exec_path())}
    env = {"PATH": search_path(request.seat, *sorted(folders, key=lambda f: order.get(f, -1)))}
    shell = programs.describe(Path("/bin/sh"))
    return Invocation(shell, ["-c", f"exec 2>&1\n{command}"], "", copy, env, policy=policy)


async def await_checks(
    context: DaemonContext, task: Task, *, just_pushed: bool
) -> list[CommitCheck]:
    """Return GitHub's checks of the head, once they have all ended or one has failed."""
    polls = 0
    with anyio.move_on_after(context.options.timeout):
        while (checks := await context.target.checks(task)) is not None:
            polls += 1
            outcomes = {check.outcome for check in checks}
            # Checks take a moment to appear, so an empty list is believed only the second time.
            too_early = just_pushed and polls == 1 and not checks
            if "failed" in outcomes or not (too_early or "pending" in outcomes):
                return checks
            if polls == 1:
                await run_quick(
                    repository.note_waiting, task, "Waiting for the pull request's checks."
                )
            await anyio.sleep(context.options.poll)
        return []
    raise UsageError(
        f"The pull request's checks did not end within {context.options.timeout:g} s",
        remedy="See why on GitHub, or allow more with `--timeout`",
    )


def judge(checks: list[CommitCheck]) -> Rejected | None:
    if not (failed := [check for check in checks if check.outcome == "failed"][:_CHECKS_SHOWN]):
        return None
    names = ", ".join(one_line(check.name, 60) for check in failed)
    details = (f"The check {c.name} failed: {c.detail[:_DETAIL_CHARACTERS]}" for c in failed)
    return Rejected(f"Checks failed on the pull request: {names}.", "\n\n".join(details))
