"""Starts, recognises and ends a browser's sign-in."""

import time

from sqlalchemy import Connection, bindparam, select

from quorum.team.accounts.model import Person, TeamMember, Visitor
from quorum.team.accounts.people import ACCOUNTS
from quorum.team.accounts.tokens import DAY, digest_of, new_token
from quorum.team.context import Team
from quorum.team.database.tables import people, sessions

SECONDS = 30 * DAY
_LIVE = (
    select(sessions, people.c.email)
    .join_from(sessions, people)
    .where(sessions.c.digest == bindparam("digest"), sessions.c.expires_at > bindparam("now"))
)


def start(
    db: Connection,
    person: Person,
    organisation_id: str | None,
    replacing: Visitor | None = None,
    *,
    by_invite: bool = False,
) -> str:
    """End the browser's earlier sign-in, and return the new cookie's value.

    An invite adds its organisation to what that sign-in had proved of the same person. A proof
    of the address ends the sign-ins by invite, since anybody may have opened those invites.
    """
    earlier = None
    if replacing:
        ended = sessions.delete().filter_by(digest=replacing.session)
        earlier = db.execute(ended.returning(sessions)).first()
    invited_to = None
    if by_invite:
        proved = earlier.invited_to if earlier and earlier.person_id == person.id else []
        invited_to = None if proved is None else [*proved, organisation_id]
    else:
        theirs = sessions.delete().filter_by(person_id=person.id)
        db.execute(theirs.where(sessions.c.invited_to.is_not(None)))
    token = new_token()
    db.execute(
        sessions.insert().values(
            digest=digest_of(token),
            person_id=person.id,
            organisation_id=organisation_id,
            invited_to=invited_to,
            expires_at=time.time() + SECONDS,
        )
    )
    return token


def recognise(team: Team, token: str) -> Visitor | None:
    with team.database.reading() as db:
        row = db.execute(_LIVE, {"digest": digest_of(token), "now": time.time()}).first()
    if row is None:
        return None
    person = Person(row.person_id, row.email)
    return Visitor(person, row.digest, row.organisation_id, row.invited_to)


def shut_out(db: Connection, member: TeamMember, *, belongs_elsewhere: bool) -> None:
    """Take one organisation from a person's sign-ins, and end those that then reach none."""
    for row in db.execute(select(sessions).filter_by(person_id=member.person.id)).all():
        left = row.invited_to and [id for id in row.invited_to if id != member.organisation.id]
        if belongs_elsewhere and left != []:
            db.execute(sessions.update().filter_by(digest=row.digest).values(invited_to=left))
        else:
            db.execute(sessions.delete().filter_by(digest=row.digest))


def make_default(db: Connection, visitor: Visitor, organisation_id: str) -> None:
    """Send this browser's requests that name no organisation to this one."""
    ours = sessions.update().filter_by(digest=visitor.session)
    db.execute(ours.values(organisation_id=organisation_id))


def end(team: Team, visitor: Visitor) -> None:
    with team.database.writing(ACCOUNTS) as db:
        db.execute(sessions.delete().filter_by(digest=visitor.session))
