"""Reads the lists that the board's page shows, a page of each at a time."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Generic, Literal, TypeVar

from sqlalchemy import Connection, func, or_, select

from quorum.plans.board import Board
from quorum.plans.records import Actor, Clash, MemoryEntry, Plan
from quorum.plans.results import Case, PlanReport
from quorum.plans.service.reporting import report
from quorum.plans.service.status import case_of
from quorum.plans.storage import entries
from quorum.plans.storage.repository import BoardStore
from quorum.store.tables.plans import clashes, memories, plan_events
from quorum.team.database import tables

T = TypeVar("T")
ListName = Literal["waiting", "plans", "tasks", "memory", "handoffs", "activity"]

# Each list has this many rows on the board, and this many on a page once more are asked for.
_ROWS: dict[ListName, tuple[int, int]] = {
    "waiting": (5, 10),
    "plans": (20, 50),
    "tasks": (6, 50),
    "memory": (6, 20),
    "handoffs": (6, 20),
    "activity": (12, 50),
}
_SETTLED = 2
_IS_HANDOFF = memories.c.record.startswith('{"type":"handoff"')


@dataclass(frozen=True)
class Rows(Generic[T]):
    items: Sequence[T]
    has_more: bool


@dataclass(frozen=True)
class BoardQuery:
    """Says what a reader has asked of the board's page: a search, and one list to page through."""

    q: str = ""
    more: ListName | None = None
    page: int = 1

    def window(self, name: ListName) -> tuple[int, int]:
        """Return the limit and the offset that read a page of the list, and one row more."""
        first, later = _ROWS[name]
        if self.more == name or (self.q and name == "memory"):
            return later + 1, later * (self.page - 1) if self.more == name else 0
        return first + 1, 0

    def rows(self, name: ListName, read: Sequence[T]) -> Rows[T]:
        """Return the page, given what its window has read."""
        size = self.window(name)[0] - 1
        return Rows(read[:size], len(read) > size)

    def cut(self, name: ListName, everything: Sequence[T]) -> Rows[T]:
        limit, offset = self.window(name)
        return self.rows(name, everything[offset : offset + limit])


@dataclass(frozen=True)
class BoardSummary:
    repository: str
    open_clashes: int
    last_active: float


@dataclass(frozen=True)
class FiledWork:
    entry: MemoryEntry
    plan: Plan


def summaries(db: Connection, organisation_id: str) -> list[BoardSummary]:
    """Return the organisation's boards: those with open clashes first, then the latest used."""
    board = tables.boards.c
    waiting = select(func.count()).where(clashes.c.project == board.id, clashes.c.status == "open")
    latest = select(plan_events.c.at).where(plan_events.c.project == board.id)
    latest = latest.order_by(plan_events.c.number.desc()).limit(1)
    query = select(
        board.repository, waiting.scalar_subquery(), func.coalesce(latest.scalar_subquery(), 0)
    ).where(board.organisation_id == organisation_id)
    found = [BoardSummary(*row) for row in db.execute(query.order_by(board.repository))]
    return sorted(found, key=lambda each: (not each.open_clashes, -each.last_active))


def plan_report(board: Board, actor: Actor, claim_id: str) -> PlanReport:
    """Unlike an agent's look, an open page does not keep a plan from going idle."""
    with board.read_plans() as store:
        return report(board, store, store.plan(claim_id))


def settled(store: BoardStore) -> list[Case]:
    """Return the clashes of the latest rulings, and the newest clashes that have closed."""
    closed = select(clashes.c.number).filter_by(project=store.key, status="closed")
    newest = closed.order_by(clashes.c.number.desc()).limit(_SETTLED).correlate(None)
    rulings = reversed(store.rulebook.rulings)
    ruled = [int(ruling.clash_id[1:]) for ruling in rulings if ruling.clash_id][:_SETTLED]
    wanted = clashes.c.number.in_(ruled) | clashes.c.number.in_(newest)
    found = store.load(clashes, Clash, clashes.c.status == "closed", wanted)
    found.sort(key=lambda clash: (clash.number in ruled, clash.number), reverse=True)
    return [case_of(store, clash) for clash in found]


def notes(store: BoardStore, query: BoardQuery) -> Rows[MemoryEntry]:
    limit, offset = query.window("memory")
    return query.rows("memory", entries.newest(store, limit, ~_IS_HANDOFF, offset=offset))


def handoffs(store: BoardStore, query: BoardQuery) -> Rows[FiledWork]:
    """Return the latest handoffs. One that was filed again is superseded, and so is left out."""
    limit, offset = query.window("handoffs")
    if not (filed := entries.newest(store, limit, _IS_HANDOFF, offset=offset)):
        return Rows([], False)
    naming = or_(*(plan_events.c.record.contains(f'"{entry.id}"') for entry in filed))
    events = store.events(plan_events.c.kind == "handed_off", naming)
    plans = {event.facts["entry_id"]: event.facts["claim_id"] for event in events}
    found = [FiledWork(entry, store.plan(plans[entry.id])) for entry in filed if entry.id in plans]
    return query.rows("handoffs", found)
