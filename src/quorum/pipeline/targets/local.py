"""Merges branches of the user's own repository. It needs no account, and pushes nothing."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from quorum.core.errors import UsageError
from quorum.core.system.threads import run_quick, run_slow
from quorum.core.text import counted, one_line
from quorum.council.view.result import Result
from quorum.git.client import Git
from quorum.github.reviews import PeoplesReviews
from quorum.pipeline.targets import BranchState, NeedsPerson, merge_message
from quorum.pipeline.task import Task
from quorum.pipeline.worktrees import Worktrees

_UNFINISHED = ("MERGE_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD", "rebase-apply", "sequencer")
# While one of these files names a branch, that branch is in use although HEAD is detached.
_BRANCH_IN_USE_FILES = ("rebase-merge/head-name", "rebase-apply/head-name", "BISECT_START")
_FAST_FORWARD = ("--ff-only", "--quiet", "--no-squash", "--no-autostash", "--no-overwrite-ignore")


@dataclass(frozen=True)
class LocalTarget:
    worktrees: Worktrees
    base: str

    @property
    def _git(self) -> Git:
        return self.worktrees.git

    async def tip(self) -> str:
        if tip := await run_quick(self._git.commit, f"refs/heads/{self.base}"):
            return tip
        raise UsageError(
            f"There is no local branch {one_line(self.base)!r} with a commit",
            remedy="Create it, or name the branch to merge into with `--base`",
        )

    async def look(self, task: Task) -> BranchState:
        return await run_quick(self._look, task, await self.tip())

    async def push(self, task: Task, expected: str | None) -> None:
        ref = f"refs/heads/{task.branch}"
        if place := await run_quick(self._checkout_of, ref):
            raise NeedsPerson(f"Its branch is checked out in {place}. Switch to another there.")
        await run_quick(self._git.run, "update-ref", ref, str(task.head), expected or "")

    async def propose(self, task: Task) -> None:
        return None

    async def checks(self, task: Task) -> None:
        return None

    async def post(self, task: Task, review: Result) -> None:
        return None

    async def reviews(self, task: Task) -> PeoplesReviews:
        return PeoplesReviews()

    async def require_safe_to_merge(self, task: Task) -> None:
        await run_slow(self._clean_checkout, str(task.base), str(task.approved))

    async def merge(self, task: Task, tip: str, tree: str) -> str | None:
        return await run_slow(self._merge, task, tip, tree)

    async def discard(self, task: Task) -> None:
        ref = f"refs/heads/{task.branch}"
        if not await run_quick(self._checkout_of, ref):
            await run_quick(self._git.attempt, "update-ref", "-d", ref, str(task.head))

    def _look(self, task: Task, tip: str) -> BranchState:
        if task.head and self.worktrees.contains(tip, task.head):
            since = self._git.text("rev-list", "--ancestry-path", f"{task.head}..{tip}").split()
            return BranchState(task.head, merged_as=since[-1] if since else task.head)
        return BranchState(self._git.commit(f"refs/heads/{task.branch}"))

    def _merge(self, task: Task, tip: str, tree: str) -> str | None:
        ref, message = f"refs/heads/{self.base}", "\n\n".join(merge_message(task))
        commit = self.worktrees.commit(tree, [tip, str(task.approved)], message)
        checkout = self._clean_checkout(tip, tree)
        if self._git.commit(ref) != tip:
            return None
        if checkout:
            Git(checkout).run("merge", *_FAST_FORWARD, commit)
        else:
            self._git.run("update-ref", "-m", f"quorum: task {task.id}", ref, commit, tip)
        return commit

    def _clean_checkout(self, old: str, new: str) -> Path | None:
        """Return where the base is checked out, if anywhere. Raise if work is unfinished there.

        An untracked file counts only if it is in the way of the change from `old` to `new`.
        """
        ref = f"refs/heads/{self.base}"
        if (place := self._checkout_of(ref)) is None:
            return None
        git = Git(place)
        own = Path(git.text("rev-parse", "--absolute-git-dir"))
        is_detached = git.attempt("symbolic-ref", "--quiet", "HEAD").returncode
        if is_detached or any((own / name).exists() for name in _UNFINISHED):
            raise NeedsPerson(
                f"A rebase, merge or bisection of {self.base} is under way in {place}."
            )
        options = ("--porcelain", "-z", "--no-renames", "--untracked-files=all")
        if not (listed := git.text("status", *options).split("\0")[:-1]):
            return place
        touched = git.text("diff-tree", "-r", "--name-only", "-z", old, new).split("\0")[:-1]
        is_in_the_way = _overlap_with(touched)
        if changed := [line for line in listed if line[0] != "?" or is_in_the_way(line[3:])]:
            more = f" and {counted(len(changed) - 1, 'other file')}" if changed[1:] else ""
            raise NeedsPerson(
                f"{self.base} is checked out in {place} with uncommitted work: "
                f"{changed[0][3:]}{more}. Commit or stash it, and the merge follows."
            )
        return place

    def _checkout_of(self, ref: str) -> Path | None:
        for record in self._git.text("worktree", "list", "--porcelain", "-z").split("\0\0")[:-1]:
            first, *facts = record.split("\0")
            place = Path(first.removeprefix("worktree "))
            if not os.path.lexists(place / ".git"):
                continue
            if f"branch {ref}" in facts or ("detached" in facts and _uses_branch(place, ref)):
                return place
        return None


def _overlap_with(paths: list[str]) -> Callable[[str], bool]:
    """Return a test for being one of the paths, or above or below one, whatever the case."""
    files = {PurePosixPath(path.casefold()) for path in paths}
    with_folders = files | {folder for file in files for folder in file.parents}

    def overlaps(name: str) -> bool:
        path = PurePosixPath(name.casefold())
        return path in with_folders or not files.isdisjoint(path.parents)

    return overlaps


def _uses_branch(place: Path, ref: str) -> bool:
    own = Path(Git(place).text("rev-parse", "--absolute-git-dir"))
    named = (
        os.fsdecode((own / n).read_bytes()).strip()
        for n in _BRANCH_IN_USE_FILES
        if (own / n).exists()
    )
    return any(ref in (name, f"refs/heads/{name}") for name in named)
