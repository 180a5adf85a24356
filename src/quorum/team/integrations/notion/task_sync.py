"""Reads a Notion database into the organisation's tasks. It never writes to that database."""

import time
from collections import Counter
from typing import Any

from pydantic import BaseModel, ValidationError
from sqlalchemy import Connection, select

from quorum.core.masking import safe_line
from quorum.core.system.threads import run_quick
from quorum.team.database.base import put
from quorum.team.database.tables import former_task_names, tasks
from quorum.team.integrations.connections import Integration
from quorum.team.integrations.notion.client import (
    DataSource,
    NotionPage,
    NotionText,
    notion_client,
    plain,
    unreadable,
)
from quorum.team.integrations.tasks import SyncedTask, lookup_key

MOST_TASKS = 2000
# Without some patience, a database of many pages would never be read to its end.
_PATIENCE_SECONDS = 10
_LATEST_FIRST = [{"timestamp": "last_edited_time", "direction": "descending"}]
_DONE = {"done", "complete", "completed", "closed", "cancelled", "canceled", "archived"}


class _Named(BaseModel):
    id: str = ""
    name: str | None = None


class _UniqueId(BaseModel):
    prefix: str | None = None
    number: int | None = None


class _Cells(BaseModel):
    """Holds a task's cells by their type, since every team names its columns differently."""

    title: list[NotionText] = []
    unique_id: _UniqueId = _UniqueId()
    status: _Named | None = None
    select: _Named | None = None
    checkbox: bool = False
    people: list[_Named] = []


async def poll(integration: Integration) -> None:
    row = await run_quick(integration.load)
    if not row:
        return
    settings, token = integration.team.settings, await run_quick(integration.secret)
    async with notion_client(settings, token, patience=_PATIENCE_SECONDS) as notion:
        if row.tasks_source:
            source = await notion.source(row.tasks_source)
            pages = await notion.query(source, _columns(source), MOST_TASKS, sorts=_LATEST_FIRST)
            await run_quick(lambda: _store(integration, source, [_task(source, p) for p in pages]))
        if row.decisions_source:
            # The status rests on the poll, so each database is looked at.
            await notion.source(row.decisions_source)


def forget(db: Connection, integration: Integration) -> None:
    for table in (tasks, former_task_names):
        db.execute(table.delete().filter_by(organisation_id=integration.organisation_id))


def _columns(source: DataSource) -> list[str]:
    """Choose at most one column of each type that `_Cells` has."""

    def choose(kind: str, *names: str) -> list[str]:
        return [name for name in source.columns(kind) if name.strip(" ?").casefold() in names][:1]

    return [
        *source.columns("title"),
        *source.columns("unique_id")[:1],
        *(choose("status", "status") or source.columns("status")[:1] or choose("select", "status")),
        *choose("checkbox", *_DONE),
        *(choose("people", "assignee", "assignees", "owner") or source.columns("people")[:1]),
    ]


def _task(source: DataSource, page: NotionPage) -> SyncedTask:
    try:
        cells = _Cells.model_validate({c["type"]: c[c["type"]] for c in page.properties.values()})
    except (KeyError, TypeError, ValidationError):
        raise unreadable() from None
    status = cells.status or cells.select or _Named()
    # A status column always has three groups, of which the last is Complete.
    groups = (column.status.groups for column in source.properties.values())
    is_complete = any(status.id in group.option_ids for each in groups for group in each[-1:])
    number, prefix = cells.unique_id.number, cells.unique_id.prefix
    return SyncedTask(
        id=page.id,
        task_ref=safe_line(f"{prefix}-{number}" if prefix else str(number)) if number else page.id,
        title=plain(cells.title),
        status=safe_line(status.name or "", 100),
        is_done=is_complete or cells.checkbox or (status.name or "").casefold() in _DONE,
        assignees=safe_line(", ".join(each.name for each in cells.people if each.name), 250),
        url=f"https://www.notion.so/{page.id}",
    )


def _store(integration: Integration, source: DataSource, found: list[SyncedTask]) -> None:
    ours = {"organisation_id": integration.organisation_id}
    rows = []
    # A task that is edited while the pages are read can come twice.
    for position, task in enumerate({task.id: task for task in found}.values()):
        keys = {"ref_key": lookup_key(task.task_ref), "title_key": lookup_key(task.title)}
        rows.append(vars(task) | ours | keys | {"position": position})
    with integration.team.database.writing(integration.lock) as db:
        # An administrator may have chosen another database meanwhile.
        if not (now := integration.row(db)) or now.tasks_source != source.id:
            return
        stored = db.execute(select(tasks).filter_by(**ours).order_by(tasks.c.position)).mappings()
        if rows != (before := list(map(dict, stored))):
            db.execute(tasks.delete().filter_by(**ours))
            if rows:
                db.execute(tasks.insert(), rows)
            _keep_former_names(db, ours, before, rows)


def _keep_former_names(
    db: Connection, ours: dict[str, str], before: list[dict[str, Any]], now: list[dict[str, Any]]
) -> None:
    """Plans name a task by its title or ID, and must stay with it when that changes."""

    def names(rows: list[dict[str, Any]]) -> set[tuple[str, str]]:
        return {(row[column], row["id"]) for row in rows for column in ("ref_key", "title_key")}

    bearers, until = Counter(key for key, _ in names(before)), time.time()
    for key, task_id in names(before) - names(now):
        if key and bearers[key] == 1:
            put(db, former_task_names, ours | {"key": key, "task_id": task_id, "until": until})
    gone = former_task_names.c.task_id.not_in(select(tasks.c.id).filter_by(**ours))
    db.execute(former_task_names.delete().filter_by(**ours).where(gone))
