"""The step of `merging`: land the approved commit, one task at a time."""

import anyio

from quorum.core.errors import QuorumError
from quorum.core.threads import bulk
from quorum.pipeline.context import Shop
from quorum.pipeline.steps import checking
from quorum.pipeline.steps.reviewing import follow_branch
from quorum.pipeline.steps.working import commit_of
from quorum.pipeline.task import Task
from quorum.pipeline.transitions import Event, Merged, Moved, Rejected

_FILES_TOLD = 50


async def merge(shop: Shop, task: Task) -> Event:
    async with shop.merging:
        event = await follow_branch(shop, task) or await _land(shop, task)
    if event := event or await follow_branch(shop, task):
        return event
    raise QuorumError(
        f"{shop.forge.base} moved while the merge was being checked", remedy="Let it rest a moment"
    )


async def _land(shop: Shop, task: Task) -> Event | None:
    forge, base, head = shop.forge, str(task.base), str(task.approved)
    await forge.require_clear_way()
    checks = await checking.await_checks(shop, task, just_pushed=False)
    if rejected := checking.judge(checks):
        return rejected
    tip = await forge.tip()
    merged = await bulk(shop.trees.combine, base, tip, head)
    if merged.conflicts is not None:
        files = ", ".join(merged.conflicts[:_FILES_TOLD])
        advice = "Resolve each, keep the intent of both sides, and leave no conflict marker."
        feedback = f"The newer {forge.base} is merged into your folder, with conflicts in: {files}"
        return Rejected(f"It conflicts with {forge.base} in {files}.", f"{feedback}\n{advice}", tip)
    # Merging would bring back what was taken out of a rewritten base.
    rewritten = not await bulk(shop.trees.contains, tip, base)
    if rewritten and task.review_pr:
        return Rejected(f"{forge.base} was rewritten under it.", "Rebase the pull request.")
    # A forge checks only what is pushed, so with no check of our own the result has to be.
    if rewritten or (tip != base and checks and not shop.orders.check and not task.review_pr):
        renewed = await bulk(commit_of, shop, task, merged.tree, tip)
        return Moved(f"It is now on the newer {forge.base}.", tip, renewed, foreign=False)
    is_unchecked = tip != base or task.checked != head
    if is_unchecked and (failure := await checking.run_check(shop, task, tip, merged.tree)):
        feedback = f"The newer {forge.base} is merged into your folder, and now {failure}"
        return Rejected(f"The check failed once it was merged with {forge.base}.", feedback, tip)
    # Once it may have landed, not even a request to cancel comes before that is recorded.
    await anyio.lowlevel.checkpoint()
    with anyio.CancelScope(shield=True):
        commit = await forge.merge(task, tip, merged.tree)
    return Merged(head, commit) if commit else None
