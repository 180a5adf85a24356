"""Holds what the operator does from the server's shell. No request can reach these."""

from dataclasses import dataclass

from sqlalchemy import Connection

from quorum.core.errors import UsageError
from quorum.core.text import one_line
from quorum.team.accounts import domains, keys, links, members, organisations, people
from quorum.team.accounts.model import MemberRole, Organisation
from quorum.team.accounts.people import ACCOUNTS
from quorum.team.accounts.tokens import DAY
from quorum.team.context import Team


@dataclass(frozen=True)
class AddedMember:
    email: str
    org: str
    role: MemberRole
    sign_in_url: str


def add_member(team: Team, email: str, org: str, role: MemberRole | None = None) -> AddedMember:
    """Create what is missing. Without `role`, a member keeps theirs, and the first administers."""
    with team.database.writing(ACCOUNTS) as db:
        person = people.find_or_add(db, people.checked_email(email))
        existing = organisations.find(db, org)
        organisation = existing or organisations.add(db, org)
        member = members.current(db, organisation.id, person.id)
        role = role or (member.role if member else "member" if existing else "admin")
        members.admit(db, organisation.id, person, role)
        url = links.issue(team, db, person.email, DAY, organisation.id)
    return AddedMember(person.email, organisation.slug, role, url)


def add_key(team: Team, email: str, org: str, name: str, days: int | None = None) -> keys.NewKey:
    with team.database.reading() as db:
        organisation, address = _named(db, org), people.checked_email(email)
        person = people.find(db, address)
        member = members.current(db, organisation.id, person.id) if person else None
    if member is None:
        cause = f"{address} is not a member of {organisation.name}"
        raise UsageError(cause, remedy="Add them first, with `quorum team add-member`")
    return keys.create(team, member, name, days)


def add_domain(team: Team, name: str, org: str, role: MemberRole) -> str:
    """Add a domain that needs no DNS record, since the operator vouches for it."""
    with team.database.writing(ACCOUNTS) as db:
        organisation = _named(db, org)
        name = domains.claim(db, organisation.id, name, role)
        domains.mark_proved(db, organisation.id, name)
    return name


def _named(db: Connection, org: str) -> Organisation:
    if organisation := organisations.find(db, org):
        return organisation
    cause = f"There is no organisation {one_line(org)!r}"
    raise UsageError(cause, remedy="Check the name, or create it with `quorum team add-member`")
