"""Defines what is stored about a task. Add fields only with defaults, and never rename one."""

import re
from datetime import UTC, datetime
from typing import Literal

from pydantic import BaseModel, ConfigDict

TaskStatus = Literal[
    "open", "working", "in-review", "rework", "merging", "done", "parked", "failed", "cancelled"
]
TaskRequest = Literal["retry", "cancel", "close"]

ACTIVE: tuple[TaskStatus, ...] = ("merging", "in-review", "rework", "working")
STOPPED: tuple[TaskStatus, ...] = ("parked", "failed")
FINISHED: tuple[TaskStatus, ...] = ("done", "cancelled")

_BRIEF = {"id", "title", "status", "priority", "labels", "rework_round", "blocked_by", "reason"}
_PUBLIC = _BRIEF | {
    *("body", "created_by", "created_at", "updated_at", "depends_on", "review_pr", "agent"),
    *("branch", "pr", "base", "head", "approved", "merge_commit", "notes", "runs"),
}


class _TaskRecord(BaseModel):
    model_config = ConfigDict(frozen=True)


class Note(_TaskRecord):
    by: str
    text: str


class CouncilRun(_TaskRecord):
    run_id: str
    commit: str
    verdict: str | None = None


class Task(_TaskRecord):
    project: str
    id: int = 0
    title: str
    body: str = ""
    created_by: str
    created_at: datetime
    updated_at: datetime
    labels: tuple[str, ...] = ()
    priority: int = 0
    depends_on: tuple[int, ...] = ()
    review_pr: int | None = None

    status: TaskStatus = "open"
    reason: str | None = None
    """This says why the task waits, was sent back or has stopped."""
    blocked_by: int | None = None
    """This is the first of its dependencies that is not done."""
    request: TaskRequest | None = None
    """A person's request is kept here until the daemon applies it."""
    resume_as: TaskStatus = "open"
    rework_round: int = 0
    setbacks: int = 0
    retry_at: float = 0
    moves: int = 0

    agent: str | None = None
    authors: dict[str, str] = {}
    """This maps the name of each seat that has worked on the task to its adapter."""
    turn: int = 1
    """This counts the handoffs, so that an old one is never mistaken for a new one."""
    feedback: str = ""
    summary: str = ""
    claim_id: str | None = None

    branch: str | None = None
    pr: int | None = None
    base: str | None = None
    head: str | None = None
    """The change is always `base` to `head`."""
    onto: str | None = None
    """The worker's next turn starts from this newer base."""
    kept: str | None = None
    """Somebody else put this commit on the branch, so later commits must descend from it."""
    pushed: str | None = None
    checked: str | None = None
    approved: str | None = None
    merge_commit: str | None = None
    notes: tuple[Note, ...] = ()
    runs: tuple[CouncilRun, ...] = ()

    @property
    def complexity(self) -> int | None:
        found = (re.fullmatch(r"complexity: ?([0-9]{1,3})", label.lower()) for label in self.labels)
        return max((int(level[1]) for level in found if level), default=None)

    def changed(self, **fields: object) -> "Task":
        return self.model_copy(update=fields)

    def shown(self, *, brief: bool = False) -> dict[str, object]:
        """Return the task's public JSON. Fields may be added, but never renamed."""
        return self.model_dump(mode="json", include=_BRIEF if brief else _PUBLIC)


def now() -> datetime:
    return datetime.now(UTC).replace(microsecond=0)
