"""Defines what is stored about a task. Add fields only with defaults, and never rename one."""

import re
from datetime import UTC, datetime
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, model_validator

from quorum.core.errors import UsageError
from quorum.core.masking import safe_text
from quorum.core.serve_options import DEFAULT_MAX_REWORK
from quorum.core.text import one_line
from quorum.pipeline.spending import Spending

TaskStatus = Literal[
    "open", "working", "in-review", "rework", "merging", "done", "parked", "failed", "cancelled"
]
TaskRequest = Literal["retry", "cancel", "close"]
TaskWait = Literal[
    "approval",
    "answer",
    "finding",
    "max-cost",
    "max-total-cost",
    "max-rework",
    "dependency",
    "plan",
    "checkout",
    "reviewer",
    "workflows",
]

_LINE_CHARACTERS = 200

ACTIVE: tuple[TaskStatus, ...] = ("merging", "in-review", "rework", "working")
STOPPED: tuple[TaskStatus, ...] = ("parked", "failed")
FINISHED: tuple[TaskStatus, ...] = ("done", "cancelled")

_BRIEF = {
    *("id", "title", "status", "priority", "labels", "rework_round", "blocked_by", "reason"),
    "awaits",
}
_PUBLIC = _BRIEF | {
    *("body", "created_by", "created_at", "updated_at", "depends_on", "review_pr", "agent"),
    *("branch", "pr", "base", "head", "approved", "merge_commit", "notes", "runs"),
    *("summary", "conversation", "check", "check_output", "needs_approval", "max_rework"),
    "check_network",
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
    awaits: TaskWait | None = None
    """This is what it needs from a person, where that is more than a retry."""
    blocked_by: int | None = None
    """This is a dependency that was cancelled, or else the first that is not done."""
    request: TaskRequest | None = None
    """A person's request is kept here until the daemon applies it."""
    resume_as: TaskStatus = "open"
    rework_round: int = 0
    setbacks: int = 0
    retry_at: float = 0
    moves: int = 0

    check: str | None = None
    """The task is held to this command, also by a daemon that was given none."""
    check_is_masked: bool = False
    check_network: bool = False
    check_output: str | None = None
    needs_approval: bool = False
    max_rework: int = DEFAULT_MAX_REWORK
    spent: Spending = Spending()
    uncounted: str | None = None
    """This names the turn or council run under way, which `spent` does not include yet."""

    agent: str | None = None
    authors: dict[str, str] = {}
    """This maps the name of each seat that has worked on the task to its adapter."""
    turn: int = 1
    """This counts the handoffs, so that an old one is never mistaken for a new one."""
    feedback: str = ""
    disputable: bool = False
    """The feedback is an opinion, from the council or a person, and not a failed check."""
    summary: str = ""
    conversation: tuple[Note, ...] = ()
    """These are the worker's questions and objections, and what people have told it."""
    heard_reviews: tuple[int, ...] = ()
    """These requests for changes on GitHub have each had their rework."""
    draft: str | None = None
    """This is the tree of the worker's files when it stopped to ask. It was never handed off."""
    left_out: str | None = None
    """This names the files that the worker last wrote but git ignores."""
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
    checked_merge: str | None = None
    """This tree is the head merged with a newer base. The check, or else the council, passed it."""
    approved: str | None = None
    released: str | None = None
    """A person approved this commit with `task-approve`."""
    merge_commit: str | None = None
    notes: tuple[Note, ...] = ()
    runs: tuple[CouncilRun, ...] = ()

    @model_validator(mode="before")
    @classmethod
    def _spent_before_counting(cls, stored: Any) -> Any:
        if isinstance(stored, dict) and stored.get("base") and "spent" not in stored:
            return stored | {"spent": {"tokens_missing": True, "cost_missing": True}}
        return stored

    @property
    def lacks_approval(self) -> bool:
        return self.needs_approval and self.released != self.head

    @property
    def is_approvable(self) -> bool:
        """Tell whether it is parked for approval, or is on its way there, as after a retry."""
        return self.awaits == "approval" or (self.status == "merging" and self.lacks_approval)

    @property
    def needs_person(self) -> bool:
        return self.status in STOPPED or self.awaits is not None

    @property
    def command(self) -> str | None:
        """Return the command with which a person takes the task further, or sees how to."""
        this = f"--task-id {self.id}"
        match self.awaits:
            case "approval":
                return f"quorum task-approve {this}"
            case "answer" | "finding" if not self.review_pr:
                return f"quorum task-retry {this} --body-stdin"
            case "max-cost" | "max-total-cost":
                return f"quorum serve --{self.awaits} USD"
            case "plan":
                return "quorum plans"
            case "checkout":
                return "git status"
            case "reviewer":
                return f"gh pr review {self.pr}"
            case "workflows":
                return f"gh pr view {self.pr} --web"
        if self.blocked_by and self.reason:
            # The edit replaces the whole list, so the command repeats the other dependencies.
            wanted = ("ID" if each == self.blocked_by else each for each in self.depends_on)
            return " ".join([f"quorum task-edit {this}", *(f"--depends-on {n}" for n in wanted)])
        return f"quorum task-retry {this}" if self.status in STOPPED else None

    @property
    def complexity(self) -> int | None:
        found = (re.fullmatch(r"complexity: ?([0-9]{1,3})", label.lower()) for label in self.labels)
        return max((int(level[1]) for level in found if level), default=None)

    def changed(self, **fields: object) -> "Task":
        return self.model_copy(update=fields)

    def shown(self, *, brief: bool = False) -> dict[str, object]:
        """Return the task's public JSON. Fields may be added, but never renamed."""
        fields = self.model_dump(mode="json", include=_BRIEF if brief else _PUBLIC)
        return fields | {"usage": self.spent.shown(), "command": self.command}


def line(text: str, option: str) -> str:
    """Return a name or a title as one masked line, or refuse it if it is empty or too long."""
    cleaned = one_line(safe_text(text))
    if not 0 < len(cleaned) <= _LINE_CHARACTERS:
        raise UsageError(
            f"{option} is {'too long' if cleaned else 'empty'}",
            remedy=f"Give it 1 to {_LINE_CHARACTERS} characters",
        )
    return cleaned


def now() -> datetime:
    return datetime.now(UTC).replace(microsecond=0)
