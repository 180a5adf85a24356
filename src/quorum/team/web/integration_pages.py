"""The administrators' page for GitHub, Notion and the outbox."""

from fastapi import APIRouter, Request, Response

from quorum.core.system.threads import run_quick
from quorum.team.accounts.model import TeamMember
from quorum.team.context import Team
from quorum.team.integrations import administration
from quorum.team.integrations.administration import GitHubWebhook
from quorum.team.integrations.connections import ServiceName
from quorum.team.integrations.notion.task_sync import MOST_TASKS
from quorum.team.integrations.overview import overview
from quorum.team.requests.auth import Administrator, TheTeam
from quorum.team.web.rendering import Typed, go_to, render

_PAGE = "/integrations"

router = APIRouter(prefix=_PAGE, include_in_schema=False)


@router.get("")
def integrations_page(team: TheTeam, request: Request, admin: Administrator) -> Response:
    return _page(team, request, admin)


@router.post("")
async def save_github_secret(
    team: TheTeam, request: Request, admin: Administrator, token: Typed = "", renew: Typed = ""
) -> Response:
    """The reply is the page itself, so that the webhook's secret is never in an address."""
    if renew:
        made = await run_quick(administration.renew_webhook_secret, team, admin)
    else:
        made = await administration.connect_github(team, admin, token)
    return await run_quick(_page, team, request, admin, made)


@router.post("/github/repositories")
async def link_repository(team: TheTeam, admin: Administrator, repository: Typed) -> Response:
    await administration.link_repository(team, admin, repository)
    return go_to(admin, _PAGE, "github")


@router.post("/github/repositories/removal")
def unlink_repository(team: TheTeam, admin: Administrator, repository: str) -> Response:
    administration.unlink_repository(team, admin, repository)
    return go_to(admin, _PAGE, "github")


@router.post("/notion")
async def connect_notion(
    team: TheTeam, admin: Administrator, token: Typed = "", tasks: Typed = "", decisions: Typed = ""
) -> Response:
    await administration.connect_notion(team, admin, token, tasks, decisions)
    return go_to(admin, _PAGE, "notion")


@router.post("/{service}/sync")
async def sync_now(team: TheTeam, admin: Administrator, service: ServiceName) -> Response:
    await administration.sync_now(team, admin, service)
    return go_to(admin, _PAGE, service)


@router.post("/{service}/removal")
def disconnect(team: TheTeam, admin: Administrator, service: ServiceName) -> Response:
    administration.disconnect(team, admin, service)
    return go_to(admin, _PAGE, service)


@router.post("/outbox/{entry_id}/removal")
def discard_entry(team: TheTeam, admin: Administrator, entry_id: str) -> Response:
    administration.discard(team, admin, entry_id)
    return go_to(admin, _PAGE, "outbox")


def _page(
    team: Team, request: Request, admin: TeamMember, made: GitHubWebhook | None = None
) -> Response:
    values = vars(overview(team, admin)) | {"most_tasks": MOST_TASKS}
    values["secret"] = administration.unused_webhook_secret(team, admin)
    return render(request, "integrations", admin, is_new=made and made.webhook_secret, **values)
