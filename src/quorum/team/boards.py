"""Gives a member the board of a repository, with only the use cases that they may call."""

import time
from collections.abc import Awaitable, Callable
from contextlib import AbstractContextManager, nullcontext, suppress
from dataclasses import dataclass, replace
from typing import Any, Concatenate, ParamSpec, Self, TypeVar, cast

import anyio
from sqlalchemy import Connection, select

from quorum.core.projects.repository_name import repository_name
from quorum.plans.access import calls
from quorum.plans.board import Board
from quorum.plans.records import Actor, BoardEvent
from quorum.plans.service import declaring, finishing, memory, rulings, status, watching
from quorum.team.accounts.model import Right, TeamMember
from quorum.team.context import Team, TeamBoard
from quorum.team.database.base import DatabaseUnavailable, upsert
from quorum.team.database.tables import boards, new_id
from quorum.team.errors import NoSuchThing
from quorum.team.integrations import handoffs, tasks
from quorum.team.models import with_models

P = ParamSpec("P")
T = TypeVar("T")
UseCase = TypeVar("UseCase", bound=Callable[..., Any])

_RETRY_SECONDS = 0.5
_WAITS: tuple[Callable[..., Any], ...] = (status.wait, watching.wait_for_plan)
_READS = (
    *(memory.matching, memory.newest, memory.recall, rulings.in_force),
    *(status.case, status.check, status.events, status.look, status.overview, status.own_plans),
    *(status.party, status.plan, status.tokens_by_agent),
    *(finishing.publication, tasks.planned),
)
_WRITES = (
    *(declaring.declare, memory.write, status.report_usage),
    *(finishing.hand_off, finishing.link_pull_request, finishing.report_branches),
    *(finishing.retire, finishing.withdraw),
)
_RIGHTS: dict[Callable[..., Any], Right] = {}
_RIGHTS |= dict.fromkeys(_READS, "read")
_RIGHTS |= dict.fromkeys(_WAITS, "read")
_RIGHTS |= dict.fromkeys(_WRITES, "write")


def right_for(use_case: Callable[..., Any]) -> Right:
    """A use case that is not listed is closed to keys and viewers, as a ruling is."""
    return _RIGHTS.get(use_case, "rule")


def read_only(use_case: UseCase) -> UseCase:
    """Open a use case of the server's own to viewers and keys."""
    _RIGHTS[use_case] = "read"
    return use_case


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
    def _board(self) -> Board:
        return replace(open_board(self.team, self.record), clash_page=self.page_url)

    def _unless_patient(self, use_case: Callable[..., Any]) -> AbstractContextManager[None]:
        is_patient = right_for(use_case) == "read" and time.monotonic() < self.patient_until
        return suppress(DatabaseUnavailable) if is_patient else nullcontext()


def connect(
    team: Team, member: TeamMember, repository: str, *, create: bool = False
) -> MemberClient:
    """With `create`, the first use by a member who may write makes the board."""
    ours = {"organisation_id": member.organisation.id, "repository": repository_name(repository)}
    query = select(boards.c.id).filter_by(**ours)
    with team.database.reading() as db:
        key = db.scalar(query)
    if not key and create and member.may("write"):
        with team.database.writing(member.organisation.id) as db:
            row = upsert(db, boards).values(**ours, id=new_id(), created_at=time.time())
            db.execute(row.on_conflict_do_nothing())
            key = db.scalar(query)
    if not key:
        raise NoSuchThing(
            f"{member.organisation.name} has no board for {ours['repository']}",
            remedy="Check the name. A board is made when a member's agent first uses it",
        )
    return MemberClient(team, member, TeamBoard(key, **ours), member.actor)


def list_boards(team: Team, member: TeamMember) -> list[TeamBoard]:
    ours = select(boards).filter_by(organisation_id=member.organisation.id)
    with team.database.reading() as db:
        rows = db.execute(ours.order_by(boards.c.repository))
        return [TeamBoard(row.id, row.organisation_id, row.repository) for row in rows]


def open_board(team: Team, record: TeamBoard) -> Board:
    """Return the board with no check of rights, as a background job needs it."""

    def on_event(db: Connection, event: BoardEvent) -> None:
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
