"""Starts, recognises and ends a browser's sign-in."""

import time

from sqlalchemy import Connection, select

from quorum.team.accounts.model import Person, TeamMember, Visitor
from quorum.team.accounts.people import ACCOUNTS
from quorum.team.accounts.tokens import DAY, digest_of, new_token
from quorum.team.context import Team
from quorum.team.database.tables import people, sessions

SECONDS = 30 * DAY


def start(
    db: Connection, person: Person, organisation_id: str | None, *, confined: bool = False
) -> str:
    """Return the cookie's value."""
    token = new_token()
    db.execute(
        sessions.insert().values(
            digest=digest_of(token),
            person_id=person.id,
            organisation_id=organisation_id,
            confined_to=organisation_id if confined else None,
            expires_at=time.time() + SECONDS,
        )
    )
    return token


def recognise(team: Team, token: str) -> Visitor | None:
    query = select(sessions, people.c.email).join_from(sessions, people)
    live = sessions.c.digest == digest_of(token), sessions.c.expires_at > time.time()
    with team.database.reading() as db:
        row = db.execute(query.where(*live)).first()
    if row is None:
        return None
    return Visitor(
        Person(row.person_id, row.email), row.digest, row.organisation_id, row.confined_to
    )


def make_default(team: Team, visitor: Visitor, member: TeamMember) -> None:
    """Send this browser's requests that name no organisation to the member's."""
    with team.database.writing(ACCOUNTS) as db:
        ours = sessions.update().filter_by(digest=visitor.session)
        db.execute(ours.values(organisation_id=member.organisation.id))


def end(team: Team, visitor: Visitor) -> None:
    with team.database.writing(ACCOUNTS) as db:
        db.execute(sessions.delete().filter_by(digest=visitor.session))
