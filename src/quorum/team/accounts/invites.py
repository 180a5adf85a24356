"""Makes and accepts invites. Each admits one person, once."""

import time
from dataclasses import dataclass, fields
from typing import Any

from sqlalchemy import Connection, Row, select

from quorum.core.errors import UsageError
from quorum.team.accounts import members, people, sessions
from quorum.team.accounts.model import MemberRole, Moment, TeamMember, Visitor
from quorum.team.accounts.people import ACCOUNTS
from quorum.team.accounts.tokens import DAY, digest_of, new_token, spent
from quorum.team.context import Team
from quorum.team.database.tables import invites, new_id, organisations
from quorum.team.errors import NoSuchThing, NotAllowed, NotSignedIn

DAYS = 7


@dataclass(frozen=True)
class ListedInvite:
    id: str
    email: str | None
    """Without one, the invite is for whoever has the link and has signed in."""
    role: MemberRole
    created_at: Moment
    expires_at: Moment


@dataclass(frozen=True)
class NewInvite(ListedInvite):
    url: str
    """This is shown once."""


@dataclass(frozen=True)
class Invitation:
    """What the holder of an invite's link is shown."""

    organisation: str
    email: str | None
    role: MemberRole


def create(team: Team, admin: TeamMember, role: MemberRole, email: str | None = None) -> NewInvite:
    admin.require("administer")
    token, now = new_token(), time.time()
    address = people.checked_email(email) if email else None
    listed = ListedInvite(new_id(), address, role, now, now + DAYS * DAY)
    with team.database.writing(ACCOUNTS) as db:
        person = people.find(db, address) if address else None
        if person and members.current(db, admin.organisation.id, person.id):
            raise _is_member(person.email)
        ours = {"organisation_id": admin.organisation.id, "created_by": admin.person.id}
        db.execute(invites.insert().values(**vars(listed), **ours, digest=digest_of(token)))
    return NewInvite(**vars(listed), url=f"{team.url}/invite/{token}")


def list_invites(team: Team, admin: TeamMember) -> list[ListedInvite]:
    admin.require("administer")
    query = select(*(invites.c[field.name] for field in fields(ListedInvite)))
    live = invites.c.organisation_id == admin.organisation.id, invites.c.expires_at > time.time()
    with team.database.reading() as db:
        rows = db.execute(query.where(*live).order_by(invites.c.created_at))
        return [ListedInvite(*row) for row in rows]


def revoke(team: Team, admin: TeamMember, invite_id: str) -> None:
    admin.require("administer")
    ours = invites.delete().filter_by(id=invite_id, organisation_id=admin.organisation.id)
    with team.database.writing(ACCOUNTS) as db:
        if not db.execute(ours).rowcount:
            raise NoSuchThing("There is no such invite", remedy="Check the list of invites")


def look(team: Team, token: str) -> Invitation:
    with team.database.reading() as db:
        invite = _live(db, token)
    return Invitation(invite.name, invite.email, invite.role)


def is_live(db: Connection, token: str) -> bool:
    return _find(db, token) is not None


def accept(team: Team, token: str, visitor: Visitor | None) -> str:
    """Spend the invite, and return the cookie of a session in its organisation.

    An invite with an address needs no sign-in, so that a server without mail can be joined. Its
    maker could have typed any address, so that session reaches no other organisation.
    """
    proved = visitor.person if visitor and not visitor.confined_to else None
    with team.database.writing(ACCOUNTS) as db:
        invite = _live(db, token)
        person = people.find_or_add(db, invite.email) if invite.email else proved
        if person is None:
            raise NotSignedIn("This invite names nobody", remedy="Sign in, and then open it again")
        if members.current(db, invite.organisation_id, person.id):
            raise _is_member(person.email)
        if not invite.email and members.has_belonged(db, invite.organisation_id, person):
            raise NotAllowed(
                f"You have been removed from {invite.name}",
                remedy="Only an invite that names your address can bring you back",
            )
        members.admit(db, invite.organisation_id, person, invite.role)
        db.execute(invites.delete().filter_by(id=invite.id))
        return sessions.start(db, person, invite.organisation_id, confined=person != proved)


def _find(db: Connection, token: str) -> Row[Any] | None:
    query = select(invites, organisations.c.name).join_from(invites, organisations)
    live = invites.c.digest == digest_of(token), invites.c.expires_at > time.time()
    return db.execute(query.where(*live)).first()


def _live(db: Connection, token: str) -> Row[Any]:
    if invite := _find(db, token):
        return invite
    raise spent("invite", "Ask an administrator for a new one")


def _is_member(email: str) -> UsageError:
    return UsageError(f"{email} is a member already", remedy="They can sign in", code="conflict")
