"""Makes and accepts invites. Each admits one person, once."""

import time
from dataclasses import dataclass, fields
from typing import Any

from sqlalchemy import ColumnElement, Connection, Row, select

from quorum.core.errors import UsageError
from quorum.team.accounts import members, people, sessions
from quorum.team.accounts.model import MemberRole, Moment, TeamMember, Visitor
from quorum.team.accounts.people import ACCOUNTS
from quorum.team.accounts.tokens import DAY, digest_of, new_token
from quorum.team.context import Team
from quorum.team.database.base import any_row
from quorum.team.database.tables import invites, new_id, organisations
from quorum.team.errors import NoSuchThing, NotAllowed, NotSignedIn

DAYS = 7
_RISING: tuple[MemberRole, ...] = ("viewer", "member", "admin")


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
    role: MemberRole
    email: str | None
    """The holder joins as this address. Without one, they must sign in first."""
    is_own: bool
    """The holder made this invite for whoever has the link, and so cannot accept it."""


def create(team: Team, admin: TeamMember, role: MemberRole, email: str | None = None) -> NewInvite:
    token, now = new_token(), time.time()
    address = people.checked_email(email) if email else None
    listed = ListedInvite(new_id(), address, role, now, now + DAYS * DAY)
    with members.administering(team, admin) as db:
        person = people.find(db, address) if address else None
        if person and members.current(db, admin.organisation.id, person.id):
            cause = f"{person.email} is a member already"
            raise UsageError(cause, remedy="They can sign in", code="conflict")
        ours = {"organisation_id": admin.organisation.id, "created_by": admin.person.id}
        db.execute(invites.insert().values(**vars(listed), **ours, digest=digest_of(token)))
    return NewInvite(**vars(listed), url=f"{team.url}/invite/{token}")


def list_invites(team: Team, admin: TeamMember) -> list[ListedInvite]:
    admin.require("administer")
    query = select(*(invites.c[field.name] for field in fields(ListedInvite)))
    live = invites.c.organisation_id == admin.organisation.id, _is_live()
    with team.database.reading() as db:
        rows = db.execute(query.where(*live).order_by(invites.c.created_at))
        return [ListedInvite(*row) for row in rows]


def revoke(team: Team, admin: TeamMember, invite_id: str) -> None:
    with members.administering(team, admin) as db:
        if not members.revoke_invites(db, admin.organisation.id, id=invite_id):
            raise NoSuchThing("There is no such invite", remedy="Check the list of invites")


def look(team: Team, token: str, visitor: Visitor | None) -> Invitation:
    with team.database.reading() as db:
        return _invitation(db, _usable(db, token), visitor)


def is_live(db: Connection, token: str) -> bool:
    return any_row(db, invites.c.digest == digest_of(token), _is_live())


def awaits(db: Connection, email: str) -> bool:
    return any_row(db, invites.c.email == email, _is_live())


def accept(team: Team, token: str, visitor: Visitor | None) -> str:
    """Spend the invite, and return the cookie of a session in its organisation.

    An invite with an address needs no sign-in, so that a server without mail can be joined. Its
    maker could have typed any address, so it opens no other organisation.
    """
    with team.database.writing(ACCOUNTS) as db:
        invite = _usable(db, token)
        invitation = _invitation(db, invite, visitor)
        if invitation.is_own:
            cause = "You made this invite, and are a member already"
            raise UsageError(cause, remedy="Send its link to whom it is for", code="conflict")
        if not invitation.email:
            cause = "This invite is for somebody who has signed in"
            raise NotSignedIn(cause, remedy="Sign in, and then accept it")
        person, role = people.find_or_add(db, invitation.email), invite.role
        # The sign-in on the way here may have admitted them by their domain.
        if member := members.current(db, invite.organisation_id, person.id):
            role = max(role, member.role, key=_RISING.index)
        elif not invite.email and members.has_belonged(db, invite.organisation_id, person):
            raise NotAllowed(
                f"You have been removed from {invite.name}",
                remedy="Only an invite that names your address can bring you back",
            )
        members.admit(db, invite.organisation_id, person, role)
        is_proved = bool(visitor and visitor.has_proved_address and visitor.person == person)
        members.set_confirmed(db, invite.organisation_id, person, is_confirmed=is_proved)
        db.execute(invites.update().filter_by(id=invite.id).values(ended="accepted"))
        return sessions.start(db, person, invite.organisation_id, visitor, by_invite=True)


def _invitation(db: Connection, invite: Row[Any], visitor: Visitor | None) -> Invitation:
    holder = visitor.person if visitor and visitor.reaches(invite.organisation_id) else None
    if not invite.email:
        is_own = bool(holder and holder.id == invite.created_by)
        return Invitation(invite.name, invite.role, holder.email if holder else None, is_own)
    named = people.find(db, invite.email)
    # An unused invite must be no way to become somebody who has joined since.
    is_taken = named and named != holder and members.current(db, invite.organisation_id, named.id)
    return Invitation(invite.name, invite.role, None if is_taken else invite.email, False)


def _is_live() -> ColumnElement[bool]:
    return invites.c.ended.is_(None) & (invites.c.expires_at > time.time())


def _usable(db: Connection, token: str) -> Row[Any]:
    query = select(invites, organisations.c.name).join_from(invites, organisations)
    invite = db.execute(query.where(invites.c.digest == digest_of(token))).first()
    remedy = "Ask an administrator for a new one"
    if not invite:
        cause = "This invite is incomplete, or has expired"
    elif invite.ended == "accepted":
        cause, remedy = "This invite has been used", f"If it was you, sign in. {remedy} if not"
    elif invite.ended == "revoked":
        cause = "This invite has been revoked"
    elif invite.expires_at <= time.time():
        cause = "This invite has expired"
    else:
        return invite
    raise UsageError(cause, remedy=remedy, code="spent")
