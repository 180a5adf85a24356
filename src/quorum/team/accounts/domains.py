"""Lets everyone with an address at a proved domain join its organisation."""

import time
from dataclasses import dataclass

import dns.exception
import dns.resolver
from sqlalchemy import Connection, select

from quorum.core.errors import UsageError
from quorum.team.accounts import members, people
from quorum.team.accounts.model import MemberRole, Person, TeamMember
from quorum.team.accounts.tokens import new_token
from quorum.team.context import Team
from quorum.team.database.base import put
from quorum.team.database.tables import domains
from quorum.team.errors import NoSuchThing

_DNS_SECONDS = 5
_PROVED = domains.c.proved_at.is_not(None)


@dataclass(frozen=True)
class ListedDomain:
    name: str
    role: MemberRole
    proved: bool
    record_name: str
    record_value: str
    """A TXT record of that name with this value proves the domain."""


def add(team: Team, admin: TeamMember, name: str, role: MemberRole = "member") -> ListedDomain:
    """Claim a domain, or change its role. It admits nobody until it is proved."""
    with members.administering(team, admin) as db:
        claim(db, admin.organisation.id, name, role)
    return _named(team, admin, name)


def list_domains(team: Team, admin: TeamMember) -> list[ListedDomain]:
    admin.require("administer")
    ours = select(domains).filter_by(organisation_id=admin.organisation.id)
    with team.database.reading() as db:
        return [
            ListedDomain(r.name, r.role, bool(r.proved_at), f"_code-quorum.{r.name}", r.challenge)
            for r in db.execute(ours.order_by(domains.c.name))
        ]


def prove(team: Team, admin: TeamMember, name: str) -> ListedDomain:
    """Look the domain's record up in DNS, which can take some seconds."""
    domain = _named(team, admin, name)
    if domain.record_value.encode() not in _texts(team, domain.record_name):
        raise UsageError(
            f"No TXT record of {domain.record_name} has the value {domain.record_value}",
            remedy="Add that record, and try again once DNS shows it",
        )
    with members.administering(team, admin) as db:
        mark_proved(db, admin.organisation.id, domain.name)
    return _named(team, admin, name)


def remove(team: Team, admin: TeamMember, name: str) -> None:
    """Admit nobody else by this domain. Those who have joined stay."""
    ours = {"organisation_id": admin.organisation.id, "name": _named(team, admin, name).name}
    with members.administering(team, admin) as db:
        db.execute(domains.delete().filter_by(**ours))


def claim(db: Connection, organisation_id: str, name: str, role: MemberRole) -> str:
    if role == "admin":
        raise UsageError("A domain cannot make administrators", remedy="Choose member or viewer")
    row = {"organisation_id": organisation_id, "name": _checked(name), "role": role}
    put(db, domains, row, challenge=f"code-quorum={new_token()}")
    return row["name"]


def mark_proved(db: Connection, organisation_id: str, name: str) -> None:
    ours = domains.update().filter_by(organisation_id=organisation_id, name=name)
    db.execute(ours.values(proved_at=time.time()))


def admitting(db: Connection, email: str) -> dict[str, MemberRole]:
    """Return the role that each organisation gives to this address. A subdomain does not match."""
    if any(mark in email for mark in "+%!"):
        # After "+" comes a tag, under which a removed member could come back. Many mail servers
        # read the other two as a route, and pass the mail on to somebody outside the domain.
        return {}
    query = select(domains).where(domains.c.name == email.rpartition("@")[2], _PROVED)
    return {row.organisation_id: row.role for row in db.execute(query)}


def admit_by_address(db: Connection, person: Person) -> None:
    for organisation_id, role in admitting(db, person.email).items():
        if not members.has_belonged(db, organisation_id, person):
            members.admit(db, organisation_id, person, role)


def _checked(name: str) -> str:
    try:
        return people.checked_email(f"a@{name.strip().strip('@.')}").rpartition("@")[2]
    except UsageError:
        raise UsageError("That is not a domain", remedy="Write it as example.com") from None


def _named(team: Team, admin: TeamMember, name: str) -> ListedDomain:
    for domain in list_domains(team, admin):
        if domain.name == _checked(name):
            return domain
    raise NoSuchThing("This organisation has no such domain", remedy="Add it first")


def _texts(team: Team, name: str) -> list[bytes]:
    try:
        resolver = dns.resolver.Resolver(configure=not team.settings.dns_server)
        if team.settings.dns_server:
            host, _, port = team.settings.dns_server.partition(":")
            resolver.port, resolver.nameservers = int(port or 53), [host]
        answer = resolver.resolve(f"{name}.", "TXT", lifetime=_DNS_SECONDS)
    except dns.exception.DNSException:
        return []
    return [b"".join(record.strings) for record in answer]
