"""The requests that sign a browser in and out. `web/` has the pages whose forms send them."""

import re
from typing import Annotated

from fastapi import APIRouter, Form, Response
from fastapi.responses import RedirectResponse

from quorum.team.accounts import invites, links, sessions
from quorum.team.auth import AnyVisitor, TheTeam, set_cookie
from quorum.team.context import Team

HOME = "/board"

router = APIRouter(include_in_schema=False)


@router.post("/sign-in/{token}")
def spend_link(team: TheTeam, token: str, next: str = HOME) -> Response:
    return _signed_in(team, links.sign_in(team, token), next)


@router.post("/setup/{token}")
def set_up(
    team: TheTeam, token: str, email: Annotated[str, Form()], organisation: Annotated[str, Form()]
) -> Response:
    return _signed_in(team, links.set_up(team, token, email, organisation))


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


def _signed_in(team: Team, session: str, next: str = HOME) -> Response:
    response = RedirectResponse(local_path(next), 303)
    set_cookie(team, response, "session", session, sessions.SECONDS)
    return response
