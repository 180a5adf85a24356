"""Creates tasks, and handles a request to edit, approve, retry, cancel or close one."""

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
from quorum.pipeline.task import FINISHED, Task, TaskRequest, line, now
from quorum.pipeline.transitions import (
    Cancelled,
    ChangesRequested,
    Closed,
    Refused,
    Released,
    Retried,
    TaskEvent,
    advance,
)
from quorum.store.database import reading, writing
from quorum.store.tables.pipeline import tasks

_EVENTS: dict[TaskRequest, TaskEvent] = {
    "retry": Retried(),
    "cancel": Cancelled(),
    "close": Closed(),
}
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


def edit(
    queue_dir: QueueDir,
    task_id: int,
    *,
    title: str | None = None,
    body: str | None = None,
    priority: int | None = None,
    depends_on: Sequence[int] | None = None,
) -> Task:
    """Change the fields that are not None."""
    given = {
        "title": None if title is None else line(title, "--title"),
        "body": None if body is None else safe_text(body),
        "priority": priority,
        "depends_on": None if depends_on is None else tuple(dict.fromkeys(depends_on)),
    }
    with writing() as db:
        before = repository.load(db, queue_dir.project, task_id)
        new = {name: it for name, it in given.items() if it not in (None, getattr(before, name))}
        if not new:
            return before
        if before.status in FINISHED:
            raise Refused(f"Task {task_id} is {before.status}", remedy="File a new task")
        task = before.changed(**new, updated_at=now())
        if "depends_on" in new:
            task = _with_new_dependencies(db, task)
        if new.keys() & {"title", "body"}:
            task = _with_new_text(task)
        changes = ", ".join(name.replace("depends_on", "dependencies") for name in new)
        repository.add_to_log(db, repository.save(db, task), "edited", f"Changed: {changes}.")
    if before.claim_id != task.claim_id:
        _release_plan(queue_dir, before)
    return task


def approve(queue_dir: QueueDir, task_id: int, commit: str | None = None) -> Task:
    """Approve the commit that the council reviewed. `commit` is the one that the person read."""
    with writing() as db:
        task = repository.load(db, queue_dir.project, task_id)
        if not task.is_approvable:
            raise Refused(
                f"Task {task_id} is {task.status}, and does not await approval",
                remedy=f"`quorum task-get --task-id {task_id}` shows what it needs",
            )
        reviewed = str(task.approved)
        if commit is not None and not (commit and reviewed.startswith(commit.lower())):
            raise Refused(
                f"Task {task_id} is at {reviewed[:10]}, and not at {one_line(commit, 64)!r}",
                remedy=f"Read it again with `quorum task-diff --task-id {task_id}`",
            )
        return repository.transit(db, task, Released(reviewed))


def retry(queue_dir: QueueDir, task_id: int, words: str = "") -> Task:
    """Resume a stopped task. No daemon is running its steps, so none has to be asked."""
    return repository.apply(repository.get(queue_dir.project, task_id), Retried(words.strip()))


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
        _release_plan(queue_dir, task)
    return task


def send_back(task: Task, event: ChangesRequested) -> Task | None:
    """Send back a task that is parked for approval. Once it has left, its own step does that."""
    with writing() as db:
        task = repository.load(db, task.project, task.id)
        return repository.transit(db, task, event) if task.awaits == "approval" else None


def requested(project: str) -> list[Task]:
    with reading() as db:
        return repository.find(db, project, tasks.c.request.in_(_EVENTS))


def grant(task: Task) -> Task:
    with writing() as db:
        return _grant(db, repository.load(db, task.project, task.id))


def _release_plan(queue_dir: QueueDir, task: Task) -> None:
    from quorum.pipeline.steps import planning

    # Other agents may be waiting on its plan, and there may be no daemon for days.
    planning.release(queue_dir, task)


def _is_unstarted(task: Task) -> bool:
    return task.status == "open" or (task.status, task.resume_as) == ("parked", "open")


def _with_new_dependencies(db: Connection, task: Task) -> Task:
    if not _is_unstarted(task):
        raise Refused(
            f"Task {task.id} has started, so it cannot wait for other tasks",
            remedy="Cancel it, and file it again",
        )
    repository.require_known(task.depends_on, repository.last_id(db, task.project))
    for first in task.depends_on:
        seen, waiting = set(), [first]
        while waiting:
            if (number := waiting.pop()) == task.id:
                raise UsageError(
                    f"Task {task.id} would wait for itself, through task {first}",
                    remedy="Leave that dependency out",
                )
            if number not in seen:
                seen.add(number)
                waiting += repository.load(db, task.project, number).depends_on
    return repository.with_blocker(db, task) if task.status == "open" else task


def _with_new_text(task: Task) -> Task:
    """Void what rested on the old text: the plan of a task that has not begun, or an approval."""
    if task.status in ("in-review", "merging"):
        raise Refused(
            f"Task {task.id} is {task.status}, and is being judged by its present text",
            remedy="Edit it once it is parked or sent back, or cancel it and file another",
        )
    if _is_unstarted(task):
        return task.changed(claim_id=None)
    if task.approved:
        reason = "Its text has changed since the council approved it. A retry reviews it again."
        voided = task.changed(approved=None, released=None, awaits=None)
        return voided.changed(resume_as="in-review", reason=reason)
    return task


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
