"""The REST routes for GitHub, Notion, the outbox and tasks."""

from fastapi import APIRouter
from pydantic import Field

from quorum.team.api.board_routes import NamedBoard
from quorum.team.api.bodies import ApiBody
from quorum.team.integrations import administration, tasks
from quorum.team.integrations.administration import GitHubWebhook
from quorum.team.integrations.connections import ServiceName
from quorum.team.integrations.overview import IntegrationsOverview, overview
from quorum.team.requests.auth import Administrator, TheTeam

router = APIRouter(prefix="/api", tags=["Integrations"])


class GitHubBody(ApiBody):
    token: str


class RepositoryBody(ApiBody):
    repository: str = Field(description="owner/name, or the remote's URL.")


class NotionBody(ApiBody):
    token: str = Field("", description="Default: the stored one.")
    tasks_database: str = Field("", description="Its link or id. Default: read no tasks.")
    decisions_database: str = Field("", description="Its link or id. Default: mirror nothing.")


@router.get("/board/tasks")
def list_tasks(board: NamedBoard) -> list[tasks.PlannedTask]:
    """List the tasks from Notion, each with its `task_ref` and this board's plans for it."""
    return board.call(tasks.planned)


@router.get("/integrations")
def show_integrations(team: TheTeam, admin: Administrator) -> IntegrationsOverview:
    """Give each service's settings and last error, and what is waiting to be sent."""
    return overview(team, admin)


@router.put("/integrations/github")
async def connect_github(team: TheTeam, admin: Administrator, body: GitHubBody) -> GitHubWebhook:
    """Check and store the organisation's token. The webhook's secret comes only the first time."""
    return await administration.connect_github(team, admin, body.token)


@router.post("/integrations/github/webhook-secret", status_code=201)
def renew_webhook_secret(team: TheTeam, admin: Administrator) -> GitHubWebhook:
    """Make a new secret for the webhook, which is shown only now. The old one stops working."""
    return administration.renew_webhook_secret(team, admin)


@router.post("/integrations/github/repositories", status_code=201)
async def link_repository(
    team: TheTeam, admin: Administrator, body: RepositoryBody
) -> RepositoryBody:
    """Link a repository, so that its board uses the token."""
    name = await administration.link_repository(team, admin, body.repository)
    return RepositoryBody(repository=name)


@router.delete("/integrations/github/repositories", status_code=204)
def unlink_repository(team: TheTeam, admin: Administrator, repository: str) -> None:
    """Unlink a repository, and discard what was waiting to be posted there."""
    administration.unlink_repository(team, admin, repository)


@router.put("/integrations/notion", status_code=204)
async def connect_notion(team: TheTeam, admin: Administrator, body: NotionBody) -> None:
    """Check and store the token and the databases. The one for decisions gets our columns."""
    databases = body.tasks_database, body.decisions_database
    await administration.connect_notion(team, admin, body.token, *databases)


@router.post("/integrations/{service}/sync", status_code=204)
async def sync_now(team: TheTeam, admin: Administrator, service: ServiceName) -> None:
    """Poll and retry the outbox at once, and wait up to 20 s for the poll. A rate limit holds."""
    await administration.sync_now(team, admin, service)


@router.delete("/integrations/outbox/{entry_id}", status_code=204)
def discard_entry(team: TheTeam, admin: Administrator, entry_id: str) -> None:
    """Give up on an entry of the outbox."""
    administration.discard(team, admin, entry_id)


@router.delete("/integrations/github", status_code=204)
def disconnect_github(team: TheTeam, admin: Administrator) -> None:
    """Delete the token, the links, and what was waiting to be posted."""
    administration.disconnect(team, admin, "github")


@router.delete("/integrations/notion", status_code=204)
def disconnect_notion(team: TheTeam, admin: Administrator) -> None:
    """Delete the token, the tasks that were read, and what was waiting to be mirrored."""
    administration.disconnect(team, admin, "notion")
