"""Renders a page inside the frame that all pages share, and sends a browser on after a form."""

from functools import partial
from pathlib import Path
from typing import Annotated
from urllib.parse import urlencode

from fastapi import Form, Request
from fastapi.responses import HTMLResponse, RedirectResponse
from markupsafe import Markup

from quorum.core.text import counted
from quorum.plans.agents.views import moment, standing
from quorum.plans.rules.handoff import parts_of
from quorum.report import pages
from quorum.team.accounts import mail, members
from quorum.team.accounts.model import Right, TeamMember, Visitor
from quorum.team.accounts.tokens import new_token
from quorum.team.context import Team
from quorum.team.requests.auth import visitor_if_any
from quorum.team.web import assets, quotes, times

Typed = Annotated[str, Form()]

NAVIGATION: list[tuple[str, str, Right]] = [
    ("Board", "/board", "read"),
    ("Members", "/members", "read"),
    ("Integrations", "/integrations", "administer"),
    ("Keys", "/settings", "keep_keys"),
    ("API", "/docs", "read"),
]

_TEMPLATES = pages.environment(Path(__file__).with_name("templates"))
_TEMPLATES.globals |= {"asset": assets.address_of, "counted": counted, "navigation": NAVIGATION}
_TEMPLATES.globals["new_token"] = new_token
_TEMPLATES.filters |= {"marked": quotes.marked, "standing": standing, "handoff_parts": parts_of}
_TEMPLATES.filters |= {"moment": moment, "relative": times.relative, "duration": times.duration}
_TEMPLATES.tests["past"] = times.is_past


def render(
    request: Request, template: str, member: TeamMember | None = None, **values: object
) -> HTMLResponse:
    """Render `templates/TEMPLATE.html.j2`. Its `link(path)` stays in the member's organisation."""
    team: Team = request.state.team
    visitor = visitor_if_any(team, request)
    places = members.memberships(team, visitor) if visitor else []
    if visitor and not member:
        member = members.default_among(places, visitor)
    if member and member.may("administer"):
        values["mail_failure"] = mail.last_failure(team)
    return render_for(request, template, visitor, member, places=places, **values)


def render_for(
    request: Request,
    template: str,
    visitor: Visitor | None,
    member: TeamMember | None,
    **values: object,
) -> HTMLResponse:
    """Render without the database, which may be the very thing that has failed."""
    frame = {"team": request.state.team, "path": request.url.path, "visitor": visitor}
    frame |= {"member": member, "link": partial(link, member), "mail_failure": None}
    return HTMLResponse(_TEMPLATES.get_template(f"{template}.html.j2").render(frame | values))


def render_part(template: str, **values: object) -> Markup:
    """Render a part of a page, which has no frame and can be shared by its readers."""
    return Markup(_TEMPLATES.get_template(f"{template}.html.j2").render(values))


def link(member: TeamMember | None, path: str, /, **query: object) -> str:
    """Return a page's address. It names the organisation, since each tab may be in another."""
    given = {"org": member and member.organisation.slug} | query
    encoded = urlencode({name: value for name, value in given.items() if value}, safe="/")
    return f"{path}?{encoded}" if encoded else path


def go_to(member: TeamMember | None, path: str, anchor: str = "", **query: str) -> RedirectResponse:
    return RedirectResponse(link(member, path, **query) + (anchor and f"#{anchor}"), 303)
