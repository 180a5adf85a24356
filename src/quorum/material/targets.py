"""Turns the words for a review target into the two versions to compare."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

from quorum.core.errors import UsageError
from quorum.core.projects.project import Project
from quorum.git.branches import Branches, cut_off_history, merge_base
from quorum.git.client import Git
from quorum.material.model import PullRequest, Selection
from quorum.material.surprises import surprises

_KEYWORDS = ("working", "staged", "all")
_ONE_COMMIT = "the one commit"
_RANGE = re.compile(r"(.*?)(\.\.\.?)(.*)")
_COMMIT_ID = re.compile(r"^([0-9a-f]{12})[0-9a-f]{28,52}$")
# A range from git's empty tree, under SHA-1 or SHA-256, is a whole history.
_EMPTY_TREES = (
    "4b825dc642cb6eb9a060e54bf8d69288fbee4904",
    "6ef19b41225c5369f1c104d45d8d85efa9b057b53b14b4b9b939dd74decc5321",
)


@dataclass(frozen=True)
class Target:
    git: Git
    """This repository holds the objects of both versions."""
    words: str
    source: Literal["worktree", "index", "commit"] = "worktree"
    """The reviewed files are read from here."""
    base: str | None = None
    """This is None when nothing comes before the change, or there is no change."""
    head: str | None = None
    branch: str | None = None
    whole_project: bool = False
    pull_request: PullRequest | None = None
    remote: str | None = None
    """Both versions can be fetched from this remote, if the user's repository lacks them."""
    notes: tuple[str, ...] = ()
    merged: tuple[str, ...] = ()
    """Merges have brought in other work, up to these commits, that is no part of the change."""


def resolve_target(git: Git, settings: Mapping[str, str], selection: Selection) -> Target:
    typed = (selection.target or "").strip() if selection.change else "all"
    if typed in _KEYWORDS or ".." in typed:
        refuse_base(selection, f"the target `{typed}`")
    branches = Branches(git, settings)
    merging = git.commit("MERGE_HEAD") if typed in ("", "working", "staged") else None
    target = _resolve(git, branches, typed, selection.base, merging)
    if not (target.base and target.head):
        return target
    # A branch's whole work, or a range, is all that its base would gain, from whichever branch.
    is_one_step = typed in _KEYWORDS or target.words.startswith(_ONE_COMMIT)
    merged = branches.merged_work(target.base, target.head, merging, of_any_branch=is_one_step)
    return replace(target, merged=merged)


def _resolve(
    git: Git, branches: Branches, typed: str, base_name: str | None, merging: str | None
) -> Target:
    if typed and typed not in _KEYWORDS:
        return _committed(git, branches, typed, base_name)
    head, branch = git.commit("HEAD"), branches.current
    if typed == "all":
        return Target(git, "the whole project", head=head, branch=branch, whole_project=True)
    if typed == "staged":
        return Target(_with_commit_index(git), "the staged changes", "index", head, head, branch)
    if typed == "working" or (head is None and not base_name):
        return Target(git, "the uncommitted work", "worktree", head, head, branch)
    head = head or branches.require("HEAD")
    on_default = not base_name and branch == branches.default()
    base, against = branches.fork_point(head, base_name, merging, pushed=on_default)
    words = f"{branch or head[:12]} against {against}"
    if base == head:
        words = f"the uncommitted work on {branch or head[:12]} (no commits beyond {against})"
    notes = () if base_name else surprises(git, branches, base, head)
    return Target(git, words, "worktree", base, head, branch, notes=notes)


def plain_folder_target(git: Git, selection: Selection) -> Target:
    """Return the whole folder, which is the only target outside git."""
    if selection.change and (selection.target or "").strip() not in ("", "all"):
        raise UsageError(
            f"The target {selection.target!r} needs git, and {git.folder} is in no repository",
            remedy="Leave the target out to review the whole folder, or start in a repository",
        )
    refuse_base(selection, "a folder outside git")
    return Target(git, "the whole folder", whole_project=True)


def refuse_jj_workspace(project: Project, cwd: Path, selection: Selection) -> None:
    """Git cannot see the change of a jj workspace that has no `.git` of its own."""
    if not selection.change or (selection.target or "").strip() == "all":
        return
    for folder in (cwd, *cwd.parents):
        if project.is_git and folder == project.root:
            return
        if os.path.lexists(folder / ".jj/repo"):
            raise UsageError(
                f"{folder} is a jj workspace without `.git`, so its change cannot be read",
                remedy="Start in a jj repository that is colocated with git, or review `all`",
            )


def refuse_base(selection: Selection, what: str) -> None:
    if selection.change and selection.base:
        raise UsageError(f"`--base` has no meaning for {what}", remedy="Leave `--base` out")


def _with_commit_index(git: Git) -> Git:
    """`git commit -a` and `git commit PATH` hand their hooks an index of their own."""
    if named := os.environ.get("GIT_INDEX_FILE"):
        index = os.path.realpath(named)
        own = os.path.realpath(git.text("rev-parse", "--absolute-git-dir"))
        if os.path.dirname(index) == own and os.path.isfile(index):
            return Git(git.folder, {"GIT_INDEX_FILE": index})
    return git


def _committed(git: Git, branches: Branches, typed: str, base_name: str | None) -> Target:
    base: str | None
    if found := _RANGE.fullmatch(typed):
        start, end = found[1] or "HEAD", found[3] or "HEAD"
        shown_start, shown_end = (_COMMIT_ID.sub(r"\1", name) for name in (start, end))
        if found[2] == ".." and start in _EMPTY_TREES:
            words = f"everything up to {shown_end}"
            return Target(git, words, "commit", None, branches.require(end), branches.named(end))
        base, head = branches.require(start), branches.require(end)
        if found[2] == "...":
            base = merge_base(git, base, head)
        words = f"{shown_start}{found[2]}{shown_end}"
        return Target(git, words, "commit", base, head, branches.named(end))
    tip = None if base_name else branches.other_than_default(typed)
    head = tip or branches.require(typed, _KEYWORDS)
    if base_name or tip:
        base, against = branches.fork_point(head, base_name)
        words = f"{typed} against {against}"
        if base == head:
            words = f"{typed} (no commits beyond {against})"
    else:
        base = _first_parent(git, head)
        words = f"{_ONE_COMMIT} {head[:12]}" + ("" if head.startswith(typed) else f" ({typed})")
    return Target(git, words, "commit", base, head, branches.named(typed))


def _first_parent(git: Git, commit: str) -> str | None:
    # Read from the object itself: at a shallow clone's edge, git pretends that there is none.
    found = re.match(rb"tree \w+\nparent (\w+)\n", git.run("cat-file", "commit", commit))
    if found is None:
        return None
    if parent := git.commit(found[1].decode()):
        return parent
    raise cut_off_history(f"the parent of {commit[:12]}")
