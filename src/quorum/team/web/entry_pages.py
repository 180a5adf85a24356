"""The pages that lead in: signing in, first set-up, invites and new organisations."""

from http import HTTPStatus
from typing import Annotated

from fastapi import APIRouter, Form, Request, Response

from quorum.core.errors import QuorumError
from quorum.team.accounts import invites, links, mail, members, organisations, sessions
from quorum.team.api.sign_in import HOME, local_path
from quorum.team.requests.auth import AnyVisitor, SignedIn, TheTeam
from quorum.team.web.rendering import go_to, render, render_for

router = APIRouter(include_in_schema=False)


@router.get("/")
def home() -> Response:
    return go_to(None, HOME)


@router.get("/sign-in")
def sign_in_page(request: Request, next: str = HOME, sent: str = "") -> Response:
    return render(request, "sign_in", next=local_path(next), sent=sent, minutes=mail.MINUTES)


@router.get("/sign-in/{token}")
def link_page(team: TheTeam, request: Request, token: str) -> Response:
    """Mail scanners open links, so this only shows the button that spends it."""
    return render(request, "link", email=links.addressee(team, token))


@router.get("/setup/{token}")
def setup_page(team: TheTeam, request: Request, token: str) -> Response:
    links.check_setup(team, token)
    return render(request, "setup")


@router.get("/invite/{token}")
def invite_page(team: TheTeam, request: Request, visitor: AnyVisitor, token: str) -> Response:
    invitation = invites.look(team, token)
    proved = visitor.person.email if visitor and not visitor.confined_to else None
    return render(request, "invite", invitation=invitation, email=invitation.email or proved)


@router.get("/organisations")
def organisations_page(team: TheTeam, request: Request, visitor: SignedIn) -> Response:
    return render(request, "organisations", may_create=organisations.may_create(team, visitor))


@router.post("/organisations")
def create_organisation(team: TheTeam, visitor: SignedIn, name: Annotated[str, Form()]) -> Response:
    return go_to(None, HOME, org=organisations.create(team, visitor, name).slug)


@router.post("/organisations/current")
def switch_organisation(team: TheTeam, visitor: SignedIn, org: Annotated[str, Form()]) -> Response:
    member = members.membership(team, visitor, org)
    sessions.make_default(team, visitor, member)
    return go_to(member, HOME)


def error_page(request: Request, error: QuorumError, status: int) -> Response:
    """Show a refusal. A visitor who only has to sign in, or to join, is led there."""
    if request.method == "GET":
        if error.code == "not_signed_in" and request.url.path != "/metrics":
            query = request.url.query
            return go_to(None, "/sign-in", next=request.url.path + (query and f"?{query}"))
        if error.code == "no_organisation":
            return go_to(None, "/organisations")
    page = render_for(request, "error", None, None, error=error, status=HTTPStatus(status))
    page.status_code = status
    return page
