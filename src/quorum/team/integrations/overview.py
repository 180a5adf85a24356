"""Says how an organisation's integrations stand. It holds no secret."""

import time
from dataclasses import dataclass
from typing import Any

from sqlalchemy import Connection, func, select

from quorum.team.accounts.model import Moment, TeamMember
from quorum.team.context import Team
from quorum.team.database.tables import boards, outbox, tasks
from quorum.team.integrations.connections import Integration, ServiceName
from quorum.team.integrations.github.access import LINKS
from quorum.team.integrations.github.webhook import webhook_url

MOST_LISTED = 100


@dataclass(frozen=True)
class _Health:
    account: str
    failing: bool
    """This is true while the token rests, or the service fails the poll or a waiting entry."""
    last_error: str | None
    last_error_at: Moment | None
    paused_until: Moment | None
    polled_at: Moment | None
    waiting: int


@dataclass(frozen=True)
class GitHubOverview(_Health):
    repositories: list[str]
    webhook_url: str
    webhook_at: Moment | None
    """This is when a rightly signed delivery last came."""


@dataclass(frozen=True)
class NotionDatabase:
    id: str
    title: str


@dataclass(frozen=True)
class NotionOverview(_Health):
    tasks_database: NotionDatabase | None
    decisions_database: NotionDatabase | None
    tasks: int


@dataclass(frozen=True)
class WaitingEntry:
    id: str
    service: ServiceName
    repository: str
    summary: str
    created_at: Moment
    attempts: int
    due_at: Moment
    error: str | None


@dataclass(frozen=True)
class IntegrationsOverview:
    github: GitHubOverview | None
    notion: NotionOverview | None
    outbox: list[WaitingEntry]
    """These are the oldest hundred."""


def overview(team: Team, admin: TeamMember) -> IntegrationsOverview:
    admin.require("administer")
    organisation = admin.organisation.id
    columns = (outbox.c.get(name, boards.c.repository) for name in WaitingEntry.__annotations__)
    entries = select(*columns).join_from(outbox, boards)
    entries = entries.where(outbox.c.organisation_id == organisation).order_by(outbox.c.created_at)
    with team.database.reading() as db:
        return IntegrationsOverview(
            _github(db, Integration(team, organisation, "github")),
            _notion(db, Integration(team, organisation, "notion")),
            [WaitingEntry(*row) for row in db.execute(entries.limit(MOST_LISTED))],
        )


def _github(db: Connection, ours: Integration) -> GitHubOverview | None:
    if not (row := ours.row(db)):
        return None
    links = db.execute(LINKS.where(boards.c.organisation_id == ours.organisation_id))
    return GitHubOverview(
        **_health(db, ours, row),
        repositories=sorted(link.repository for link in links),
        webhook_url=webhook_url(ours),
        webhook_at=row.webhook_at,
    )


def _notion(db: Connection, ours: Integration) -> NotionOverview | None:
    if not (row := ours.row(db)):
        return None
    count = select(func.count()).where(tasks.c.organisation_id == ours.organisation_id)
    decisions = row.decisions_source and NotionDatabase(row.decisions_source, row.decisions_title)
    return NotionOverview(
        **_health(db, ours, row),
        tasks_database=row.tasks_source and NotionDatabase(row.tasks_source, row.tasks_title),
        decisions_database=decisions,
        tasks=db.execute(count).scalar_one(),
    )


def _health(db: Connection, ours: Integration, row: Any) -> dict[str, Any]:
    errors = func.count(outbox.c.error).filter(outbox.c.is_plans_error.is_not(True))
    counts, is_paused = (
        select(func.count(), errors).select_from(outbox),
        row.paused_until > time.time(),
    )
    waiting, failed = db.execute(counts.filter_by(**ours.key)).one()
    return {
        "account": row.account,
        "failing": bool(row.poll_failed or failed or is_paused),
        "last_error": row.last_error,
        "last_error_at": row.last_error_at,
        "paused_until": row.paused_until if is_paused else None,
        "polled_at": row.polled_at,
        "waiting": waiting,
    }
