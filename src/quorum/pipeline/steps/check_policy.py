"""Decides when `--check` runs, and what its result means for a task."""

from functools import partial

from quorum.core.errors import UsageError
from quorum.core.masking import safe_text
from quorum.core.system.threads import run_quick
from quorum.pipeline import repository
from quorum.pipeline.context import DaemonContext
from quorum.pipeline.steps.checking import prepare, run_once
from quorum.pipeline.task import Note, Task
from quorum.pipeline.workers.log import WorkerLog, agent_name
from quorum.sandbox.backends.choose import sandbox_for
from quorum.sandbox.policy import Policy
from quorum.seats.model import Seat

_NOT_FOUND = 127
_NOTE_CHARACTERS = 2_000


async def check_base(context: DaemonContext, tip: str) -> str | None:
    """Run the check on the base branch. Return its failure report, or None if it passes.

    This raises if the project's `setup` fails, or if there is no sandbox for a worker or the check.
    """
    if context.worker:
        await run_quick(sandbox_for, Policy(runs_commands=True), context.worktrees.scratch)
        await prepare(context, tip)
    if not (command := context.options.check):
        return None
    folder, network = context.worktrees.scratch, bool(context.options.check_network)
    status, report = await run_once(context, folder, command, tip, tip, network=network)
    return None if status == 0 else safe_text(report)


async def check_change(context: DaemonContext, task: Task, base: str, tree: str) -> str | None:
    """Run the task's check on `tree`. Return its report if it fails twice, or else None."""
    if not (command := _command(context, task)):
        return None
    run = partial(run_once, context, context.folder(task), command, network=task.check_network)
    status, first = await run(base, tree)
    if status == 0:
        await run_quick(repository.amend, task, check_output=None)
        return None
    await run_quick(_show, context, task, first)
    status, report = await run(base, tree)
    if status == 0:
        text = "The check is flaky: it failed, and then passed on the same files. The failure:\n"
        note = Note(by="pipeline", text=text + safe_text(first)[-_NOTE_CHARACTERS:])
        await run_quick(repository.add_note, task, note)
        return None
    if report != first:
        await run_quick(_show, context, task, report)
    # The task may be to write that program, so the worker has had one round to do so.
    is_lost = status == _NOT_FOUND and task.rework_round > 0
    if is_lost and (await run(base, base))[0] == _NOT_FOUND:
        raise UsageError(
            f"The check cannot find a program, even on the base branch: {report.splitlines()[-1]}",
            remedy="Correct `--check`, or add the program's folder to `read_paths` in the "
            "project's `environment` table",
        )
    return report


def _command(context: DaemonContext, task: Task) -> str | None:
    if task.check_is_masked and not context.options.check:
        raise UsageError(
            "Its check holds a secret, so it was not stored",
            remedy="Start `quorum serve` with that `--check` again, or with `--no-check`",
        )
    return context.options.check or task.check


def _show(context: DaemonContext, task: Task, report: str) -> None:
    repository.amend(task, check_output=safe_text(report))
    seat = context.worker or Seat(name="check", adapter="command")
    log = WorkerLog.open(context.queue_dir, task.agent or agent_name("check", task.id), seat)
    # Each entry has a size limit, and the end of a report matters most.
    for line in f"== The check failed. {safe_text(report)}".splitlines():
        log.write(line)
