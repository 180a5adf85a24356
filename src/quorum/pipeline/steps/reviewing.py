"""Pushes the commit of a task that is `in-review`, checks it, and has the council review it."""

import math
from dataclasses import replace

import anyio

from quorum.core.errors import QuorumError
from quorum.core.system.threads import run_quick, run_slow
from quorum.core.text import one_line
from quorum.council import service
from quorum.council.options import RunOptions
from quorum.council.view.result import Result, ShownRow
from quorum.git.branches import merge_base
from quorum.pipeline import budget, repository
from quorum.pipeline.context import DaemonContext
from quorum.pipeline.steps import checking
from quorum.pipeline.steps.check_policy import check_change
from quorum.pipeline.task import CouncilRun, Note, Task
from quorum.pipeline.transitions import (
    Approved,
    Closed,
    Merged,
    Moved,
    Parked,
    Rejected,
    TaskEvent,
)
from quorum.plans.local.guidance import guidance
from quorum.report import proof, wording

_FOCUS_CHARACTERS = 8_000
_ROW_CHARACTERS = 2_000
_ROWS_SHOWN = 30
_EXTENDED_FROM = 4
_CI_FOLDERS = (".github/", ".circleci/", ".buildkite/")
_APPROVALS = ("approve", "approve-with-fixes")
# A review normally leaves such files out. No person watches this one, so they park the task.
_WITHHELD = ("secret", "ignored")


async def review(context: DaemonContext, task: Task) -> TaskEvent:
    if await run_slow(_is_unsafe_to_push, context, task):
        # The council goes first. A secret's row stops the push, unless a person dismissed it.
        outcome = _decide(await _consult(context, task))
        if not isinstance(outcome, Approved):
            return outcome
    if event := await follow_branch(context, task):
        return event
    if task.pr is None and (number := await context.target.propose(task)):
        task = await run_quick(repository.amend, task, pr=number)
    if rejected := await _check(context, task):
        return rejected
    return await _review_and_post(context, task)


async def review_if_blocked(context: DaemonContext, task: Task) -> TaskEvent | None:
    """Review the approved commit again if any review has since left a row that blocks it."""
    options = await run_quick(_options, context, task)
    if not await run_slow(service.inherits_blocker, options, context.settings):
        return None
    return await _review_and_post(context, await run_quick(repository.get, task.project, task.id))


async def _review_and_post(context: DaemonContext, task: Task) -> TaskEvent:
    result = await _consult(context, task)
    if isinstance(result, Result):
        await context.target.post(task, result)
    return _decide(result)


async def review_on_newer_base(
    context: DaemonContext, task: Task, tip: str, tree: str
) -> TaskEvent:
    """Have the council review `tree`, which is the approved change merged into `tip`."""
    # After a crash the same commit is made again, so its stored answers are reused.
    commit = await run_quick(context.worktrees.commit, tree, [tip], task.title, task.created_at)
    moved = await run_slow(context.worktrees.changed_paths, str(task.base), tip)
    news = (
        "The base has moved since the change was written. See that the change still works with "
        f"these files as they are now: {', '.join(moved)[:_FOCUS_CHARACTERS]}"
    )
    return _decide(await _consult(context, task.changed(base=tip, head=commit), news))


def _is_unsafe_to_push(context: DaemonContext, task: Task) -> bool:
    """Tell whether a push would publish a new secret, or run workflows that nobody has read."""
    if not context.options.repo or task.head in (None, task.pushed):
        return False
    worktrees, base, head = context.worktrees, str(task.base), str(task.head)
    if any(path.startswith(_CI_FOLDERS) for path in worktrees.changed_paths(base, head)):
        return True
    return bool(worktrees.secrets(head) - worktrees.secrets(base))


async def _consult(context: DaemonContext, task: Task, news: str = "") -> Result | Parked:
    """Return the council's whole review of the task's head, or the reason why there is none."""
    if parked := await run_quick(budget.stop, context.options, task):
        return parked
    result = await _run_council(context, task, news)
    if withheld := [each.path for each in result.receipt.omitted if each.reason in _WITHHELD]:
        files = ", ".join(withheld[:10])
        return Parked(f"The change touches {files}, which no reviewer may read. Merge it yourself.")
    # A review that the cap cut short may lack its cross-examination, whatever its verdict.
    is_capped = any(seat.state == "capped" for seat in result.seats) or result.state != "done"
    if is_capped and (parked := await run_quick(budget.stop, context.options, task)):
        return parked
    if result.state != "done" or result.verdict == "incomplete":
        troubles = [f"{seat.title}: {seat.error.cause}." for seat in result.seats if seat.error]
        raise QuorumError(
            " ".join(["The council's verdict is incomplete.", *result.reasons, *troubles]),
            remedy=f"See `quorum show {result.run_id}`",
        )
    if result.verdict == "nothing-to-review":
        return Parked("The commit changes nothing against its base.")
    return result


def _decide(result: Result | Parked) -> TaskEvent:
    if isinstance(result, Parked):
        return result
    if result.verdict in _APPROVALS:
        return Approved(str(result.receipt.head), _notes(result))
    blocking = [row for row in result.rows if row.blocks]
    feedback = "\n\n".join(map(_row_for_worker, blocking[:_ROWS_SHOWN]))
    return Rejected(
        f"The council requests changes: {_titles(blocking)}.", feedback, disputable=True
    )


def _titles(rows: list[ShownRow]) -> str:
    more = f", and {len(rows) - 1} more" if rows[1:] else ""
    return one_line(rows[0].title, 120).rstrip(".") + more


async def follow_branch(context: DaemonContext, task: Task) -> TaskEvent | None:
    """Bring the task's branch to its head, or say what somebody else has done to it."""
    seen = await context.target.look(task)
    if seen.merged_as and seen.head and seen.head == task.approved and not task.lacks_approval:
        return Merged(seen.head, seen.merged_as)
    if seen.merged_as:
        return Closed(f"Somebody else merged it, as {seen.merged_as}.")
    if seen.head and seen.head not in (task.head, task.pushed):
        base = await run_quick(
            merge_base, context.worktrees.git, seen.head, await context.target.tip()
        )
        reason = f"Its branch is {'now ' if task.head else ''}at {seen.head[:10]}."
        return Moved(reason, base, seen.head, foreign=True)
    if seen.head is None and task.review_pr:
        return Parked(f"The remote does not have the head of pull request {task.review_pr}.")
    if seen.head != task.head:
        await context.target.push(task, seen.head)
    if task.pushed != task.head:
        await run_quick(repository.amend, task, pushed=task.head)
    return None


async def _check(context: DaemonContext, task: Task) -> Rejected | None:
    base, head = str(task.base), str(task.head)
    if marked := await run_slow(context.worktrees.unresolved, base, head):
        return Rejected("Conflict markers are left.", f"Conflict markers remain in: {marked}")
    if task.check and task.checked != head:
        if failure := await check_change(context, task, base, head):
            return Rejected("The check failed.", failure)
        await run_quick(repository.amend, task, checked=head)
    checks = await checking.await_checks(context, task, just_pushed=True)
    return await checking.judge(context, task, checks)


async def _run_council(context: DaemonContext, task: Task, news: str) -> Result:
    # Starting a run reuses every stored answer, so asking again never pays twice.
    options = await run_quick(_options, context, task, news)
    try:
        with await run_slow(service.start, options, context.settings, guidance) as opened:
            run = CouncilRun(run_id=opened.run.id, commit=str(task.head))
            await run_quick(
                repository.amend, task, runs=(*task.runs, run), reason=None, uncounted=run.run_id
            )
            await service.run(opened)
    finally:
        with anyio.CancelScope(shield=True):
            await run_quick(budget.count_rest, task)
    result = await run_quick(service.view, run.run_id)
    decided = run.model_copy(update={"verdict": result.verdict})
    await run_quick(repository.amend, task, runs=(*task.runs, decided))
    await run_slow(service.sweep)
    return result


def _options(context: DaemonContext, task: Task, news: str = "") -> RunOptions:
    complexity = task.complexity or 0
    options = service.choose_options(
        context.settings,
        unattended=True,
        workflow="review",
        cwd=context.queue_dir.root,
        subject=f"{task.base}..{task.head}",
        agents=context.reviewers(task.authors),
        rounds=1 if complexity == 1 else None,
        extended=complexity >= _EXTENDED_FROM or None,
        prove=context.options.prove,
        publishes=True,
        only_persons_dismiss=True,
        line=f"task:{task.id}",
        author_summary=task.summary or None,
    )
    saved_cap = math.inf if options.max_cost is None else options.max_cost
    max_cost = min(max(budget.allowance(context.options, task).left, 0), saved_cap)
    focus = "\n\n".join(filter(None, [_focus(task), news, options.focus]))
    return replace(options, max_cost=max_cost, focus=focus)


def _focus(task: Task) -> str:
    """Return the task as people have set it. The worker's own words are not part of that."""
    parts = [f"Whether it does this task: {task.title}", task.body[:_FOCUS_CHARACTERS]]
    if added := "\n\n".join(note.text for note in task.conversation if note.by != "worker"):
        parts.append(f"A person has since told its author:\n\n{added[-_FOCUS_CHARACTERS:]}")
    if task.left_out:
        parts.append(
            f"git ignores these files of its author's, so they are missing: {task.left_out}"
        )
    return "\n\n".join(parts)


def _notes(result: Result) -> tuple[Note, ...]:
    remaining = [_describe_row(row) for row in result.rows if row.counts]
    if omitted := result.receipt.omitted[:_ROWS_SHOWN]:
        remaining.append(f"Not read: {', '.join(f'{o.path} ({o.reason})' for o in omitted)}")
    return tuple(Note(by="council", text=text) for text in remaining)


def _row_for_worker(row: ShownRow) -> str:
    if not (row.proof and row.proof.sees_defect):
        return _describe_row(row)
    lead = (
        f"Proof: {proof.meaning(row.proof)} It runs in the project's root, and exits 10 until the "
        "code is fixed. The next review runs its own copy, so do not leave the file behind."
    )
    listings = (f"{caption}:\n{text}" for caption, text in proof.listings(row.proof))
    return "\n".join([_describe_row(row), lead, *listings])


def _describe_row(row: ShownRow) -> str:
    heading = f"[{row.severity}] {row.title}" + (f" ({wording.place(row)})" if row.path else "")
    disputes = (f"A reviewer's vote, {v.vote}: {v.reason}" for v in row.votes if row.disputed)
    lines = (heading, row.detail, row.fix and f"Suggested fix: {row.fix}", *disputes)
    return "\n".join(line[:_ROW_CHARACTERS] for line in lines if line)
