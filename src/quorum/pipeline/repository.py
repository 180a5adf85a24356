"""Reads and writes tasks. A change and its line in the log are one transaction."""

import time
from collections.abc import Collection, Iterable
from datetime import UTC, datetime
from functools import reduce

from pydantic import ValidationError
from sqlalchemy import ColumnElement, Connection, Integer, cast, func, select

from quorum.core.errors import UsageError
from quorum.core.masking import safe_text
from quorum.core.replies.answers import Usage
from quorum.pipeline.spending import Spending
from quorum.pipeline.task import FINISHED, Note, Task, TaskStatus, TaskWait, now
from quorum.pipeline.transitions import MAX_RETRIES, Refused, TaskEvent, advance
from quorum.store.database import damaged, reading, writing
from quorum.store.tables.pipeline import task_events, tasks

IN_QUEUE_ORDER = (tasks.c.rank, tasks.c.id)


def create(draft: Task) -> Task:
    project = draft.project
    with writing() as db:
        last = last_id(db, project)
        require_known(draft.depends_on, last)
        task = with_blocker(db, draft.changed(id=last + 1))
        db.execute(tasks.insert().values(project=project, id=task.id, **columns(task)))
        add_to_log(db, task, "created", task.title)
    return task


def last_id(db: Connection, project: str) -> int:
    return db.scalar(select(func.max(tasks.c.id)).where(tasks.c.project == project)) or 0


def require_known(dependencies: Iterable[int], last: int) -> None:
    if unknown := [number for number in dependencies if not 1 <= number <= last]:
        raise UsageError(
            f"There is no task {unknown[0]} to depend on",
            remedy="`quorum task-list` lists the tasks",
        )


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


def awaiting(project: str, *waits: TaskWait) -> list[Task]:
    with reading() as db:
        return find(db, project, tasks.c.awaits.in_(waits), order=IN_QUEUE_ORDER)


def total_spent(project: str) -> Spending:
    """Add up all the tasks that the repository has ever had."""
    sums = (
        func.sum(cast(tasks.c[name], Integer) if name.endswith("missing") else tasks.c[name])
        for name in Spending.model_fields
    )
    with reading() as db:
        found = db.execute(select(*sums).where(tasks.c.project == project)).one()
    inputs, outputs, cost, tokens_missing, cost_missing = (each or 0 for each in found)
    return Spending(
        input_tokens=inputs,
        output_tokens=outputs,
        cost_usd=round(cost, 9),
        tokens_missing=tokens_missing > 0,
        cost_missing=cost_missing > 0,
    )


def apply(task: Task, event: TaskEvent) -> Task:
    """Advance the task as it is stored now, so that the second of two racing calls is refused."""
    with writing() as db:
        return transit(db, load(db, task.project, task.id), event)


def amend(task: Task, **facts: object) -> Task:
    """Update fields of the task without changing its status."""
    with writing() as db:
        return save(db, load(db, task.project, task.id).changed(**facts))


def add_spending(task: Task, usages: Iterable[Usage]) -> None:
    with writing() as db:
        task = load(db, task.project, task.id)
        save(db, task.changed(spent=reduce(Spending.plus, usages, task.spent), uncounted=None))


def add_note(task: Task, note: Note) -> None:
    with writing() as db:
        task = load(db, task.project, task.id)
        if note not in task.notes:
            add_to_log(db, save(db, task.changed(notes=(*task.notes, note))), "noted", note.text)


def note_waiting(task: Task, reason: str, awaits: TaskWait | None = None) -> Task:
    """Record and log why the task waits."""
    with writing() as db:
        task = load(db, task.project, task.id).changed(reason=safe_text(reason), awaits=awaits)
        add_to_log(db, save(db, task), "waiting", reason)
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
        "merging": f"{'A person' if task.released else 'The council'} approved {head}.",
        "done": f"{head} is merged as {merge}.",
    }
    return task.reason or facts.get(task.status, "")


def transit(db: Connection, task: Task, event: TaskEvent) -> Task:
    after = advance(task, event)
    texts = {"reason": after.reason, "feedback": after.feedback, "summary": after.summary}
    after = after.changed(**{name: text and safe_text(text) for name, text in texts.items()})
    after = after.changed(notes=_masked(after.notes), conversation=_masked(after.conversation))
    if after.status == "open" and task.status != "open":
        after = with_blocker(db, after)
    after = save(db, after.changed(updated_at=now()))
    add_to_log(db, after, event.kind, describe(after))
    if after.status in FINISHED:
        # A cancellation also strands those that wait for another task first.
        blocker = tasks.c.blocked_by
        waits = blocker.is_not(None) if after.status == "cancelled" else blocker == task.id
        for waiting in find(db, task.project, tasks.c.status == "open", waits):
            if task.id in waiting.depends_on:
                save(db, with_blocker(db, waiting))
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
    searched = task.model_dump(include={"status", "blocked_by", "request", "awaits"})
    searched |= task.spent.model_dump()
    return searched | {"rank": -task.priority, "record": task.model_dump_json()}


def with_blocker(db: Connection, task: Task) -> Task:
    needed = [load(db, task.project, number) for number in task.depends_on]
    if cancelled := next((each.id for each in needed if each.status == "cancelled"), None):
        reason = (
            f"Task {cancelled} was cancelled, so this cannot start. "
            "Make it depend on a replacement, or on nothing with `--no-depends-on`."
        )
        return task.changed(blocked_by=cancelled, reason=reason, awaits="dependency")
    blocker = next((each.id for each in needed if each.status != "done"), None)
    return task.changed(blocked_by=blocker, reason=None, awaits=None)


def _masked(notes: tuple[Note, ...]) -> tuple[Note, ...]:
    return tuple(Note(by=safe_text(note.by), text=safe_text(note.text)) for note in notes)


def add_to_log(db: Connection, task: Task, kind: str, text: str) -> None:
    about = {"project": task.project, "task_id": task.id, "status": task.status}
    db.execute(
        task_events.insert().values(at=time.time(), kind=kind, text=safe_text(text), **about)
    )
