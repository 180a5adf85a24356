"""The pages for a person's keys, and for an organisation's members, invites and domains."""

from typing import Annotated

from fastapi import APIRouter, Form, Request, Response

from quorum.team.accounts import domains, invites, keys, members
from quorum.team.accounts.model import MemberRole, TeamMember
from quorum.team.context import Team
from quorum.team.requests.auth import Administrator, KeyKeeper, Reader, TheTeam
from quorum.team.web.rendering import Typed, go_to, render

ChosenRole = Annotated[MemberRole, Form()]

router = APIRouter(include_in_schema=False)


@router.get("/settings")
def keys_page(team: TheTeam, request: Request, member: KeyKeeper) -> Response:
    return render(request, "keys", member, keys=keys.list_keys(team, member), made=None)


@router.post("/settings")
def make_key(
    team: TheTeam,
    request: Request,
    member: KeyKeeper,
    name: Typed = "Key",
    days: Annotated[int | None, Form()] = None,
) -> Response:
    """The reply is the page itself, so that the key is never in an address or a cookie."""
    made = keys.create(team, member, name, days)
    return render(request, "keys", member, keys=keys.list_keys(team, member), made=made)


@router.post("/settings/keys/{key_id}/revocation")
def revoke_key(team: TheTeam, member: KeyKeeper, key_id: str) -> Response:
    keys.revoke(team, member, key_id)
    return go_to(member, "/settings")


@router.get("/members")
def members_page(team: TheTeam, request: Request, member: Reader) -> Response:
    return _members_page(team, request, member)


@router.post("/members")
def invite(
    team: TheTeam, request: Request, admin: Administrator, role: ChosenRole, email: Typed = ""
) -> Response:
    return _members_page(team, request, admin, invites.create(team, admin, role, email.strip()))


@router.post("/members/{member_id}/role")
def set_role(team: TheTeam, admin: Administrator, member_id: str, role: ChosenRole) -> Response:
    members.set_role(team, admin, member_id, role)
    return go_to(admin, "/members")


@router.post("/members/{member_id}/removal")
def remove_member(team: TheTeam, admin: Administrator, member_id: str) -> Response:
    members.remove(team, admin, member_id)
    return go_to(None, "/left") if member_id == admin.person.id else go_to(admin, "/members")


@router.post("/members/invites/{invite_id}/revocation")
def revoke_invite(team: TheTeam, admin: Administrator, invite_id: str) -> Response:
    invites.revoke(team, admin, invite_id)
    return go_to(admin, "/members", "invites")


@router.post("/members/domains")
def add_domain(team: TheTeam, admin: Administrator, name: Typed, role: ChosenRole) -> Response:
    domains.add(team, admin, name, role)
    return go_to(admin, "/members", "domains")


@router.post("/members/domains/{name}/proof")
def prove_domain(team: TheTeam, admin: Administrator, name: str) -> Response:
    domains.prove(team, admin, name)
    return go_to(admin, "/members", "domains")


@router.post("/members/domains/{name}/removal")
def remove_domain(team: TheTeam, admin: Administrator, name: str) -> Response:
    domains.remove(team, admin, name)
    return go_to(admin, "/members", "domains")


def _members_page(
    team: Team, request: Request, member: TeamMember, made: invites.NewInvite | None = None
) -> Response:
    is_admin = member.may("administer")
    return render(
        request,
        "members",
        member,
        members=members.list_members(team, member),
        invites=invites.list_invites(team, member) if is_admin else [],
        domains=domains.list_domains(team, member) if is_admin else [],
        made=made,
    )
