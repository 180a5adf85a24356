"""The step of `merging`: land the approved commit, one task at a time."""

import anyio

from quorum.core.errors import QuorumError
from quorum.core.threads import run_slow
from quorum.pipeline.context import DaemonContext
from quorum.pipeline.steps import checking
from quorum.pipeline.steps.reviewing import follow_branch
from quorum.pipeline.steps.working import commit_of
from quorum.pipeline.task import Task
from quorum.pipeline.transitions import Event, Merged, Moved, Rejected

_FILES_TOLD = 50


async def merge(context: DaemonContext, task: Task) -> Event:
    async with context.merging:
        event = await follow_branch(context, task) or await _land(context, task)
    if event := event or await follow_branch(context, task):
        return event
    raise QuorumError(
        f"{context.target.base} moved while the merge was being checked",
        remedy="Let it rest a moment",
    )


async def _land(context: DaemonContext, task: Task) -> Event | None:
    target, base, head = context.target, str(task.base), str(task.approved)
    await target.require_clear_way()
    checks = await checking.await_checks(context, task, just_pushed=False)
    if rejected := checking.judge(checks):
        return rejected
    tip = await target.tip()
    merged = await run_slow(context.worktrees.combine, base, tip, head)
    if merged.conflicts is not None:
        files = ", ".join(merged.conflicts[:_FILES_TOLD])
        advice = "Resolve each, keep the intent of both sides, and leave no conflict marker."
        feedback = f"The newer {target.base} is merged into your folder, with conflicts in: {files}"
        return Rejected(
            f"It conflicts with {target.base} in {files}.", f"{feedback}\n{advice}", tip
        )
    # Merging would bring back what was taken out of a rewritten base.
    rewritten = not await run_slow(context.worktrees.contains, tip, base)
    if rewritten and task.review_pr:
        return Rejected(f"{target.base} was rewritten under it.", "Rebase the pull request.")
    # A forge checks only what is pushed, so with no check of our own the result has to be.
    if rewritten or (tip != base and checks and not context.options.check and not task.review_pr):
        renewed = await run_slow(commit_of, context, task, merged.tree, tip)
        return Moved(f"It is now on the newer {target.base}.", tip, renewed, foreign=False)
    is_unchecked = tip != base or task.checked != head
    if is_unchecked and (failure := await checking.run_check(context, task, tip, merged.tree)):
        feedback = f"The newer {target.base} is merged into your folder, and now {failure}"
        return Rejected(f"The check failed once it was merged with {target.base}.", feedback, tip)
    # Once it may have landed, not even a request to cancel comes before that is recorded.
    await anyio.lowlevel.checkpoint()
    with anyio.CancelScope(shield=True):
        commit = await target.merge(task, tip, merged.tree)
    return Merged(head, commit) if commit else None
