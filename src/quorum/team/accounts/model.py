"""Defines who is calling, and what each kind of caller may do."""

from dataclasses import dataclass
from typing import Annotated, Literal

from pydantic import PlainSerializer

from quorum.plans.agents.views import moment
from quorum.plans.records import Actor
from quorum.team.errors import NotAllowed

Moment = Annotated[float, PlainSerializer(moment)]
"""This is a time in seconds, which JSON shows in ISO 8601."""
MemberRole = Literal["admin", "member", "viewer"]
Right = Literal["read", "write", "keep_keys", "rule", "administer"]

_ROLES: dict[Right, tuple[MemberRole, ...]] = {
    "read": ("admin", "member", "viewer"),
    "write": ("admin", "member"),
    "keep_keys": ("admin", "member", "viewer"),
    "rule": ("admin", "member"),
    "administer": ("admin",),
}
_OF_A_KEY: tuple[Right, ...] = ("read", "write")


@dataclass(frozen=True)
class Person:
    id: str
    email: str
    """This never changes, and a board knows the person by it."""


@dataclass(frozen=True)
class Organisation:
    id: str
    slug: str
    name: str


@dataclass(frozen=True)
class Visitor:
    """A person who is signed in with a browser, and may belong to no organisation yet."""

    person: Person
    session: str
    """This is the digest of the cookie."""
    organisation_id: str | None
    """Requests that name no organisation go to this one."""
    invited_to: list[str] | None
    """An invite proves no address, so a sign-in by invites reaches only these organisations."""

    @property
    def has_proved_address(self) -> bool:
        return self.invited_to is None

    def reaches(self, organisation_id: str) -> bool:
        return self.invited_to is None or organisation_id in self.invited_to


@dataclass(frozen=True)
class TeamMember:
    """A person who acts in one organisation, with a browser or through a key."""

    person: Person
    organisation: Organisation
    role: MemberRole
    key_id: str | None = None
    is_unconfirmed: bool = False
    """An invite's holder joined as this address, and may not have been its owner."""

    @property
    def actor(self) -> Actor:
        return Actor(owner=self.person.email, is_admin=self.may("administer"))

    def may(self, right: Right) -> bool:
        return self.role in _ROLES[right] and (not self.key_id or right in _OF_A_KEY)

    def require(self, right: Right) -> None:
        if self.key_id and right not in _OF_A_KEY:
            raise NotAllowed(
                "A key can use the tools and read. It can never rule, administer or make keys",
                remedy="A person can do this on the team's pages, in a browser",
            )
        if not self.may(right):
            cause = (
                "A viewer can only read" if self.role == "viewer" else "This is for administrators"
            )
            raise NotAllowed(cause, remedy=f"Ask an administrator of {self.organisation.name}")
