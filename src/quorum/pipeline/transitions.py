"""Decides every change of a task's status, as a pure function of the task and an event."""

from dataclasses import dataclass
from typing import ClassVar

from quorum.core.errors import QuorumError
from quorum.pipeline.task import ACTIVE, FINISHED, STOPPED, Note, Task, TaskWait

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
class Asked:
    """The worker cannot go on without an answer."""

    kind: ClassVar[str] = "asked"
    question: str
    draft: str | None = None


@dataclass(frozen=True)
class Objected:
    """The worker disputes what its change was sent back for, and has changed nothing."""

    kind: ClassVar[str] = "objected"
    objection: str


@dataclass(frozen=True)
class Held:
    """The council has approved the commit, but it may merge only once a person has too."""

    kind: ClassVar[str] = "held"


@dataclass(frozen=True)
class Released:
    """A person approves the commit."""

    kind: ClassVar[str] = "person-approved"
    commit: str


@dataclass(frozen=True)
class ChangesRequested:
    """People have requested changes on the pull request."""

    kind: ClassVar[str] = "changes-requested"
    reviews: tuple[int, ...]
    words: tuple[Note, ...]


@dataclass(frozen=True)
class Rejected:
    """The council, a check or a merge conflict has sent the change back."""

    kind: ClassVar[str] = "rejected"
    reason: str
    feedback: str
    onto: str | None = None
    disputable: bool = False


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
    awaits: TaskWait | None = None


@dataclass(frozen=True)
class Retried:
    kind: ClassVar[str] = "retried"
    words: str = ""
    """This is a person's answer or feedback for the worker."""


@dataclass(frozen=True)
class Resumed:
    """The cap that stopped the task has been raised."""

    kind: ClassVar[str] = "resumed"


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
    | Asked
    | Objected
    | Held
    | Released
    | ChangesRequested
    | Resumed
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
    fresh = task.changed(reason=None, awaits=None, setbacks=0, retry_at=0)
    unapproved = fresh.changed(approved=None, released=None)
    is_live = task.status == "open" or task.status in ACTIVE
    is_reviewed = task.status == "merging" or task.awaits == "approval"
    match task.status, event:
        case "open", Claimed(base, branch, agent) if task.blocked_by is None:
            status = "in-review" if task.review_pr else "working"
            return fresh.changed(status=status, base=base, branch=branch, agent=agent)
        case (("working" | "rework"), HandedOff(commit, summary)):
            handed = _end_turn(fresh).changed(head=commit, summary=summary, feedback="")
            return handed.changed(base=task.onto or task.base, onto=None, disputable=False)
        case (("working" | "rework"), Asked(question, draft)):
            asked = _hear(fresh, Note(by="worker", text=question)).changed(draft=draft)
            return _park(asked, f"The worker asks: {question}", "answer")
        case "rework", Objected(objection):
            heard = _hear(_end_turn(fresh), Note(by="worker", text=objection))
            return _park(heard, f"The worker changed nothing, and objects: {objection}", "finding")
        case "in-review", Approved(commit) if commit == task.head:
            return _approve(fresh, event).changed(status="merging", feedback="")
        case "merging", Held() if task.lacks_approval:
            reason = f"The council approved {str(task.head)[:10]}, and it awaits approval by you."
            return _park(fresh, reason, "approval")
        case "merging", Held() if task.needs_approval:
            # A person approved it while the daemon was about to park it.
            return fresh
        case _, Released(commit) if task.is_approvable and commit == task.approved:
            return fresh.changed(status="merging", released=commit, feedback="")
        case _, ChangesRequested(reviews, words) if is_reviewed and not task.review_pr:
            reason = f"Changes were requested by {', '.join(note.by for note in words)}."
            sent = _rework_for_people(unapproved, reason, *words)
            return sent.changed(heard_reviews=task.heard_reviews + reviews)
        case (("in-review" | "merging"), Rejected()):
            return _send_back(unapproved, event)
        case (("in-review" | "merging"), Moved()):
            return _review_again(unapproved, event)
        case "merging", Merged(head, commit) if head == task.approved and not task.lacks_approval:
            return fresh.changed(status="done", merge_commit=commit)
        case _, TransientFailure(reason, retry_at) if is_live and task.setbacks < MAX_RETRIES:
            return fresh.changed(reason=reason, setbacks=task.setbacks + 1, retry_at=retry_at)
        case _, TransientFailure(reason) if is_live:
            return _park(fresh, reason)
        case _, Parked(reason, awaits) if is_live:
            return _park(fresh, reason, awaits)
        case _, Retried(words) if task.status in STOPPED:
            return _retry(fresh, words)
        case "parked", Resumed() if task.awaits in ("max-cost", "max-total-cost"):
            return fresh.changed(status=task.resume_as)
        case "failed", Resumed() if task.awaits == "max-rework":
            return fresh.changed(status="in-review")
        case _, Cancelled() if task.status not in FINISHED:
            return fresh.changed(status="cancelled")
        case _, Closed(reason) if task.status not in FINISHED:
            return fresh.changed(status="done", reason=reason)
    raise Refused(
        f"Task {task.id} is {task.status}, so it cannot be {type(event).__name__.lower()}",
        remedy=f"`quorum log --refs task#{task.id}` shows how it got there",
    )


def _end_turn(task: Task) -> Task:
    return task.changed(status="in-review", turn=task.turn + 1, draft=None)


def _hear(task: Task, *words: Note) -> Task:
    return task.changed(conversation=task.conversation + words)


def _approve(task: Task, event: Approved) -> Task:
    added = tuple(note for note in event.notes if note not in task.notes)
    return task.changed(approved=event.commit, notes=task.notes + added, onto=None)


def _send_back(task: Task, event: Rejected) -> Task:
    task = task.changed(feedback=event.feedback, onto=event.onto, disputable=event.disputable)
    if not task.review_pr and task.rework_round < task.max_rework:
        return task.changed(
            status="rework", rework_round=task.rework_round + 1, reason=event.reason
        )
    notes = (*task.notes, Note(by="pipeline", text=event.feedback))
    failed = task.changed(status="failed", reason=event.reason, notes=notes)
    if task.review_pr:
        return failed
    reason = f"{event.reason} Its rework is used up: `--max-rework` is {task.max_rework}."
    return failed.changed(reason=reason, awaits="max-rework")


def _retry(task: Task, words: str) -> Task:
    if task.status == "failed":
        task = task.changed(status="in-review", rework_round=0, moves=0)
    else:
        task = task.changed(status=task.resume_as, moves=0)
    if task.status != "merging" or words:
        task = task.changed(approved=None, released=None)
    if not words:
        return task
    if task.review_pr:
        raise Refused(
            f"Task {task.id} only reviews a pull request, so it has no worker to tell",
            remedy="Retry it without a text",
        )
    said = Note(by="person", text=words)
    if task.status in ("in-review", "merging"):
        return _rework_for_people(task, "A person sent it back.", said)
    return _hear(task, said)


def _rework_for_people(task: Task, reason: str, *words: Note) -> Task:
    """Send the change back without spending a round, since a person cannot loop unattended."""
    return _hear(task, *words).changed(status="rework", reason=reason, disputable=True)


def _review_again(task: Task, event: Moved) -> Task:
    task = task.changed(status="in-review", base=event.base, head=event.head, reason=event.reason)
    task = task.changed(onto=None)
    if event.foreign:
        task = task.changed(kept=event.head, pushed=event.head)
    if task.moves == MAX_MOVES:
        return _park(task, f"{event.reason} It keeps moving, and each move costs a review.")
    return task.changed(moves=task.moves + 1)


def _park(task: Task, reason: str, awaits: TaskWait | None = None) -> Task:
    return task.changed(status="parked", resume_as=task.status, reason=reason, awaits=awaits)
