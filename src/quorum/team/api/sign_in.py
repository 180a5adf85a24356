"""The requests that sign a browser in and out. `web/` has the pages whose forms send them."""

import re
from typing import Annotated
from urllib.parse import parse_qsl, quote, unquote, urlencode, urlsplit

from fastapi import APIRouter, BackgroundTasks, Form, Request, Response
from fastapi.responses import RedirectResponse

from quorum.core.errors import UsageError
from quorum.core.system.threads import run_quick
from quorum.team.accounts import github, invites, links, mail, sessions
from quorum.team.accounts.tokens import digest_of
from quorum.team.context import Team
from quorum.team.requests.auth import AnyVisitor, TheTeam, cookie, set_cookie

HOME = "/board"
_GITHUB_SECONDS = 600

router = APIRouter(include_in_schema=False)


@router.post("/sign-in")
async def ask_for_link(
    team: TheTeam,
    request: Request,
    later: BackgroundTasks,
    email: Annotated[str, Form()],
    next: Annotated[str, Form()] = HOME,
) -> Response:
    """The reply is the same, and as quick, whether or not the address is known here."""
    request.state.next = next = local_path(next)
    ip_address = request.client.host if request.client else ""
    address = await run_quick(mail.accept_request, team, email, ip_address)
    later.add_task(mail.send_link, team, await mail.connect(team, address), address, next)
    return RedirectResponse(sign_in_path(next, sent="1"), 303)


@router.get("/sign-in/github")
async def go_to_github(team: TheTeam, next: str = HOME) -> Response:
    url, state, verifier = await github.begin(team)
    response = RedirectResponse(url, 303)
    attempt = ".".join([state, verifier, quote(local_path(next), safe="")])
    set_cookie(team, response, "github", attempt, _GITHUB_SECONDS)
    return response


@router.get(github.CALLBACK)
async def return_from_github(
    team: TheTeam, request: Request, visitor: AnyVisitor, code: str = "", state: str = ""
) -> Response:
    attempt = re.fullmatch(r"(\w+)\.(\w+)\.(.*)", cookie(team, request, "github") or "")
    request.state.next = next = local_path(unquote(attempt[3])) if attempt else HOME
    if not (code and attempt and digest_of(attempt[1]) == digest_of(state)):
        cause = "The sign-in with GitHub was declined, took too long, or began in another browser"
        raise UsageError(cause, remedy="Start again from the sign-in page")
    account = await github.identify(team, code, attempt[2])
    org = dict(parse_qsl(urlsplit(next).query)).get("org")
    response = _signed_in(team, await run_quick(github.sign_in, team, account, visitor, org), next)
    set_cookie(team, response, "github", "", 0)
    return response


@router.post("/sign-in/{token}")
def spend_link(team: TheTeam, token: str, visitor: AnyVisitor, next: str = HOME) -> Response:
    return _signed_in(team, links.sign_in(team, token, visitor), next)


@router.post("/setup/{token}")
def set_up(
    team: TheTeam,
    token: str,
    visitor: AnyVisitor,
    email: Annotated[str, Form()],
    organisation: Annotated[str, Form()],
) -> Response:
    return _signed_in(team, links.set_up(team, token, email, organisation, visitor))


@router.post("/invite/{token}")
def accept_invite(team: TheTeam, token: str, visitor: AnyVisitor) -> Response:
    return _signed_in(team, invites.accept(team, token, visitor))


@router.post("/sign-out")
def sign_out(team: TheTeam, visitor: AnyVisitor) -> Response:
    if visitor:
        sessions.end(team, visitor)
    response = RedirectResponse("/sign-in", 303)
    set_cookie(team, response, "session", "", 0)
    return response


def local_path(typed: str) -> str:
    """Return where to go after signing in, which must be a page of this server."""
    return typed if re.fullmatch(r"/(?![/\\])[!-~]{0,1000}", typed) else HOME


def sign_in_path(next: str, **query: str) -> str:
    """Return the address of the sign-in page that leads on to `next`."""
    query |= {} if next == HOME else {"next": next}
    return f"/sign-in?{urlencode(query, safe='/')}" if query else "/sign-in"


def _signed_in(team: Team, session: str, next: str = HOME) -> Response:
    response = RedirectResponse(local_path(next), 303)
    set_cookie(team, response, "session", session, sessions.SECONDS)
    return response
