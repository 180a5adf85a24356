"""Finds the tasks that were read from Notion, and the plans whose `task_ref` names them."""

import re
from collections import defaultdict
from dataclasses import dataclass, fields

from sqlalchemy import Connection, select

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


class _Directory:
    """Holds an organisation's tasks, so that finding each open plan's costs no query."""

    def __init__(self, db: Connection, board_id: str) -> None:
        organisation = select(boards.c.organisation_id).filter_by(id=board_id).scalar_subquery()
        self.by_id: dict[str, SyncedTask] = {}
        self._by_ref: dict[str, list[str]] = defaultdict(list)
        self._by_title: dict[str, list[str]] = defaultdict(list)
        self._by_former_name: dict[str, list[tuple[float, str]]] = defaultdict(list)
        columns = (tasks.c[field.name] for field in fields(SyncedTask))
        query = select(tasks.c.ref_key, tasks.c.title_key, *columns).order_by(tasks.c.position)
        for ref, title, *values in db.execute(query.filter_by(organisation_id=organisation)):
            task = self.by_id[values[0]] = SyncedTask(*values)
            self._by_ref[ref].append(task.id)
            self._by_title[title].append(task.id)
        former = select(former_task_names).filter_by(organisation_id=organisation)
        for row in db.execute(former) if self.by_id else ():
            if row.task_id in self.by_id:
                self._by_former_name[row.key].append((row.until, row.task_id))

    def find(self, plan: Plan) -> SyncedTask | None:
        if not (self.by_id and (task_ref := plan.task_ref)):
            return None
        # A task that is open beside its database has the database's link, and its own id in `p`.
        page = peeked[1] if (peeked := _PEEKED_PAGE.search(task_ref)) else notion_id(task_ref)
        key = lookup_key(task_ref)
        renamed = sorted(self._by_former_name[key])
        found = (
            # Another task may have taken the name since the plan was declared.
            [task_id for until, task_id in renamed if until >= plan.declared_at][:1]
            or (list(self.by_id.keys() & {page}) if page else self._by_ref[key])
            or self._by_title[key]
            or [task_id for _, task_id in renamed]
        )
        return self.by_id[found[0]] if len(found) == 1 else None


def named(db: Connection, board_id: str, plan: Plan) -> SyncedTask | None:
    """Return the task whose ID, link or unshared title is the plan's `task_ref`, or once was."""
    return _Directory(db, board_id).find(plan)


def planned(board: Board, actor: Actor) -> list[PlannedTask]:
    with board.read_plans() as store:
        return planned_on(store)


def planned_on(store: BoardStore) -> list[PlannedTask]:
    """Return the organisation's tasks: those with plans here, then unfinished, then the rest."""
    directory, claims = _Directory(store.db, store.key), defaultdict(list)
    for plan in store.plans.values():
        if task := directory.find(plan):
            claims[task.id].append(plan.id)
    found = [PlannedTask(**vars(t), claim_ids=claims[t.id]) for t in directory.by_id.values()]
    return sorted(found, key=lambda task: (not task.claim_ids, task.is_done))


def notes_for(store: BoardStore, plan: Plan) -> list[str]:
    """Tell an agent which task its `task_ref` names, and who else has a plan for it."""
    if not plan.task_ref:
        return []
    directory = _Directory(store.db, store.key)
    if not (task := directory.find(plan)):
        return []
    status = f", whose status is {task.status!r}" if task.status else ""
    others = [
        o for o in store.plans.values() if directory.find(o) is task and not o.belongs_to(plan)
    ]
    notes = [f"{other.author} has plan {other.id} for the same task." for other in others[:5]]
    return [f"`task_ref` names the Notion task {task.title!r}{status}: {task.url}", *notes]
