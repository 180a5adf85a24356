"""The pages that lead in: signing in, first set-up, invites and new organisations."""

from contextlib import suppress
from http import HTTPStatus

from fastapi import APIRouter, Request, Response

from quorum.core.errors import QuorumError
from quorum.team.accounts import invites, links, mail, members, organisations
from quorum.team.api.sign_in import HOME, local_path, sign_in_path
from quorum.team.database.base import DatabaseUnavailable
from quorum.team.requests.auth import AnyVisitor, SignedIn, TheTeam
from quorum.team.web.rendering import Typed, go_to, render, render_for

router = APIRouter(include_in_schema=False)


@router.get("/")
def home() -> Response:
    return go_to(None, HOME)


@router.get("/sign-in")
def sign_in_page(request: Request, next: str = HOME, sent: str = "") -> Response:
    next, mailed = local_path(next), {"sent": sent, "minutes": mail.MINUTES}
    return render(request, "sign_in", None, next=next, again=sign_in_path(next), **mailed)


@router.get("/left")
def left_page(request: Request) -> Response:
    return render(request, "left")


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
    return render(request, "invite", invitation=invites.look(team, token, visitor))


@router.get("/organisations")
def organisations_page(team: TheTeam, request: Request, visitor: SignedIn) -> Response:
    with team.database.reading() as db:
        is_invited = visitor.has_proved_address and invites.awaits(db, visitor.person.email)
    may_create = organisations.may_create(team, visitor)
    return render(request, "organisations", may_create=may_create, is_invited=is_invited)


@router.post("/organisations")
def create_organisation(team: TheTeam, visitor: SignedIn, name: Typed) -> Response:
    return go_to(None, HOME, org=organisations.create(team, visitor, name).slug)


@router.post("/organisations/current")
def switch_organisation(team: TheTeam, visitor: SignedIn, org: Typed) -> Response:
    return go_to(members.choose(team, visitor, org), HOME)


def error_page(request: Request, error: QuorumError, status: int) -> Response:
    """Show a refusal. A visitor who only has to sign in, or to join, is led there."""
    if request.method == "GET":
        if error.code == "not_signed_in" and request.url.path != "/metrics":
            query = request.url.query
            return go_to(None, "/sign-in", next=request.url.path + (query and f"?{query}"))
        if error.code == "no_organisation":
            return go_to(None, "/organisations")
    values = {"error": error, "status": HTTPStatus(status), "sign_in": _way_in(request, status)}
    page = None
    if error.code != "store_unavailable":
        with suppress(DatabaseUnavailable):
            page = render(request, "error", None, **values)
    page = page or render_for(request, "error", None, None, **values)
    page.status_code = status
    return page


def _way_in(request: Request, status: int) -> str | None:
    """Return the sign-in page where that is the remedy. It keeps where the visitor was going."""
    path = request.url.path
    if status == 401 and path.startswith("/invite/"):
        return sign_in_path(local_path(path))
    if status in (401, 410) or path.startswith("/sign-in"):
        next = getattr(request.state, "next", request.query_params.get("next", HOME))
        return sign_in_path(local_path(next))
    return None
