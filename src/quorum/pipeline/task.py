"""What is stored about a task. This is a stored format: add fields only with defaults."""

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


class _Frozen(BaseModel):
    model_config = ConfigDict(frozen=True)


class Note(_Frozen):
    by: str
    text: str


class CouncilRun(_Frozen):
    run_id: str
    commit: str
    verdict: str | None = None


class Task(_Frozen):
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
    """Why it waits, was sent back or has stopped."""
    blocked_by: int | None = None
    """The first of its dependencies that is not done."""
    request: TaskRequest | None = None
    """What a person has asked for, until the daemon applies it."""
    resume_as: TaskStatus = "open"
    rework_round: int = 0
    setbacks: int = 0
    retry_at: float = 0
    moves: int = 0

    agent: str | None = None
    authors: dict[str, str] = {}
    """The adapter of each seat that has worked on it, by the seat's name."""
    turn: int = 1
    """Counts the handoffs, so that none is taken for a later one."""
    feedback: str = ""
    summary: str = ""
    claim_id: str | None = None

    branch: str | None = None
    pr: int | None = None
    base: str | None = None
    head: str | None = None
    """The change is always `base` to `head`."""
    onto: str | None = None
    """A newer base, which the worker's next turn starts from."""
    kept: str | None = None
    """Somebody else's commit on the branch. Later ones descend from it."""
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
        """Its public JSON: add fields, never rename them."""
        return self.model_dump(mode="json", include=_BRIEF if brief else _PUBLIC)


def now() -> datetime:
    return datetime.now(UTC).replace(microsecond=0)
