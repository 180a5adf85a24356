"""Merges the approved commit of a task that is `merging`, one task at a time."""

import anyio

from quorum.core.errors import QuorumError
from quorum.core.threads import run_quick, run_slow
from quorum.pipeline.context import DaemonContext
from quorum.pipeline.steps import checking
from quorum.pipeline.steps.reviewing import follow_branch
from quorum.pipeline.steps.working import commit_of
from quorum.pipeline.task import Task
from quorum.pipeline.transitions import Merged, Moved, Rejected, TaskEvent

_FILES_SHOWN = 50


async def merge(context: DaemonContext, task: Task) -> TaskEvent:
    async with context.merging:
        event = await follow_branch(context, task) or await _land(context, task)
    if event := event or await follow_branch(context, task):
        return event
    raise QuorumError(
        f"{context.target.base} moved while the merge was being checked",
        remedy="Wait until it has stopped moving",
    )


async def _land(context: DaemonContext, task: Task) -> TaskEvent | None:
    target, base, head = context.target, str(task.base), str(task.approved)
    await target.require_safe_to_merge()
    checks = await checking.await_checks(context, task, just_pushed=False)
    if rejected := checking.judge(checks):
        return rejected
    tip = await target.tip()
    merged = await run_slow(context.worktrees.combine, base, tip, head)
    if merged.conflicts is not None:
        files = ", ".join(merged.conflicts[:_FILES_SHOWN])
        advice = "Resolve each, keep the intent of both sides, and leave no conflict marker."
        feedback = f"The newer {target.base} is merged into your folder, with conflicts in: {files}"
        return Rejected(
            f"It conflicts with {target.base} in {files}.", f"{feedback}\n{advice}", tip
        )
    # Merging would bring back what was taken out of a rewritten base.
    rewritten = not await run_quick(context.worktrees.contains, tip, base)
    if rewritten and task.review_pr:
        return Rejected(f"{target.base} was rewritten under it.", "Rebase the pull request.")
    # GitHub checks only what is pushed, so without a `--check` the merged result must be pushed.
    if rewritten or (tip != base and checks and not context.options.check and not task.review_pr):
        renewed = await run_quick(commit_of, context, task, merged.tree, tip)
        return Moved(f"It is now on the newer {target.base}.", tip, renewed, foreign=False)
    is_unchecked = tip != base or task.checked != head
    if is_unchecked and (failure := await checking.run_check(context, task, tip, merged.tree)):
        feedback = f"The newer {target.base} is merged into your folder, and now {failure}"
        return Rejected(f"The check failed once it was merged with {target.base}.", feedback, tip)
    # A merge that may have happened must be recorded, so a cancellation has to wait for it.
    await anyio.lowlevel.checkpoint()
    with anyio.CancelScope(shield=True):
        commit = await target.merge(task, tip, merged.tree)
    return Merged(head, commit) if commit else None
