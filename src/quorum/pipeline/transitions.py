"""Decides every change of a task's status, as a pure function of the task and an event."""

from dataclasses import dataclass
from typing import ClassVar

from quorum.core.errors import QuorumError
from quorum.pipeline.task import ACTIVE, FINISHED, Note, Task

MAX_REWORKS = 7
MAX_RETRIES = 3
MAX_MOVES = 7


class Refused(QuorumError):
    """The request is well formed, but the state of the queue does not allow it."""

    code = "refused"
    exit_code = 1


@dataclass(frozen=True)
class Claimed:
    kind: ClassVar[str] = "claimed"
    base: str
    branch: str | None
    agent: str | None


@dataclass(frozen=True)
class HandedOff:
    kind: ClassVar[str] = "handed-off"
    commit: str
    summary: str


@dataclass(frozen=True)
class Approved:
    kind: ClassVar[str] = "approved"
    commit: str
    notes: tuple[Note, ...] = ()


@dataclass(frozen=True)
class Rejected:
    """The council, a check or a merge conflict has sent the change back."""

    kind: ClassVar[str] = "rejected"
    reason: str
    feedback: str
    onto: str | None = None


@dataclass(frozen=True)
class Moved:
    """The commit under review has changed, and no turn of the worker changed it."""

    kind: ClassVar[str] = "moved"
    reason: str
    base: str
    head: str
    foreign: bool


@dataclass(frozen=True)
class Merged:
    kind: ClassVar[str] = "merged"
    head: str
    commit: str


@dataclass(frozen=True)
class TransientFailure:
    """A step failed through no known fault of the change, as with a crash or a rate limit."""

    kind: ClassVar[str] = "setback"
    reason: str
    retry_at: float


@dataclass(frozen=True)
class Parked:
    kind: ClassVar[str] = "parked"
    reason: str


@dataclass(frozen=True)
class Retried:
    kind: ClassVar[str] = "retried"


@dataclass(frozen=True)
class Cancelled:
    kind: ClassVar[str] = "cancelled"


@dataclass(frozen=True)
class Closed:
    kind: ClassVar[str] = "closed"
    reason: str = "A person closed it."


TaskEvent = (
    Claimed
    | HandedOff
    | Approved
    | Rejected
    | Moved
    | Merged
    | TransientFailure
    | Parked
    | Retried
    | Cancelled
    | Closed
)


def advance(task: Task, event: TaskEvent) -> Task:
    """Return the task as it is after the event, or raise `Refused`."""
    fresh = task.changed(reason=None, setbacks=0, retry_at=0)
    unapproved = fresh.changed(approved=None)
    is_live = task.status == "open" or task.status in ACTIVE
    match task.status, event:
        case "open", Claimed(base, branch, agent) if task.blocked_by is None:
            status = "in-review" if task.review_pr else "working"
            return fresh.changed(status=status, base=base, branch=branch, agent=agent)
        case (("working" | "rework"), HandedOff(commit, summary)):
            handed = fresh.changed(status="in-review", head=commit, summary=summary, feedback="")
            return handed.changed(base=task.onto or task.base, onto=None, turn=task.turn + 1)
        case "in-review", Approved(commit, notes) if commit == task.head:
            added = tuple(note for note in notes if note not in task.notes)
            return fresh.changed(status="merging", approved=commit, notes=task.notes + added)
        case (("in-review" | "merging"), Rejected()):
            return _send_back(unapproved, event)
        case (("in-review" | "merging"), Moved()):
            return _review_again(unapproved, event)
        case "merging", Merged(head, commit) if head == task.approved:
            return fresh.changed(status="done", merge_commit=commit)
        case _, TransientFailure(reason, retry_at) if is_live and task.setbacks < MAX_RETRIES:
            return task.changed(reason=reason, setbacks=task.setbacks + 1, retry_at=retry_at)
        case _, (TransientFailure(reason) | Parked(reason)) if is_live:
            return _park(fresh, reason)
        case "parked", Retried():
            return fresh.changed(status=task.resume_as, moves=0)
        case "failed", Retried():
            return fresh.changed(status="in-review", rework_round=0, moves=0)
        case _, Cancelled() if task.status not in FINISHED:
            return fresh.changed(status="cancelled")
        case _, Closed(reason) if task.status not in FINISHED:
            return fresh.changed(status="done", reason=reason)
    raise Refused(
        f"Task {task.id} is {task.status}, so it cannot be {type(event).__name__.lower()}",
        remedy=f"`quorum log --refs task#{task.id}` shows how it got there",
    )


def _send_back(task: Task, event: Rejected) -> Task:
    if not task.review_pr and task.rework_round < MAX_REWORKS:
        sent = task.changed(status="rework", rework_round=task.rework_round + 1)
        return sent.changed(reason=event.reason, feedback=event.feedback, onto=event.onto)
    spent = "" if task.review_pr else f" All {MAX_REWORKS} rounds of rework are used up."
    notes = (*task.notes, Note(by="pipeline", text=event.feedback))
    return task.changed(status="failed", reason=event.reason + spent, notes=notes)


def _review_again(task: Task, event: Moved) -> Task:
    task = task.changed(status="in-review", base=event.base, head=event.head, reason=event.reason)
    if event.foreign:
        task = task.changed(kept=event.head, pushed=event.head)
    if task.moves == MAX_MOVES:
        return _park(task, f"{event.reason} It keeps moving, and each move costs a review.")
    return task.changed(moves=task.moves + 1)


def _park(task: Task, reason: str) -> Task:
    return task.changed(status="parked", resume_as=task.status, reason=reason)
