"""Creates tasks, and handles a person's request to retry, cancel or close one."""

import json
import time
from collections.abc import Sequence
from contextlib import suppress

from sqlalchemy import Connection

from quorum.core.errors import UsageError
from quorum.core.masking import safe_text
from quorum.core.text import one_line
from quorum.pipeline import repository
from quorum.pipeline.queue_dir import QueueDir
from quorum.pipeline.task import FINISHED, Task, TaskRequest, now
from quorum.pipeline.transitions import Cancelled, Closed, Refused, Retried, TaskEvent, advance
from quorum.store.database import reading, writing
from quorum.store.tables.pipeline import tasks

_EVENTS: dict[TaskRequest, TaskEvent] = {
    "retry": Retried(),
    "cancel": Cancelled(),
    "close": Closed(),
}
_LINE_CHARACTERS = 200
_MAX_LABELS = 50
_WAIT_SECONDS = 30
_POLL_SECONDS = 0.05


def create(
    queue_dir: QueueDir,
    *,
    title: str,
    body: str,
    created_by: str,
    labels: str,
    priority: int,
    depends_on: Sequence[int],
    review_pr: int | None,
) -> Task:
    draft = Task(
        project=queue_dir.project,
        title=line(title, "--title"),
        body=safe_text(body),
        created_by=line(created_by, "--created-by"),
        created_at=now(),
        updated_at=now(),
        labels=_labels(labels),
        priority=priority,
        depends_on=tuple(dict.fromkeys(depends_on)),
        review_pr=review_pr,
        pr=review_pr,
    )
    return repository.create(draft)


def ask(queue_dir: QueueDir, task_id: int, request: TaskRequest) -> Task:
    """Store the request and wait for the daemon. If no daemon is running, apply it here."""
    with writing() as db:
        task = repository.load(db, queue_dir.project, task_id)
        advance(task, _EVENTS[request])
        task = repository.save(db, task.changed(request=request))
    deadline = time.monotonic() + _WAIT_SECONDS
    while task.request and time.monotonic() < deadline:
        with writing() as db:
            task = repository.load(db, queue_dir.project, task_id)
            # A daemon's first act is a write, so one that starts now waits for this one.
            task = task if queue_dir.holder() else _grant(db, task)
        time.sleep(_POLL_SECONDS if task.request else 0)
    if task.request:
        raise Refused(
            f"The daemon has not yet handled the request to {request} task {task_id}",
            remedy="It is stored, and will be applied. `quorum status` shows what the daemon does",
            code="pending",
        )
    if request == "cancel" and task.status != "cancelled":
        # The task was merged first, so this raises the usual refusal.
        advance(task, Cancelled())
    if task.claim_id and task.status in FINISHED:
        from quorum.pipeline.steps import planning

        # Other agents may be waiting on its plan, and there may be no daemon for days.
        planning.release(queue_dir, task)
    return task


def requested(project: str) -> list[Task]:
    with reading() as db:
        return repository.find(db, project, tasks.c.request.in_(_EVENTS))


def grant(task: Task) -> Task:
    with writing() as db:
        return _grant(db, repository.load(db, task.project, task.id))


def line(text: str, option: str) -> str:
    """Return a name or a title as one masked line, or refuse it if it is empty or too long."""
    cleaned = one_line(safe_text(text))
    if not 0 < len(cleaned) <= _LINE_CHARACTERS:
        raise UsageError(
            f"{option} is {'too long' if cleaned else 'empty'}",
            remedy=f"Give it 1 to {_LINE_CHARACTERS} characters",
        )
    return cleaned


def _grant(db: Connection, task: Task) -> Task:
    request, task = task.request, task.changed(request=None)
    with suppress(Refused):
        if request:
            return repository.transit(db, task, _EVENTS[request])
    return repository.save(db, task)


def _labels(typed: str) -> tuple[str, ...]:
    with suppress(ValueError, RecursionError):
        match json.loads(typed):
            case list(labels) if len(labels) <= _MAX_LABELS and set(map(type, labels)) <= {str}:
                return tuple(line(label, "A label") for label in labels)
    raise UsageError(
        f"--labels is not a JSON list of up to {_MAX_LABELS} strings",
        remedy="""Write it as --labels '["bug", "complexity:1"]'""",
    )
