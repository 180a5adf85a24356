"""Merges the approved commit of a task that is `merging`, one task at a time."""

import anyio

from quorum.core.errors import QuorumError
from quorum.core.system.threads import run_quick, run_slow
from quorum.github.reviews import PeoplesReviews
from quorum.pipeline import repository
from quorum.pipeline.context import DaemonContext
from quorum.pipeline.steps import checking, planning
from quorum.pipeline.steps.check_policy import check_change
from quorum.pipeline.steps.reviewing import follow_branch, review_if_blocked, review_on_newer_base
from quorum.pipeline.steps.working import commit_of
from quorum.pipeline.targets import MergeRefused, NeedsPerson, review_required
from quorum.pipeline.task import Note, Task
from quorum.pipeline.transitions import (
    Approved,
    ChangesRequested,
    Held,
    Merged,
    Moved,
    Parked,
    Rejected,
    TaskEvent,
)

_FILES_SHOWN = 50


async def merge(context: DaemonContext, task: Task) -> TaskEvent:
    async with context.merging:
        event = (
            await follow_branch(context, task)
            or await _heed_people(context, task)
            or await _land(context, task)
        )
    if event := event or await follow_branch(context, task):
        return event
    raise QuorumError(
        f"{context.target.base} moved while the merge was being checked",
        remedy="Wait until it has stopped moving",
    )


def new_requests(task: Task, reviews: PeoplesReviews) -> ChangesRequested | None:
    """Return the requests for changes that the task's worker has not had yet."""
    unheard = [each for each in reviews.requests if each.id not in task.heard_reviews]
    if not unheard or task.review_pr:
        return None
    words = tuple(Note(by=f"@{each.login}", text=each.text) for each in unheard)
    return ChangesRequested(tuple(each.id for each in unheard), words)


async def _heed_people(context: DaemonContext, task: Task) -> TaskEvent | None:
    """Return an event, or raise `NeedsPerson`, unless every person who has a say agrees."""
    reviews = await context.target.reviews(task)
    if event := new_requests(task, reviews):
        return event
    if task.lacks_approval:
        return Held()
    if reviews.requests:
        people = ", ".join(f"@{each.login}" for each in reviews.requests)
        raise NeedsPerson(
            f"{people} requested changes on pull request {task.pr}. The merge waits until they "
            "approve it, or their review is dismissed.",
            "reviewer",
        )
    if reviews.is_review_required:
        raise review_required(task)
    return None


async def _land(context: DaemonContext, task: Task) -> TaskEvent | None:
    target, base, head = context.target, str(task.base), str(task.approved)
    await target.require_safe_to_merge(task)
    checks = await checking.await_checks(context, task, just_pushed=False)
    if rejected := await checking.judge(context, task, checks):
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
    if rewritten or (tip != base and checks and not task.check and not task.review_pr):
        renewed = await run_quick(commit_of, context, task, merged.tree, tip)
        return Moved(f"It is now on the newer {target.base}.", tip, renewed, foreign=False)
    # A merge may be tried for days while it waits for a person, so a pass is remembered.
    if task.checked_merge != merged.tree:
        if event := await _try_merged(context, task, tip, merged.tree):
            return event
        await run_quick(repository.amend, task, checked_merge=merged.tree)
    # The wait may have been long, and other reviews or people may have spoken meanwhile.
    if event := await _unless_approved(task, await review_if_blocked(context, task)):
        return event
    if event := await _heed_people(context, task):
        return event
    await run_quick(planning.hand_off, context, task)
    # A merge that may have happened must be recorded, so a cancellation has to wait for it.
    await anyio.lowlevel.checkpoint()
    with anyio.CancelScope(shield=True):
        try:
            commit = await target.merge(task, tip, merged.tree)
        except MergeRefused as refusal:
            return Parked(str(refusal))
    return Merged(head, commit) if commit else None


async def _try_merged(context: DaemonContext, task: Task, tip: str, tree: str) -> TaskEvent | None:
    """Have the check, or else the council, see the merged tree. Return None if the tree passes."""
    is_head = tree == await run_quick(context.worktrees.tree, str(task.head))
    if is_head and (not task.check or task.checked == task.head):
        return None
    await run_quick(repository.amend, task, reason=None, awaits=None)
    base = context.target.base
    lead = f"The newer {base} is merged into your folder, and now"
    if task.check:
        failure = await check_change(context, task, tip, tree)
        reason = f"The check failed once it was merged with {base}."
        return Rejected(reason, f"{lead} {failure}", tip) if failure else None
    event = await review_on_newer_base(context, task, tip, tree)
    if isinstance(event, Rejected):
        reason = f"{event.reason} That is on the newer {base}."
        feedback = f"{lead} the council finds:\n\n{event.feedback}"
        return Rejected(reason, feedback, tip, disputable=True)
    return await _unless_approved(task, event)


async def _unless_approved(task: Task, event: TaskEvent | None) -> TaskEvent | None:
    """Return the outcome of a further review. Of an approval, only the notes are kept."""
    if not isinstance(event, Approved):
        return event
    for note in event.notes:
        await run_quick(repository.add_note, task, note)
    return None
