"""A target is where a task's commit is pushed and merged: local git, or GitHub."""

from dataclasses import dataclass
from typing import Protocol

from quorum.council.view.result import Result
from quorum.github.checks import CommitCheck
from quorum.github.reviews import PeoplesReviews
from quorum.pipeline.task import Task, TaskWait


class NeedsPerson(Exception):
    """The task can go on only once a person has done what the message says."""

    def __init__(self, message: str, awaits: TaskWait = "checkout") -> None:
        super().__init__(message)
        self.awaits = awaits


class MergeRefused(Exception):
    """The target will never merge this way, so trying again is of no use."""


@dataclass(frozen=True)
class BranchState:
    """The current head of a task's branch, and its merge commit if it was merged."""

    head: str | None
    merged_as: str | None = None


class MergeTarget(Protocol):
    """A target fetches every commit that it names. Any of its calls may be repeated."""

    @property
    def base(self) -> str: ...

    async def tip(self) -> str:
        """Return the base branch's commit."""

    async def look(self, task: Task) -> BranchState: ...

    async def push(self, task: Task, expected: str | None) -> None:
        """Move the task's branch to its head, if the branch is still where it was seen."""

    async def propose(self, task: Task) -> int | None:
        """Return the number of the task's pull request, and open one if necessary."""

    async def checks(self, task: Task) -> list[CommitCheck] | None:
        """Return the checks of the task's head, or None if the target runs no checks."""

    async def post(self, task: Task, review: Result) -> None: ...

    async def reviews(self, task: Task) -> PeoplesReviews:
        """Return what people have decided about the task's pull request."""

    async def require_safe_to_merge(self, task: Task) -> None:
        """Raise `NeedsPerson` if a merge would disturb somebody's work."""

    async def merge(self, task: Task, tip: str, tree: str) -> str | None:
        """Merge the approved commit. Return None if the base or the task's branch has moved."""

    async def discard(self, task: Task) -> None:
        """Delete the branch of a merged task, unless it holds anything else."""


def review_required(task: Task) -> NeedsPerson:
    message = (
        f"GitHub's rules hold pull request {task.pr}, most likely for a required review. "
        "The merge follows once it is approved there."
    )
    return NeedsPerson(message, "reviewer")


def merge_message(task: Task) -> tuple[str, str]:
    trailers = f"Reviewed-commit: {task.approved}\nCouncil-run: {task.runs[-1].run_id}\n"
    return f"Merge task {task.id}: {task.title}", trailers
