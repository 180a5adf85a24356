"""The routes for the caller, their keys, and an organisation's members, invites and domains."""

from typing import Literal

from fastapi import APIRouter
from pydantic import BaseModel, Field

from quorum.team.accounts import domains, invites, keys, members, organisations
from quorum.team.accounts.model import MemberRole, TeamMember
from quorum.team.api.bodies import ApiBody
from quorum.team.requests.auth import Administrator, KeyKeeper, Reader, SignedIn, TheTeam

router = APIRouter(prefix="/api")


class Membership(BaseModel):
    email: str
    org: str = Field(description="The organisation's name in addresses, as in `?org=`.")
    organisation: str
    role: MemberRole = Field(description="An administrator's key is only a member's.")


class KeyBody(ApiBody):
    name: str = "Key"
    expires_in_days: int | None = Field(None, ge=1, le=keys.MOST_DAYS)


class OrganisationBody(ApiBody):
    name: str


class RoleBody(ApiBody):
    role: MemberRole


class InviteBody(ApiBody):
    email: str | None = Field(None, description="Without one, whoever has the link must sign in.")
    role: MemberRole = "member"


class DomainBody(ApiBody):
    name: str
    role: Literal["member", "viewer"] = "member"


@router.get("/me", tags=["You"])
def who_am_i(member: Reader) -> Membership:
    """Say whose key or sign-in this is."""
    return _shown(member)


@router.get("/me/api-keys", tags=["You"])
def list_keys(team: TheTeam, member: KeyKeeper) -> list[keys.ListedKey]:
    """List your keys in this organisation. This needs a sign-in, and no key can do it."""
    return keys.list_keys(team, member)


@router.post("/me/api-keys", status_code=201, tags=["You"])
def make_key(team: TheTeam, member: KeyKeeper, body: KeyBody | None = None) -> keys.NewKey:
    """Make a key, which is shown only now. This needs a sign-in, and no key can do it."""
    body = body or KeyBody()
    return keys.create(team, member, body.name, body.expires_in_days)


@router.delete("/me/api-keys/{key_id}", status_code=204, tags=["You"])
def revoke_key(team: TheTeam, member: KeyKeeper, key_id: str) -> None:
    """Revoke one of your keys."""
    keys.revoke(team, member, key_id)


@router.get("/organisations", tags=["You"])
def list_organisations(team: TheTeam, visitor: SignedIn) -> list[Membership]:
    """List the organisations that your sign-in reaches."""
    return list(map(_shown, members.memberships(team, visitor)))


@router.post("/organisations", status_code=201, tags=["You"])
def create_organisation(team: TheTeam, visitor: SignedIn, body: OrganisationBody) -> Membership:
    """Create an organisation that you administer, where the operator allows that."""
    created = organisations.create(team, visitor, body.name)
    return _shown(TeamMember(visitor.person, created, "admin"))


@router.get("/members", tags=["Members"])
def list_members(team: TheTeam, member: Reader) -> list[members.ListedMember]:
    """List the organisation's members."""
    return members.list_members(team, member)


@router.patch("/members/{member_id}", status_code=204, tags=["Members"])
def set_role(team: TheTeam, admin: Administrator, member_id: str, body: RoleBody) -> None:
    """Change a member's role. The only administrator keeps theirs."""
    members.set_role(team, admin, member_id, body.role)


@router.delete("/members/{member_id}", status_code=204, tags=["Members"])
def remove_member(team: TheTeam, admin: Administrator, member_id: str) -> None:
    """Remove a member, and end their keys and sign-ins."""
    members.remove(team, admin, member_id)


@router.get("/invites", tags=["Members"])
def list_invites(team: TheTeam, admin: Administrator) -> list[invites.ListedInvite]:
    """List the invites that can still be used."""
    return invites.list_invites(team, admin)


@router.post("/invites", status_code=201, tags=["Members"])
def invite(team: TheTeam, admin: Administrator, body: InviteBody) -> invites.NewInvite:
    """Make a link that admits one person within a week. It is shown only now."""
    return invites.create(team, admin, body.role, body.email)


@router.delete("/invites/{invite_id}", status_code=204, tags=["Members"])
def revoke_invite(team: TheTeam, admin: Administrator, invite_id: str) -> None:
    """Revoke an invite."""
    invites.revoke(team, admin, invite_id)


@router.get("/domains", tags=["Members"])
def list_domains(team: TheTeam, admin: Administrator) -> list[domains.ListedDomain]:
    """List the email domains whose people may join."""
    return domains.list_domains(team, admin)


@router.post("/domains", status_code=201, tags=["Members"])
def add_domain(team: TheTeam, admin: Administrator, body: DomainBody) -> domains.ListedDomain:
    """Claim an email domain, and get the TXT record that proves it."""
    return domains.add(team, admin, body.name, body.role)


@router.post("/domains/{name}/proof", tags=["Members"])
def prove_domain(team: TheTeam, admin: Administrator, name: str) -> domains.ListedDomain:
    """Look for the domain's TXT record. Once it is found, the domain's people can join."""
    return domains.prove(team, admin, name)


@router.delete("/domains/{name}", status_code=204, tags=["Members"])
def remove_domain(team: TheTeam, admin: Administrator, name: str) -> None:
    """Admit nobody else by this domain. Those who have joined stay."""
    domains.remove(team, admin, name)


def _shown(member: TeamMember) -> Membership:
    return Membership(
        email=member.person.email,
        org=member.organisation.slug,
        organisation=member.organisation.name,
        role="member" if member.key_id and member.role == "admin" else member.role,
    )
