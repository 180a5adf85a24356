"""Reads all that the board's page shows, from one consistent view of the board."""

from collections import defaultdict
from dataclasses import dataclass

from sqlalchemy import func, select

from quorum.plans.board import Board
from quorum.plans.records import Actor, Clash, MemoryEntry, Plan, Ruling
from quorum.plans.results import Case, PlanReport
from quorum.plans.service.reporting import report
from quorum.plans.service.status import case_of
from quorum.plans.storage import entries
from quorum.plans.storage.repository import BoardStore, last_number
from quorum.store.tables.plans import clashes, memories, plan_events
from quorum.team import boards
from quorum.team.accounts.model import TeamMember
from quorum.team.context import Team
from quorum.team.database import tables
from quorum.team.web import activity, counters

_SETTLED = 2
# An agent may file one plan's handoff several times.
_FILINGS = 10
_IS_HANDOFF = memories.c.record.startswith('{"type":"handoff"')


@dataclass(frozen=True)
class BoardSummary:
    repository: str
    open_clashes: int
    last_active: float


@dataclass(frozen=True)
class FiledWork:
    entry: MemoryEntry
    plan: Plan


@dataclass(frozen=True)
class BoardView:
    """Each list that can grow without end has one item more than is shown, if there are more."""

    cases: list[Case]
    """These are the open clashes, with the reader's own first."""
    settled: list[Case]
    to_revise: list[tuple[Plan, list[Ruling]]]
    """These are the reader's own plans that go against rulings."""
    plans: dict[str, Plan]
    by_person: dict[str, list[Plan]]
    rulings: list[Ruling]
    notes: list[MemoryEntry]
    handoffs: list[FiledWork]
    happenings: list[activity.Happening]
    clashes_caught: int
    counters: counters.BoardCounters


def summaries(team: Team, member: TeamMember) -> list[BoardSummary]:
    """Return the organisation's boards: those with open clashes first, then the latest used."""
    board = tables.boards.c
    waiting = select(func.count()).where(clashes.c.project == board.id, clashes.c.status == "open")
    latest = select(plan_events.c.at).where(plan_events.c.project == board.id)
    latest = latest.order_by(plan_events.c.number.desc()).limit(1)
    query = select(
        board.repository, waiting.scalar_subquery(), func.coalesce(latest.scalar_subquery(), 0)
    ).where(board.organisation_id == member.organisation.id)
    with team.database.reading() as db:
        found = [BoardSummary(*row) for row in db.execute(query.order_by(board.repository))]
    return sorted(found, key=lambda each: (not each.open_clashes, -each.last_active))


@boards.read_only
def view(board: Board, actor: Actor, rows: int) -> BoardView:
    with board.read_plans() as store:
        cases = [case_of(store, clash) for clash in store.clashes]
        cases.sort(key=lambda case: actor.owner not in (case.first.owner, case.second.owner))
        by_person = defaultdict(list)
        for plan in sorted(store.plans.values(), key=lambda plan: _order(plan, actor)):
            by_person[plan.owner or ""].append(plan)
        own = by_person.get(actor.owner or "", [])
        return BoardView(
            cases=cases,
            settled=[case_of(store, clash) for clash in _settled(store)],
            to_revise=[(p, store.rulebook.against(p)) for p in own if p.decision == "revise"],
            plans=store.plans,
            by_person=by_person,
            rulings=[*reversed(store.rulebook.rulings)],
            notes=entries.newest(store, rows + 1, ~_IS_HANDOFF),
            handoffs=_handoffs(store, rows + 1),
            happenings=activity.latest(store, 2 * rows + 1),
            clashes_caught=last_number(store.db, clashes, store.key),
            counters=counters.count(store),
        )


@boards.read_only
def plan_report(board: Board, actor: Actor, claim_id: str) -> PlanReport:
    """Unlike an agent's look, an open page does not keep a plan from going idle."""
    with board.read_plans() as store:
        return report(board, store, store.plan(claim_id))


@boards.read_only
def last_event(board: Board, actor: Actor) -> int:
    with board.read() as store:
        return store.last_event()


def _order(plan: Plan, reader: Actor) -> tuple[object, ...]:
    return plan.owner != reader.owner, plan.agent_key


def _settled(store: BoardStore) -> list[Clash]:
    """Return the clashes of the latest rulings, and the newest clashes that have closed."""
    closed = select(clashes.c.number).filter_by(project=store.key, status="closed")
    newest = store.db.scalars(closed.order_by(clashes.c.number.desc()).limit(_SETTLED))
    ruled = [r.clash_id for r in reversed(store.rulebook.rulings) if r.clash_id][:_SETTLED]
    found = map(store.clash, dict.fromkeys([*ruled, *(f"C{number}" for number in newest)]))
    return [clash for clash in found if not clash.open]


def _handoffs(store: BoardStore, limit: int) -> list[FiledWork]:
    """Return the latest handoffs. One that was filed again is superseded, and so is left out."""
    events = store.events(plan_events.c.kind == "handed_off", limit=_FILINGS * limit)
    plans = {event.facts["entry_id"]: event.facts["claim_id"] for event in events}
    filed = entries.newest(store, limit, _IS_HANDOFF)
    return [FiledWork(entry, store.plan(plans[entry.id])) for entry in filed if entry.id in plans]
