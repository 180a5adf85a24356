"""Runs the `--check` command on a commit in the sandbox, and waits for GitHub's checks."""

from functools import partial
from pathlib import Path

import anyio

from quorum.core.errors import UsageError
from quorum.core.system.threads import run_quick, run_slow
from quorum.core.text import one_line
from quorum.git.environment import project_environment
from quorum.github.checks import CommitCheck
from quorum.material.file_types import is_code
from quorum.pipeline import repository
from quorum.pipeline.context import DaemonContext
from quorum.pipeline.secrets.check_output import mask_output
from quorum.pipeline.targets import NeedsPerson
from quorum.pipeline.task import Task
from quorum.pipeline.transitions import Rejected
from quorum.sandbox import programs
from quorum.sandbox.command import Command, run_on_copy
from quorum.sandbox.environment import Environment
from quorum.sandbox.install import SetupFailed, install_for_change, install_shared
from quorum.sandbox.policy import Policy

_DETAIL_CHARACTERS = 4_000
_CHECKS_SHOWN = 10


async def prepare(context: DaemonContext, base: str) -> Environment:
    """Find the project's environment, and run its `setup` on the base unless that is cached.

    This raises a QuorumError if `setup` fails or the sandbox cannot start.
    """
    found = await run_slow(project_environment, context.queue_dir.as_project, context.settings)
    fill = partial(context.worktrees.lay_out, base=base, tree=base, whole=True)
    return await install_shared(found, fill, context.worktrees.scratch, masked=False)


async def run_once(
    context: DaemonContext, folder: Path, command: str, base: str, tree: str, *, network: bool
) -> tuple[int | None, str]:
    """Run `command` on a throwaway copy of `tree`, which is made inside `folder`.

    Return the exit status, which is None after the time limit, and a masked report of a failure.
    """
    environment = await prepare(context, base)
    whole = partial(context.worktrees.lay_out, base=base, tree=tree, whole=True)
    withholding = partial(whole, whole=False)
    tools = await run_quick(programs.named_in, command, is_code)
    policy = Policy(hidden=context.hidden, network=network, listens=True)
    check = Command(["/bin/sh", "-c", command], policy, context.options.timeout, tools)
    try:
        async with install_for_change(environment, whole, withholding, folder) as installed:
            # The worker's code gets the secrets or the network, and never both.
            outcome = await run_on_copy(installed, check, withholding if network else whole, folder)
    except SetupFailed as failure:
        return 1, f"`{command}` could not run on the changed dependencies. {failure.cause}"
    if outcome.status == 0:
        return 0, ""
    lack = "no secret file" if network else "no network"
    report = f"`{command}` {outcome.ending}. It has {lack}. Its output ends:"
    output = await run_slow(mask_output, context.worktrees, base, tree, outcome.output)
    return outcome.status, f"{report}\n\n{output}"


async def await_checks(
    context: DaemonContext, task: Task, *, just_pushed: bool
) -> list[CommitCheck]:
    """Return GitHub's checks of the head, once they have all ended or one has failed."""
    polls = 0
    with anyio.move_on_after(context.options.timeout):
        while (checks := await context.target.checks(task)) is not None:
            polls += 1
            outcomes = {check.outcome for check in checks}
            if "unapproved" in outcomes and "failed" not in outcomes:
                raise NeedsPerson(
                    f"The workflows of pull request {task.pr} await approval on GitHub. The task "
                    "goes on once a person has let them run.",
                    "workflows",
                )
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


async def judge(context: DaemonContext, task: Task, checks: list[CommitCheck]) -> Rejected | None:
    if not (failed := [check for check in checks if check.outcome == "failed"][:_CHECKS_SHOWN]):
        return None
    names = ", ".join(one_line(check.name, 60) for check in failed)
    details = (f"The check {c.name} failed: {c.detail[:_DETAIL_CHARACTERS]}" for c in failed)
    report = "\n\n".join(details)
    report = await run_slow(mask_output, context.worktrees, str(task.base), str(task.head), report)
    return Rejected(f"Checks failed on the pull request: {names}.", report)
