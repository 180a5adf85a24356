"""Gives a member the board of a repository, with only the use cases that they may call."""

import time
from collections.abc import Awaitable, Callable
from contextlib import AbstractContextManager, nullcontext, suppress
from dataclasses import dataclass, replace
from typing import Any, Concatenate, ParamSpec, Self, TypeVar, cast

import anyio
from sqlalchemy import ColumnElement, Connection, select

from quorum.core.errors import UsageError
from quorum.core.projects.repository_name import repository_name
from quorum.core.system.threads import run_quick
from quorum.plans.access import calls
from quorum.plans.board import Board
from quorum.plans.records import Actor, BoardEvent
from quorum.plans.service import declaring, finishing, memory, rulings, status, watching
from quorum.plans.service.judging import JudgeSession
from quorum.store.tables.plans import BOARD_TABLES, claims, memories
from quorum.team.accounts.model import Right, TeamMember
from quorum.team.context import Team, TeamBoard
from quorum.team.database.base import DatabaseUnavailable, any_row, upsert
from quorum.team.database.tables import boards, new_id, outbox, repository_links
from quorum.team.errors import NoSuchThing
from quorum.team.integrations import handoffs, tasks
from quorum.team.models import with_models
from quorum.team.web import board_view

P = ParamSpec("P")
T = TypeVar("T")

_RETRY_SECONDS = 0.5
# This key stands in for a board that nobody has written to. No row has it.
_UNMADE = "unmade"
_WAITS: tuple[Callable[..., Any], ...] = (watching.wait_for_plan,)
_READS = (
    *(memory.history, memory.matching, memory.newest, memory.recall, rulings.in_force),
    *(status.case, status.check, status.events, status.look, status.overview, status.own_plans),
    *(status.party, status.plan, status.tokens_by_agent),
    *(finishing.publication, tasks.planned, board_view.plan_report, *_WAITS),
)
# Every other use case needs something that is on a board already.
FIRST_WRITES = (declaring.declare, memory.write, status.report_usage)
_WRITES = (
    *FIRST_WRITES,
    *(finishing.hand_off, finishing.link_pull_request, finishing.report_branches),
    *(finishing.retire, finishing.withdraw),
)


def right_for(use_case: Callable[..., Any]) -> Right:
    """A use case that is not listed is closed to keys and viewers, as a ruling is."""
    return "read" if use_case in _READS else "write" if use_case in _WRITES else "rule"


@dataclass(frozen=True)
class MemberClient:
    """The `BoardClient` of one member. Every call is checked against their rights."""

    team: Team
    member: TeamMember
    record: TeamBoard
    actor: Actor
    patient_until: float = 0
    """Until this monotonic time, a read that finds the database away is tried again."""

    def as_agent(self, name: str | None) -> Self:
        return replace(self, actor=replace(self.actor, agent=name))

    def call(
        self, use_case: Callable[Concatenate[Board, Actor, P], T], *args: P.args, **kwargs: P.kwargs
    ) -> T:
        self.member.require(right_for(use_case))
        while True:
            with self._unless_patient(use_case):
                return use_case(self._board, self.actor, *args, **kwargs)
            time.sleep(_RETRY_SECONDS)

    async def run(
        self,
        use_case: Callable[Concatenate[Board, Actor, P], Awaitable[T]],
        *args: P.args,
        **kwargs: P.kwargs,
    ) -> T:
        self.member.require(right_for(use_case))
        if use_case in _WAITS:
            with self.team.waits.held(self.member, self.team.settings.waits_per_person):
                if not self.team.stopping.is_set():
                    return await use_case(self._board, self.actor, *args, **kwargs)
            # The process is stopping, so the wait ends with no news.
            return cast(T, False)
        while True:
            with self._unless_patient(use_case):
                return await use_case(self._board, self.actor, *args, **kwargs)
            await anyio.sleep(_RETRY_SECONDS)

    def page_url(self, clash_id: str | None = None) -> str:
        org = self.member.organisation.slug
        return calls.page_url(self.team.url, org, self.record.repository, clash_id)

    @property
    def is_made(self) -> bool:
        return self.record.id != _UNMADE

    @property
    def _board(self) -> Board:
        return replace(open_board(self.team, self.record), clash_page=self.page_url)

    def _unless_patient(self, use_case: Callable[..., Any]) -> AbstractContextManager[None]:
        is_patient = right_for(use_case) == "read" and time.monotonic() < self.patient_until
        return suppress(DatabaseUnavailable) if is_patient else nullcontext()


def connect(
    team: Team, member: TeamMember, repository: str, *, create: bool = False
) -> MemberClient:
    """Like `reach`, but a repository that has no board is refused."""
    client = reach(team, member, repository, create=create)
    if not client.is_made:
        raise no_board(client.member, client.record.repository)
    return client


def reach(team: Team, member: TeamMember, repository: str, *, create: bool) -> MemberClient:
    """With `create`, a member who may write makes a missing board. Otherwise it reads as empty."""
    ours = {"organisation_id": member.organisation.id, "repository": repository_name(repository)}
    query = select(boards.c.id).filter_by(**ours)
    with team.database.reading() as db:
        key = db.scalar(query)
    if not key and create and member.may("write"):
        with team.database.writing(member.organisation.id) as db:
            row = upsert(db, boards).values(**ours, id=new_id(), created_at=time.time())
            db.execute(row.on_conflict_do_nothing())
            key = db.scalar(query)
    actor = replace(member.actor, in_person=not member.key_id)
    return MemberClient(team, member, TeamBoard(key or _UNMADE, **ours), actor)


def no_board(member: TeamMember, repository: str) -> NoSuchThing:
    return NoSuchThing(
        f"{member.organisation.name} has no board for {repository}",
        remedy="Check the name. A board is made when a member's agent first writes to it",
    )


def remove(client: MemberClient) -> None:
    """Delete a board that has no open plan, no ruling in force and no memory, with its log."""
    client.member.require("administer")
    key, name = client.record.id, client.record.repository
    with open_board(client.team, client.record).write_plans() as store:
        has_text = memories.c.project == key, memories.c.digest != ""
        if store.plans or store.rulebook.rulings or any_row(store.db, *has_text):
            raise UsageError(
                f"The board of {name} is not empty",
                remedy="Withdraw its plans, retract its rulings and delete its notes first",
                code="conflict",
            )
        if any(any_row(store.db, table.c.board_id == key) for table in (repository_links, outbox)):
            raise UsageError(
                f"The board of {name} is linked to GitHub, or has something waiting to be sent",
                remedy="See to that on the integrations page first",
                code="conflict",
            )
        for table in reversed(BOARD_TABLES):
            store.db.execute(table.delete().filter_by(project=key))
        store.db.execute(boards.delete().filter_by(id=key))


def list_boards(team: Team, member: TeamMember) -> list[TeamBoard]:
    return _records(team, boards.c.organisation_id == member.organisation.id)


def open_board(team: Team, record: TeamBoard) -> Board:
    """Return the board with no check of rights, as a background job needs it."""

    def on_event(db: Connection, event: BoardEvent) -> None:
        # A call that began before its board was removed finds the log empty.
        if event.number == 1 and not any_row(db, boards.c.id == record.id):
            cause = f"The board of {record.repository} has just been removed"
            raise NoSuchThing(cause, remedy="Call again, which makes a new one")
        for observe in team.observers:
            observe(team, db, record, event)

    board = Board(
        record.id,
        team.database.storage,
        on_event=on_event,
        task_notes=tasks.notes_for,
        publication=handoffs.outcome,
    )
    return with_models(team, record, board)


async def recheck_plans(team: Team) -> None:
    """Have the server's seat judge the plans that went unchecked while it was away."""
    if not team.settings.seat_model:
        return
    plan = claims.c.record
    never_judged = plan.contains('"judging":null') & plan.contains('"stance_from":"words"')
    unchecked = plan.contains('"failed":true') | never_judged
    keys = select(claims.c.project).where(claims.c.state.in_(["open", "in_review"]), unchecked)
    for record in await run_quick(_records, team, boards.c.id.in_(keys)):
        await JudgeSession(open_board(team, record)).recheck()


def _records(team: Team, where: ColumnElement[bool]) -> list[TeamBoard]:
    with team.database.reading() as db:
        rows = db.execute(select(boards).where(where).order_by(boards.c.repository))
        return [TeamBoard(row.id, row.organisation_id, row.repository) for row in rows]
