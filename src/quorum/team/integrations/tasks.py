"""Finds the tasks that were read from Notion, and the plans whose `task_ref` names them."""

import re
from collections import defaultdict
from dataclasses import dataclass, fields
from typing import Any

from sqlalchemy import Connection, Select, select

from quorum.core.text import one_line
from quorum.plans.board import Board
from quorum.plans.records import Actor, Plan
from quorum.plans.storage.repository import BoardStore
from quorum.team.database.tables import boards, former_task_names, tasks

_NOTION_ID = re.compile(r"(?<![0-9a-f])[0-9a-f]{8}(?:-?[0-9a-f]{4}){3}-?[0-9a-f]{12}(?![0-9a-f])")
_PEEKED_PAGE = re.compile(r"[?&]p=([0-9a-f]{32})")


@dataclass(frozen=True)
class SyncedTask:
    id: str
    task_ref: str
    """This is the task's ID property, such as TASK-12, or else the id of its page."""
    title: str
    status: str
    is_done: bool
    assignees: str
    url: str


@dataclass(frozen=True)
class PlannedTask(SyncedTask):
    claim_ids: list[str]
    """These are the board's open plans for the task."""


def notion_id(typed: str) -> str | None:
    """Return the id in a link to a page or a database. A view's id, after `?`, is not it."""
    found = _NOTION_ID.findall(re.split("[?#]", typed.lower())[0])
    return found[-1].replace("-", "") if found else None


def lookup_key(text: str) -> str:
    return one_line(text).casefold()


def named(db: Connection, board_id: str, plan: Plan) -> SyncedTask | None:
    """Return the task whose ID, link or unshared title is the plan's `task_ref`, or once was."""
    if not (task_ref := plan.task_ref):
        return None
    # A task that is open beside its database has the database's link, and its own id in `p`.
    page = peeked[1] if (peeked := _PEEKED_PAGE.search(task_ref)) else notion_id(task_ref)
    key = lookup_key(task_ref)
    by_id = tasks.c.id == page if page else tasks.c.ref_key == key
    former = former_task_names.c
    renamed = _of_board(board_id).where(former.organisation_id == tasks.c.organisation_id)
    renamed = renamed.where(former.task_id == tasks.c.id, former.key == key)
    for query in (
        # Another task may have taken the name since the plan was declared.
        renamed.where(former.until >= plan.declared_at).order_by(former.until).limit(1),
        _of_board(board_id).where(by_id).limit(2),
        _of_board(board_id).where(tasks.c.title_key == key).limit(2),
        renamed.limit(2),
    ):
        if found := db.execute(query).all():
            return SyncedTask(*found[0]) if len(found) == 1 else None
    return None


def planned(board: Board, actor: Actor) -> list[PlannedTask]:
    """Return the organisation's tasks: those with plans here, then unfinished, then the rest."""
    claims = defaultdict(list)
    with board.read_plans() as store:
        rows = store.db.execute(_of_board(board.key).order_by(tasks.c.position)).all()
        for plan in store.plans.values() if rows else ():
            if task := named(store.db, board.key, plan):
                claims[task.id].append(plan.id)
    found = [PlannedTask(**row._mapping, claim_ids=claims[row.id]) for row in rows]
    return sorted(found, key=lambda task: (not task.claim_ids, task.is_done))


def notes_for(store: BoardStore, plan: Plan) -> list[str]:
    """Tell an agent which task its `task_ref` names, and who else has a plan for it."""
    if not (task := named(store.db, store.key, plan)):
        return []
    status = f", whose status is {task.status!r}" if task.status else ""
    notes = [f"`task_ref` names the Notion task {task.title!r}{status}: {task.url}"]
    for other in store.plans.values():
        if not other.belongs_to(plan) and named(store.db, store.key, other) == task:
            notes.append(f"{other.author} has plan {other.id} for the same task.")
    return notes


def _of_board(board_id: str) -> Select[*tuple[Any, ...]]:
    organisation = select(boards.c.organisation_id).filter_by(id=board_id).scalar_subquery()
    columns = (tasks.c[field.name] for field in fields(SyncedTask))
    return select(*columns).where(tasks.c.organisation_id == organisation)
