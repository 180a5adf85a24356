"""Stores what is to be sent, until it has been. An entry leaves only then, or if it is discarded.

An entry can be sent twice, as after a crash, so every sender looks for its own work first.
Entries with one subject, such as a plan, are sent in order. Other subjects never wait for them.
"""

import time
from dataclasses import dataclass
from typing import Any

from pydantic import BaseModel
from sqlalchemy import Connection, Select, bindparam, exists, select

from quorum.core.errors import QuorumError
from quorum.plans.records import BoardEvent
from quorum.team.context import Team, TeamBoard
from quorum.team.database.tables import boards, connections, new_id, outbox
from quorum.team.integrations.connections import Integration, ServiceName, failure
from quorum.team.integrations.errors import IntegrationError, PlanError

_FIRST_RETRY_SECONDS = 5
_LONGEST_RETRY_SECONDS = 3600
_SETTLE_SECONDS = 3
# A lease outlasts its attempt, so that a request that was cut off has ended before the next look.
_LEASE_PER_ATTEMPT = 1.5

_EARLIER = outbox.alias("earlier")
_IS_NEXT = ~exists().where(
    _EARLIER.c.board_id == outbox.c.board_id,
    _EARLIER.c.subject == outbox.c.subject,
    _EARLIER.c.event < outbox.c.event,
)
IS_DUE = outbox.c.due_at <= bindparam("now"), outbox.c.leased_until <= bindparam("now"), _IS_NEXT
_NEXT_TO_SEND = (
    select(outbox, boards.c.repository)
    .join(boards, boards.c.id == outbox.c.board_id)
    .join(connections, connections.c.organisation_id == outbox.c.organisation_id)
    .where(outbox.c.service == bindparam("service"), connections.c.service == bindparam("service"))
    .where(*IS_DUE, connections.c.paused_until <= bindparam("now"))
    .order_by(connections.c.used_at, outbox.c.due_at)
    .limit(1)
)


@dataclass(frozen=True)
class Attempt:
    """One try at sending an entry. No other process takes the entry before its `deadline`."""

    entry_id: str
    integration: Integration
    board: TeamBoard
    subject: str
    record: str
    number: int
    deadline: float


def add(
    db: Connection,
    board: TeamBoard,
    event: BoardEvent,
    service: ServiceName,
    subject: str,
    summary: str,
    record: BaseModel | None = None,
) -> None:
    """Queue an entry in the transaction of the event that causes it."""
    # Whatever held up the subject may have been put right, as by a push before a second handoff.
    if held_up := db.execute(waiting(board.id, subject)).first():
        db.execute(outbox.update().filter_by(id=held_up.id).values(due_at=event.at))
    row = {"organisation_id": board.organisation_id, "board_id": board.id, "service": service}
    row |= {"subject": subject, "summary": summary}
    row["record"] = record.model_dump_json() if record else "{}"
    times = {"created_at": event.at, "due_at": event.at, "leased_until": 0}
    db.execute(outbox.insert().values(id=new_id(), event=event.number, attempts=0, **row, **times))


def waiting(board_id: str, subject: str) -> Select[*tuple[Any, ...]]:
    """Return a query for a subject's entries, the next one first."""
    return select(outbox).filter_by(board_id=board_id, subject=subject).order_by(outbox.c.event)


def take(team: Team, service: ServiceName) -> Attempt | None:
    """Lease an entry that is due. Organisations take turns, so that a backlog delays no other."""
    while True:
        with team.database.reading() as db:
            row = db.execute(_NEXT_TO_SEND, {"service": service, "now": time.time()}).first()
        if not row:
            return None
        integration = Integration(team, row.organisation_id, service)
        seconds = team.settings.send_seconds
        with team.database.writing(integration.lock) as db:
            now = time.time()
            lease = {
                "attempts": row.attempts + 1,
                "leased_until": now + seconds * _LEASE_PER_ATTEMPT,
            }
            untaken = outbox.update().filter_by(id=row.id, attempts=row.attempts)
            if db.execute(untaken.values(lease)).rowcount:
                integration.update(db, used_at=now)
                board = TeamBoard(row.board_id, row.organisation_id, row.repository)
                what = row.subject, row.record
                return Attempt(row.id, integration, board, *what, row.attempts + 1, now + seconds)


def finish(attempt: Attempt) -> None:
    with attempt.integration.team.database.writing(attempt.integration.lock) as db:
        db.execute(outbox.delete().filter_by(id=attempt.entry_id))


def postpone(attempt: Attempt, error: QuorumError) -> None:
    """Record the error, and try again: when a pause ends, or else after twice the last wait."""
    recorded, integration = failure(error), attempt.integration
    wait = min(_FIRST_RETRY_SECONDS * 2 ** min(attempt.number - 1, 20), _LONGEST_RETRY_SECONDS)
    due_at = recorded.get("paused_until", time.time() + wait)
    # Unless it was refused, the post may yet appear, so nothing can hasten the look for it.
    was_refused = isinstance(error, IntegrationError) and error.is_refusal
    later = {"due_at": due_at, "leased_until": 0 if was_refused else time.time() + _SETTLE_SECONDS}
    ours = outbox.update().filter_by(id=attempt.entry_id, attempts=attempt.number)
    with integration.team.database.writing(integration.lock) as db:
        is_plans_error = isinstance(error, PlanError)
        postponed = ours.values(**later, error=str(error), is_plans_error=is_plans_error)
        if db.execute(postponed).rowcount and not is_plans_error:
            integration.update(db, **recorded)


def hasten(db: Connection, integration: Integration) -> None:
    """Make every entry due. Leases and pauses still hold."""
    now = time.time()
    later = outbox.update().filter_by(**integration.key).where(outbox.c.due_at > now)
    db.execute(later.values(due_at=now))
