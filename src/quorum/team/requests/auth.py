"""Works out who is calling, from a key or a cookie. Routes take these as FastAPI dependencies."""

from typing import Annotated, Any

from fastapi import Depends, Query, Request, Response
from fastapi.security import HTTPBearer

from quorum.team.accounts import keys, members, sessions
from quorum.team.accounts.model import Right, TeamMember, Visitor
from quorum.team.context import Team
from quorum.team.errors import NotAllowed, NotSignedIn

_BEARER = HTTPBearer(scheme_name="key", description="A personal key, cqk_...", auto_error=False)


async def team_of(request: Request) -> Team:
    team: Team = request.state.team
    return team


TheTeam = Annotated[Team, Depends(team_of)]


def set_cookie(team: Team, response: Response, name: str, value: str, seconds: int) -> None:
    """Set a cookie that no script can read. With no seconds, it is deleted."""
    secure = team.url.startswith("https:")
    response.set_cookie(cookie_name(team, name), value, seconds, secure=secure, httponly=True)


def cookie(team: Team, request: Request, name: str) -> str | None:
    return request.cookies.get(cookie_name(team, name))


def key_holder(team: Team, request: Request) -> TeamMember:
    """Return the owner of the request's key. A cookie does not count."""
    if not (key := _key(request)):
        raise NotSignedIn(
            "The request has no key",
            remedy=f"Make one at {team.url}/settings, and send `Authorization: Bearer KEY`",
        )
    try:
        holder = keys.recognise(team, key)
    except NotSignedIn:
        team.strangers.note(key, is_valid=False)
        raise
    team.strangers.note(key, is_valid=True)
    return holder


def claimed_proof(team: Team, request: Request) -> str | None:
    """Return the key or the cookie that the request would be recognised by."""
    return _key(request) if has_key(request) else cookie(team, request, "session")


def visitor_if_any(team: TheTeam, request: Request) -> Visitor | None:
    if has_key(request) or not (token := cookie(team, request, "session")):
        return None
    visitor = sessions.recognise(team, token)
    team.strangers.note(token, is_valid=bool(visitor))
    return visitor


def signed_in_visitor(team: TheTeam, request: Request) -> Visitor:
    if has_key(request):
        key_holder(team, request).require("keep_keys")
    if visitor := visitor_if_any(team, request):
        return visitor
    raise NotSignedIn("You are not signed in", remedy=f"Sign in at {team.url}/sign-in")


def calling_member(
    team: TheTeam,
    request: Request,
    _: Annotated[object, Depends(_BEARER)] = None,
    org: Annotated[str | None, Query(description="For a person in several organisations.")] = None,
) -> TeamMember:
    """Call this again in a long stream, to notice that the caller has lost their place."""
    if not has_key(request):
        return members.membership(team, signed_in_visitor(team, request), org)
    member = key_holder(team, request)
    keys.count_request(team, member)
    if org and org != member.organisation.slug:
        raise members.not_a_member(named=True)
    return member


def _needing(right: Right) -> Any:
    async def check(member: Annotated[TeamMember, Depends(calling_member)]) -> TeamMember:
        member.require(right)
        return member

    return Depends(check)


AnyVisitor = Annotated[Visitor | None, Depends(visitor_if_any)]
SignedIn = Annotated[Visitor, Depends(signed_in_visitor)]
Reader = Annotated[TeamMember, _needing("read")]
KeyKeeper = Annotated[TeamMember, _needing("keep_keys")]
Administrator = Annotated[TeamMember, _needing("administer")]


def require_same_origin(team: Team, request: Request) -> None:
    """Refuse a write that another site's page sends. Every browser sends one of these headers."""
    if has_key(request):
        # Its cookie does not count, and no other site's page can make a browser send a key.
        return
    site, origin = request.headers.get("sec-fetch-site"), request.headers.get("origin")
    ours = (None, team.url, f"{team.url.partition(':')[0]}://{request.headers.get('host')}")
    if site not in (None, "same-origin") or (site is None and origin not in ours):
        cause = "The request came from another site's page"
        raise NotAllowed(cause, remedy=f"Open {team.url} and do it there")


def has_key(request: Request) -> bool:
    # A proxy in front may add Basic credentials of its own to a browser's requests.
    return request.headers.get("authorization", "").lower().startswith("bearer")


def _key(request: Request) -> str:
    scheme, _, key = request.headers.get("authorization", "").partition(" ")
    return key.strip() if scheme.lower() == "bearer" else ""


def cookie_name(team: Team, name: str) -> str:
    # The prefix keeps a sibling subdomain from planting the cookie.
    return f"{'__Host-' if team.url.startswith('https:') else ''}quorum_{name}"
