"""Reads and writes tasks. A change and its line in the log are one transaction."""

import time
from collections.abc import Collection, Iterable
from datetime import UTC, datetime

from pydantic import ValidationError
from sqlalchemy import ColumnElement, Connection, func, select

from quorum.core.errors import UsageError
from quorum.core.masking import safe_text
from quorum.pipeline.task import FINISHED, Task, TaskStatus, now
from quorum.pipeline.transitions import MAX_RETRIES, Refused, TaskEvent, advance
from quorum.store.database import damaged, reading, writing
from quorum.store.tables.pipeline import task_events, tasks

IN_QUEUE_ORDER = (tasks.c.rank, tasks.c.id)


def create(draft: Task) -> Task:
    project = draft.project
    with writing() as db:
        last = db.scalar(select(func.max(tasks.c.id)).where(tasks.c.project == project)) or 0
        # Only earlier tasks can be named, so there are no cycles.
        if unknown := [number for number in draft.depends_on if not 1 <= number <= last]:
            raise UsageError(
                f"There is no task {unknown[0]} to depend on",
                remedy="`quorum task-list` lists the tasks",
            )
        task = _with_blocker(db, draft.changed(id=last + 1))
        db.execute(tasks.insert().values(project=project, id=task.id, **columns(task)))
        _log(db, task, "created", task.title)
    return task


def get(project: str, task_id: int) -> Task:
    with reading() as db:
        return load(db, project, task_id)


def listing(project: str, statuses: Collection[TaskStatus] = ()) -> list[Task]:
    with reading() as db:
        wanted = [tasks.c.status.in_(statuses)] if statuses else []
        return sorted(find(db, project, *wanted), key=lambda task: task.id)


def ready(project: str, limit: int, besides: Collection[int] = ()) -> list[Task]:
    """Return the next open tasks. An index keeps this quick however long the queue is."""
    is_ready = (tasks.c.status == "open", tasks.c.blocked_by.is_(None))
    with reading() as db:
        order = IN_QUEUE_ORDER
        return find(db, project, *is_ready, tasks.c.id.not_in(besides), order=order, limit=limit)


def apply(task: Task, event: TaskEvent) -> Task:
    """Advance the task as it is stored now, so that the second of two racing calls is refused."""
    with writing() as db:
        return transit(db, load(db, task.project, task.id), event)


def amend(task: Task, **facts: object) -> Task:
    """Update fields of the task without changing its status."""
    with writing() as db:
        return save(db, load(db, task.project, task.id).changed(**facts))


def note_waiting(task: Task, reason: str) -> Task:
    """Record and log why the task waits."""
    with writing() as db:
        task = save(db, load(db, task.project, task.id).changed(reason=safe_text(reason)))
        _log(db, task, "waiting", reason)
    return task


def note_daemon(project: str, kind: str, text: str) -> None:
    line = {"project": project, "at": time.time(), "kind": kind, "text": safe_text(text)}
    with writing() as db:
        db.execute(task_events.insert().values(line))


def log(project: str, task_id: int | None, limit: int) -> list[dict[str, object]]:
    """Return the newest lines of the log, oldest first."""
    about = [] if task_id is None else [task_events.c.task_id == task_id]
    query = select(task_events).where(task_events.c.project == project, *about)
    with reading() as db:
        lines = db.execute(query.order_by(task_events.c.id.desc()).limit(limit)).all()
    return [
        {"id": line.id, "at": moment(line.at), "ref": line.task_id and f"task#{line.task_id}"}
        | {"kind": line.kind, "status": line.status, "text": line.text}
        for line in reversed(lines)
    ]


def moment(seconds: float) -> str:
    return f"{datetime.fromtimestamp(seconds, UTC):%Y-%m-%dT%H:%M:%SZ}"


def describe(task: Task) -> str:
    """Describe the result of the task's last transition."""
    if task.setbacks:
        return f"{task.reason} Retry {task.setbacks} of {MAX_RETRIES} follows."
    head, merge = str(task.head)[:10], str(task.merge_commit)[:10]
    facts = {
        "working": f"{task.agent} has it.",
        "in-review": f"The commit is {head}." if task.head else "",
        "merging": f"The council approved {head}.",
        "done": f"{head} is merged as {merge}.",
    }
    return task.reason or facts.get(task.status, "")


def transit(db: Connection, task: Task, event: TaskEvent) -> Task:
    after = advance(task, event)
    texts = {"reason": after.reason, "feedback": after.feedback, "summary": after.summary}
    notes = tuple(note.model_copy(update={"text": safe_text(note.text)}) for note in after.notes)
    after = after.changed(**{name: text and safe_text(text) for name, text in texts.items()})
    after = save(db, after.changed(notes=notes, updated_at=now()))
    _log(db, after, event.kind, describe(after))
    if after.status in FINISHED:
        waiting = (tasks.c.status == "open", tasks.c.blocked_by == task.id)
        for dependent in find(db, task.project, *waiting):
            save(db, _with_blocker(db, dependent))
    return after


def load(db: Connection, project: str, task_id: int) -> Task:
    for task in find(db, project, tasks.c.id == task_id):
        return task
    raise Refused(
        f"This repository has no task {task_id}",
        remedy="`quorum task-list --brief` lists them",
        code="no_task",
    )


def find(
    db: Connection,
    project: str,
    *conditions: ColumnElement[bool],
    order: Iterable[ColumnElement[int]] = (),
    limit: int | None = None,
) -> list[Task]:
    query = select(tasks.c.record).where(tasks.c.project == project, *conditions)
    try:
        return list(map(Task.model_validate_json, db.scalars(query.order_by(*order).limit(limit))))
    except ValidationError:
        raise damaged("a task cannot be read") from None


def save(db: Connection, task: Task) -> Task:
    this = (tasks.c.project == task.project, tasks.c.id == task.id)
    db.execute(tasks.update().where(*this).values(columns(task)))
    return task


def columns(task: Task) -> dict[str, object]:
    searched = task.model_dump(include={"status", "blocked_by", "request"})
    return searched | {"rank": -task.priority, "record": task.model_dump_json()}


def _with_blocker(db: Connection, task: Task) -> Task:
    needed = (load(db, task.project, number) for number in task.depends_on)
    blocker = next((each for each in needed if each.status != "done"), None)
    reason = None
    if blocker and blocker.status == "cancelled":
        reason = f"Task {blocker.id} was cancelled, so this cannot start. File it again."
    return task.changed(blocked_by=blocker.id if blocker else None, reason=reason)


def _log(db: Connection, task: Task, kind: str, text: str) -> None:
    about = {"project": task.project, "task_id": task.id, "status": task.status}
    db.execute(
        task_events.insert().values(at=time.time(), kind=kind, text=safe_text(text), **about)
    )
