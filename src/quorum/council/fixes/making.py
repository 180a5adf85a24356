"""Gets the patches for a finished review's rows. The run's state and verdict stay as they are."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace

from quorum.core.errors import UsageError
from quorum.core.replies.answers import Usage
from quorum.core.settings import Settings
from quorum.core.system.threads import run_quick, run_slow
from quorum.core.text import one_line
from quorum.council import repository
from quorum.council.fixes.stage import Fix, due_cover, due_test
from quorum.council.fixes.stored import load_patches
from quorum.council.fixes.trial import Trial
from quorum.council.fixes.workbench import open_workbench
from quorum.council.history.lookup import require_rows
from quorum.council.records import FIX, Call, Run
from quorum.council.rows.matrix import Row
from quorum.council.run.calls import SeatCaller, Update
from quorum.council.run.merge import settle
from quorum.council.run.start import refuse_inside_seat
from quorum.council.view.one_row import find_row
from quorum.council.view.result import Result
from quorum.council.view.seats import total_usage
from quorum.seats import roster
from quorum.store.database import reading
from quorum.store.run_folder import LEASE_PATIENCE_SECONDS, RunFolder


@dataclass(frozen=True)
class FixCalls:
    """Says what one request for patches cost, and which rows it left without an answer."""

    usage: Usage | None
    """This is None if no seat was called, or the cost would tell which one."""
    unanswered: dict[str, str]
    """For each such row, the cause and its remedy."""


def rows_to_fix(result: Result, typed: Sequence[str]) -> list[str]:
    """Return the rows that were named, or else those that block and that a patch could cure."""
    require_rows(result.gate, result.state)
    if result.workflow != "review":
        raise UsageError(
            f"The run {result.run_id} is not a review of code", remedy="`quorum runs` lists those"
        )
    named = [find_row(result, each) for each in typed]
    patchable = [row for row in result.rows if not row.is_ours]
    if own := [row.id for row in named if row not in patchable]:
        raise UsageError(
            f"{own[0]} is about something that no seat may read", remedy="Fix it by hand"
        )
    blocking = [row for row in patchable if row.blocks and not row.dismissed_since]
    return [row.id for row in result.rows if row in (named or blocking)]


async def make_patches(
    run_id: str,
    row_ids: Sequence[str],
    settings: Settings,
    *,
    max_cost: float | None = None,
    watch: Callable[[Update], None] = lambda update: None,
) -> FixCalls:
    """Ask for each patch that is not stored yet, and test it. `max_cost` replaces the run's cap."""
    refuse_inside_seat()
    if max_cost is not None and not max_cost >= 0:
        raise UsageError("The cost cap is not an amount", remedy="Give an amount of 0 or more")
    await run_quick(settle, run_id)
    if not (lease := await run_quick(RunFolder(run_id).lease, LEASE_PATIENCE_SECONDS)):
        raise UsageError(
            f"Another command is at work on the run {run_id}", remedy="Wait for it", code="running"
        )
    with lease, ExitStack() as stack:
        run, stored = await run_quick(_load, run_id), await run_quick(load_patches, run_id)
        # These changes are never stored. A call that failed earlier is due again.
        cap = run.spec.options.max_cost if max_cost is None else max_cost
        run.spec.options = replace(run.spec.options, max_cost=cap, grace=None)
        run.spec.resumed_after = max((call.id for call in run.calls), default=0)
        rows = [row for row in run.matrix.rows if row.id in row_ids]
        rows = [
            row
            for row in sorted(rows, key=lambda row: row.rank)
            if due_cover(run, row, stored.get(row.id)) or due_test(run, row, stored.get(row.id))
        ]
        if not rows:
            return FixCalls(None, {})
        bench = await run_slow(stack.enter_context, open_workbench(run))
        stale = [row for row in rows if row.lead.path and bench.has_changed(row.lead.path)]
        if unpatched := [row for row in stale if row.id not in stored]:
            raise _changed_since(run, unpatched[0])
        rows = [row for row in rows if row not in stale]
        await _ask(run, Fix(rows, stored, Trial(bench, settings)), settings, watch)
        stored = await run_quick(load_patches, run_id)
    made = [call for call in run.calls if call.id > run.spec.resumed_after]
    owed = [row.id for row in rows if due_cover(run, row, stored.get(row.id))]
    usage = total_usage(made) if made and run.gate == "open" else None
    return FixCalls(usage, {row: _why_unanswered(run, row, made) for row in owed})


async def _ask(run: Run, stage: Fix, settings: Settings, watch: Callable[[Update], None]) -> None:
    """Go through the stage as the engine does, but merge nothing into the run."""
    with reading() as db:
        diffs = repository.load_diffs(db, run.id)
    unusable = await run_slow(roster.recheck, run.spec.seats, settings)
    # Who is asked about a row would tell which letter is whom.
    caller = SeatCaller(run, unusable, settings, watch if run.gate == "open" else lambda _: None)
    while True:
        await stage.prepare(run, diffs, settings)
        if caller.capped or not (questions := await run_quick(stage.unasked, run, diffs)):
            return
        await caller.ask_all(run, {stage: questions})
        run.calls = (await run_quick(_load, run.id)).calls


def _load(run_id: str) -> Run:
    """Load the run with its calls for patches among the others, where a stage looks for them."""
    with reading() as db:
        run = repository.load_run(db, run_id)
    run.calls += run.fix_calls
    return run


def _changed_since(run: Run, row: Row) -> UsageError:
    return UsageError(
        f"{row.id} is in {one_line(row.lead.path or '')}, which has changed since the run {run.id}",
        remedy="Review again, or name only the rows in other files",
        code="material_changed",
    )


def _why_unanswered(run: Run, row_id: str, made: Sequence[Call]) -> str:
    own = [call for call in made if call.stage == FIX and row_id in call.row_ids]
    if any(call.state == "capped" for call in made):
        return "The run has reached its cost cap. `--max-cost USD` sets a new one."
    if not (own and (problem := own[-1].problem)):
        return f"No seat has answered this run. `quorum resume {run.id}` asks them."
    if run.gate != "open":
        return "A seat's call failed. Its cause is shown once the run is resolved."
    return f"{own[-1].seat}: {problem.cause}. {problem.remedy}."
