"""Connects and disconnects the services, and links repositories. It is for administrators."""

import re
import time
from contextlib import suppress
from dataclasses import dataclass

import anyio
from pydantic import BaseModel, TypeAdapter, ValidationError
from sqlalchemy import select

from quorum.core.errors import UsageError
from quorum.core.masking import safe_line
from quorum.core.projects.repository_name import repository_name
from quorum.core.system.threads import run_quick
from quorum.github.pulls import Account, RepositoryName, read_repository
from quorum.team import boards
from quorum.team.accounts.model import TeamMember
from quorum.team.accounts.tokens import new_token
from quorum.team.context import Team
from quorum.team.database import tables
from quorum.team.database.base import put
from quorum.team.errors import NoSuchThing
from quorum.team.integrations import outbox
from quorum.team.integrations.connections import SERVICES, Integration, ServiceName
from quorum.team.integrations.errors import IntegrationError
from quorum.team.integrations.github.access import github_client
from quorum.team.integrations.github.webhook import webhook_url
from quorum.team.integrations.notion import mirror, task_sync
from quorum.team.integrations.notion.client import DataSource, notion_client, plain
from quorum.team.integrations.tasks import notion_id

_PATIENCE_SECONDS = 5
_SYNC_SECONDS = 20
_LOOK_SECONDS = 0.1


@dataclass(frozen=True)
class GitHubWebhook:
    webhook_url: str
    webhook_secret: str | None
    """This is shown only when it is made."""


class _Bot(BaseModel):
    name: str | None = None


async def connect_github(team: Team, admin: TeamMember, token: str) -> GitHubWebhook:
    """Check and store a token. A second token keeps the first's links and webhook."""
    ours = _integration(team, admin, "github")
    token, secret = _checked_token(token), new_token()
    values = await run_quick(ours.encrypted, "token", token)
    async with github_client(team.settings, token) as client:
        values["account"] = safe_line((await client.call("GET", "/user", Account)).login, 100)

    def store() -> bool:
        with team.database.writing(ours.lock) as db:
            is_new = not ours.row(db)
            ours.save(db, **values, **(ours.encrypted("webhook_secret", secret) if is_new else {}))
            outbox.hasten(db, ours)
        return is_new

    return GitHubWebhook(webhook_url(ours), secret if await run_quick(store) else None)


def renew_webhook_secret(team: Team, admin: TeamMember) -> GitHubWebhook:
    ours, secret = _connected(team, admin, "github"), new_token()
    ours.note(**ours.encrypted("webhook_secret", secret), webhook_at=None)
    return GitHubWebhook(webhook_url(ours), secret)


def unused_webhook_secret(team: Team, admin: TeamMember) -> str | None:
    """Return the secret until a delivery shows that the webhook has been given it."""
    ours = _integration(team, admin, "github")
    with suppress(IntegrationError):
        if (row := ours.load()) and not row.webhook_at:
            return ours.secret("webhook_secret")
    return None


async def link_repository(team: Team, admin: TeamMember, typed: str) -> str:
    """Let the token serve this repository's board, and return the board's name."""
    ours = await run_quick(_connected, team, admin, "github")
    try:
        name: str = TypeAdapter(RepositoryName).validate_python(repository_name(typed))
    except ValidationError:
        raise UsageError("That is no GitHub repository", remedy="Give its `owner/name`") from None
    async with github_client(team.settings, await run_quick(ours.secret)) as client:
        found = {"github_id": str((await read_repository(client, name)).id)}

    def store() -> None:
        board = boards.connect(team, admin, name, create=True).record
        with team.database.writing(ours.lock) as db:
            if not ours.row(db):
                raise _not_connected("github")
            put(db, tables.repository_links, found | {"board_id": board.id}, read_until=time.time())
            outbox.hasten(db, ours)

    await run_quick(store)
    return name


def unlink_repository(team: Team, admin: TeamMember, typed: str) -> None:
    """Stop posting to a repository. What was waiting to be posted there is discarded."""
    ours, board = _integration(team, admin, "github"), boards.connect(team, admin, typed).record
    with team.database.writing(ours.lock) as db:
        if not db.execute(tables.repository_links.delete().filter_by(board_id=board.id)).rowcount:
            raise NoSuchThing(f"{board.repository} is not linked", remedy="There is nothing to do")
        db.execute(tables.outbox.delete().filter_by(**ours.key, board_id=board.id))


async def connect_notion(
    team: Team, admin: TeamMember, token: str, tasks: str, decisions: str
) -> None:
    """Check and store a token and its databases. An empty token keeps the stored one."""
    ours = _integration(team, admin, "notion")
    wanted = {"tasks": _database_id(tasks), "decisions": _database_id(decisions)}
    if not any(wanted.values()):
        remedy = "Give the link of one for tasks, of one for decisions, or both"
        raise UsageError("No database is named", remedy=remedy)
    token = _checked_token(token) if token.strip() else await run_quick(ours.secret)
    values: dict[str, object] = {**await run_quick(ours.encrypted, "token", token)}
    sources: dict[str, DataSource | None] = {}
    async with notion_client(team.settings, token, patience=_PATIENCE_SECONDS) as notion:
        values["account"] = safe_line((await notion.call("GET", "/users/me", _Bot)).name or "", 100)
        for use, database in wanted.items():
            source = sources[use] = await notion.source_of(database) if database else None
            values[f"{use}_source"] = source and source.id
            values[f"{use}_title"] = source and (plain(source.title) or "Untitled")
        if values["tasks_source"] == values["decisions_source"]:
            cause = "Tasks and decisions have the same database, so decisions would become tasks"
            raise UsageError(cause, remedy="Make another database for decisions")
        if sources["decisions"]:
            await mirror.prepare(notion, sources["decisions"])

    def store() -> None:
        with team.database.writing(ours.lock) as db:
            if (before := ours.row(db)) and before.tasks_source != values["tasks_source"]:
                task_sync.forget(db, ours)
            if before:
                values["former_sources"] = mirror.former_sources(db, before, sources["decisions"])
            ours.save(db, **values)
            outbox.hasten(db, ours)

    await run_quick(store)


def disconnect(team: Team, admin: TeamMember, service: ServiceName) -> None:
    """Delete the token, what was read with it, and what was waiting to be sent."""
    ours, organisation = _connected(team, admin, service), admin.organisation.id
    our_boards = select(tables.boards.c.id).filter_by(organisation_id=organisation)
    links = tables.repository_links
    with team.database.writing(ours.lock) as db:
        db.execute(tables.connections.delete().filter_by(**ours.key))
        db.execute(tables.outbox.delete().filter_by(**ours.key))
        if service == "github":
            db.execute(links.delete().where(links.c.board_id.in_(our_boards)))
        else:
            task_sync.forget(db, ours)


async def sync_now(team: Team, admin: TeamMember, service: ServiceName) -> None:
    """Poll and send now, and wait a while for the poll's result. A rate limit is still obeyed."""
    ours, asked_at = await run_quick(_connected, team, admin, service), time.time()

    def hasten() -> None:
        with team.database.writing(ours.lock) as db:
            ours.update(db, poll_at=0)
            outbox.hasten(db, ours)

    def is_awaited() -> bool:
        if not (row := ours.load()) or row.paused_until > time.time() or team.stopping.is_set():
            return False
        ended_at = row.last_error_at if row.poll_failed else row.polled_at
        return not row.poll_at or (ended_at or 0) < asked_at

    await run_quick(hasten)
    with anyio.move_on_after(_SYNC_SECONDS):
        # Any process may be the one that polls.
        while await run_quick(is_awaited):  # noqa: ASYNC110
            await anyio.sleep(_LOOK_SECONDS)


def discard(team: Team, admin: TeamMember, entry_id: str) -> None:
    admin.require("administer")
    ours = tables.outbox.delete().filter_by(id=entry_id, organisation_id=admin.organisation.id)
    with team.database.writing(f"outbox of {admin.organisation.id}") as db:
        if not db.execute(ours).rowcount:
            raise NoSuchThing("The outbox has no such entry", remedy="It may have been sent")


def _integration(team: Team, admin: TeamMember, service: ServiceName) -> Integration:
    admin.require("administer")
    return Integration(team, admin.organisation.id, service)


def _connected(team: Team, admin: TeamMember, service: ServiceName) -> Integration:
    if not (ours := _integration(team, admin, service)).load():
        raise _not_connected(service)
    return ours


def _not_connected(service: ServiceName) -> NoSuchThing:
    return NoSuchThing(f"{SERVICES[service]} is not connected", remedy="Give its token first")


def _checked_token(typed: str) -> str:
    token = re.sub(r"(?i)\A(?:bearer|token)\s+", "", typed.strip(" \t\r\n\xa0\ufeff\u200b\"'"))
    if not re.fullmatch(r"[!-~]{8,1000}", token):
        raise UsageError("That is not a token", remedy="Copy it again, with nothing around it")
    return token


def _database_id(typed: str) -> str | None:
    if typed.strip() and not notion_id(typed):
        remedy = "Open it in Notion as a full page, and use Copy link"
        raise UsageError("That is not the link or the id of a Notion database", remedy=remedy)
    return notion_id(typed)
