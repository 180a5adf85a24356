"""Says who belongs to an organisation, and lets its administrators change that."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from sqlalchemy import ColumnElement, Connection, Row, select

from quorum.core.errors import UsageError
from quorum.team.accounts import sessions
from quorum.team.accounts.model import MemberRole, Moment, Organisation, Person, TeamMember, Visitor
from quorum.team.accounts.people import ACCOUNTS
from quorum.team.context import Team
from quorum.team.database.base import put
from quorum.team.database.tables import (
    api_keys,
    invites,
    members,
    organisations,
    people,
    sign_in_links,
)
from quorum.team.errors import NoSuchThing, NotAllowed

CURRENT = (
    select(members, people.c.email, organisations.c.slug, organisations.c.name)
    .select_from(members.join(people).join(organisations))
    .where(members.c.removed_at.is_(None))
)


@dataclass(frozen=True)
class ListedMember:
    id: str
    email: str
    role: MemberRole
    joined_at: Moment


def memberships(team: Team, visitor: Visitor) -> list[TeamMember]:
    """Return the visitor's place in each organisation, with the chosen one first."""
    with team.database.reading() as db:
        found = matching(db, members.c.person_id == visitor.person.id)
    reached = [each for each in found if visitor.reaches(each.organisation.id)]
    return sorted(reached, key=lambda each: each.organisation.id != visitor.organisation_id)


def membership(team: Team, visitor: Visitor, slug: str | None = None) -> TeamMember:
    places = memberships(team, visitor)
    named = (each for each in places if each.organisation.slug == slug)
    if member := next(named, None) if slug else default_among(places, visitor):
        return member
    if places and not slug:
        cause = "Somebody joined by an invite for your address, and you have not said it was you"
        remedy = f"If it was, choose the organisation at {team.url}/organisations"
        raise NotAllowed(cause, remedy=remedy, code="no_organisation")
    raise not_a_member(named=bool(slug))


def default_among(places: list[TeamMember], visitor: Visitor) -> TeamMember | None:
    """An administrator can join as any address, and must not be sent its owner's keys and plans."""
    for member in places:
        is_doubted = member.is_unconfirmed and visitor.has_proved_address
        if not is_doubted or member.organisation.id == visitor.organisation_id:
            return member
    return None


def choose(team: Team, visitor: Visitor, slug: str) -> TeamMember:
    """Make an organisation this browser's default. That confirms it, if the address is proved."""
    member = membership(team, visitor, slug)
    with team.database.writing(ACCOUNTS) as db:
        sessions.make_default(db, visitor, member.organisation.id)
        if visitor.has_proved_address:
            set_confirmed(db, member.organisation.id, member.person, is_confirmed=True)
    return member


def list_members(team: Team, member: TeamMember) -> list[ListedMember]:
    with team.database.reading() as db:
        ours = CURRENT.where(members.c.organisation_id == member.organisation.id)
        rows = db.execute(ours.order_by(people.c.email))
        return [ListedMember(row.person_id, row.email, row.role, row.joined_at) for row in rows]


@contextmanager
def administering(team: Team, admin: TeamMember) -> Iterator[Connection]:
    """Take the accounts' lock for somebody who is still an administrator once they have it.

    A request that waited behind its sender's removal could otherwise make them a way back in.
    """
    admin.require("administer")
    with team.database.writing(ACCOUNTS) as db:
        if not (as_now := current(db, admin.organisation.id, admin.person.id)):
            raise not_a_member(named=True)
        as_now.require("administer")
        yield db


def set_role(team: Team, admin: TeamMember, person_id: str, role: MemberRole) -> None:
    with administering(team, admin) as db:
        member = _named(db, admin, person_id)
        admit(db, member.organisation.id, member.person, role)
        # An invite that they have not used yet would give them back a higher role.
        revoke_invites(db, member.organisation.id, email=member.person.email)


def remove(team: Team, admin: TeamMember, person_id: str) -> None:
    """Remove a member, and end their keys and sign-ins. Their plans stay, to be withdrawn."""
    with administering(team, admin) as db:
        member = _named(db, admin, person_id)
        _step_down(db, member)
        theirs = {"organisation_id": member.organisation.id, "person_id": person_id}
        db.execute(members.update().filter_by(**theirs).values(removed_at=time.time()))
        db.execute(api_keys.delete().filter_by(**theirs))
        elsewhere = matching(db, members.c.person_id == person_id)
        sessions.shut_out(db, member, belongs_elsewhere=bool(elsewhere))
        sent = {"organisation_id": member.organisation.id, "email": member.person.email}
        db.execute(sign_in_links.delete().filter_by(**sent))
        revoke_invites(db, member.organisation.id, email=member.person.email)


def revoke_invites(db: Connection, organisation_id: str, **which: str) -> int:
    ours = invites.update().filter_by(organisation_id=organisation_id, ended=None, **which)
    return db.execute(ours.values(ended="revoked")).rowcount


def admit(db: Connection, organisation_id: str, person: Person, role: MemberRole) -> None:
    """Give the person this role, even if they were removed. Hold the accounts' lock."""
    if role != "admin" and (member := current(db, organisation_id, person.id)):
        _step_down(db, member)
    key = {"organisation_id": organisation_id, "person_id": person.id}
    put(db, members, key | {"role": role, "removed_at": None}, joined_at=time.time())


def set_confirmed(
    db: Connection, organisation_id: str, person: Person, *, is_confirmed: bool
) -> None:
    theirs = members.update().filter_by(organisation_id=organisation_id, person_id=person.id)
    db.execute(theirs.values(is_unconfirmed=not is_confirmed))


def has_belonged(db: Connection, organisation_id: str, person: Person) -> bool:
    """Tell whether the person is a member, or was one and has been removed."""
    ours = select(members.c.role).filter_by(organisation_id=organisation_id, person_id=person.id)
    return bool(db.scalar(ours))


def current(db: Connection, organisation_id: str, person_id: str) -> TeamMember | None:
    named = members.c.organisation_id == organisation_id, members.c.person_id == person_id
    return next(iter(matching(db, *named)), None)


def matching(db: Connection, *where: ColumnElement[bool]) -> list[TeamMember]:
    return list(map(as_member, db.execute(CURRENT.where(*where).order_by(members.c.joined_at))))


def as_member(row: Row[Any], key_id: str | None = None) -> TeamMember:
    organisation = Organisation(row.organisation_id, row.slug, row.name)
    person = Person(row.person_id, row.email)
    return TeamMember(person, organisation, row.role, key_id, bool(row.is_unconfirmed))


def not_a_member(*, named: bool) -> NotAllowed:
    cause = f"You are not a member of {'that' if named else 'any'} organisation"
    remedy = "Ask one of its administrators for an invite"
    return NotAllowed(cause, remedy=remedy, code="not_allowed" if named else "no_organisation")


def _named(db: Connection, admin: TeamMember, person_id: str) -> TeamMember:
    if member := current(db, admin.organisation.id, person_id):
        return member
    raise NoSuchThing("This organisation has no such member", remedy="Check the list of members")


def _step_down(db: Connection, member: TeamMember) -> None:
    """End what a member did as an administrator. An invite of theirs would let them back in."""
    ours = members.c.organisation_id == member.organisation.id
    if member.role == "admin" and len(matching(db, ours, members.c.role == "admin")) == 1:
        raise UsageError(
            f"{member.person.email} is the only administrator",
            remedy="Make another member an administrator first",
            code="conflict",
        )
    revoke_invites(db, member.organisation.id, created_by=member.person.id)
