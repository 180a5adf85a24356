"""Where a task's commit is shown and merged: local git, or GitHub."""

from dataclasses import dataclass
from typing import Protocol

from quorum.council.view.result import Result
from quorum.github.checks import CommitCheck
from quorum.pipeline.task import Task


class NeedsPerson(Exception):
    """The task can go on only once a person has done what the message says."""


@dataclass(frozen=True)
class BranchState:
    """What has become of a task's branch."""

    head: str | None
    merged_as: str | None = None


class MergeTarget(Protocol):
    """Every commit that a forge names is in the local repository too. Any call may be repeated."""

    @property
    def base(self) -> str: ...

    async def tip(self) -> str:
        """The base branch's commit."""

    async def look(self, task: Task) -> BranchState: ...

    async def push(self, task: Task, expected: str | None) -> None:
        """Move the task's branch to its head, if the branch is still where it was seen."""

    async def propose(self, task: Task) -> int | None:
        """The number of the task's pull request, which is opened if need be."""

    async def checks(self, task: Task) -> list[CommitCheck] | None:
        """None where there is no such thing."""

    async def post(self, task: Task, review: Result) -> None: ...

    async def require_clear_way(self) -> None:
        """Raise `Held` if a merge would disturb somebody's work."""

    async def merge(self, task: Task, tip: str, tree: str) -> str | None:
        """Land the approved commit. None if the base has left `tip`, or the branch that commit."""

    async def discard(self, task: Task) -> None:
        """Delete the branch of a merged task, unless it holds anything else."""


def merge_words(task: Task) -> tuple[str, str]:
    trailers = f"Reviewed-commit: {task.approved}\nCouncil-run: {task.runs[-1].run_id}\n"
    return f"Merge task {task.id}: {task.title}", trailers
