"""Turns the words for a review target into the two versions to compare."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

from quorum.core.errors import UsageError
from quorum.git.branches import Branches, cut_off_history, merge_base
from quorum.git.client import Git
from quorum.material.model import PullRequest, Selection

_KEYWORDS = ("working", "staged", "all")
_RANGE = re.compile(r"(.*?)(\.\.\.?)(.*)")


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


def resolve_target(git: Git, settings: Mapping[str, str], selection: Selection) -> Target:
    typed = (selection.target or "").strip() if selection.change else "all"
    if typed in _KEYWORDS or ".." in typed:
        refuse_base(selection, f"the target `{typed}`")
    branches = Branches(git, settings)
    if typed and typed not in _KEYWORDS:
        return _committed(git, branches, typed, selection.base)
    head, branch = git.commit("HEAD"), branches.current
    if typed == "all":
        return Target(git, "the whole project", head=head, branch=branch, whole_project=True)
    if typed == "staged":
        return Target(_with_commit_index(git), "the staged changes", "index", head, head, branch)
    if typed == "working" or (head is None and not selection.base):
        return Target(git, "the uncommitted work", "worktree", head, head, branch)
    head = head or branches.require("HEAD")
    base, against = branches.fork_point(head, selection.base, git.commit("MERGE_HEAD"))
    words = f"{branch or head[:12]} against {against}"
    if base == head:
        words = f"the uncommitted work on {branch or head[:12]} (no commits beyond {against})"
    return Target(git, words, "worktree", base, head, branch)


def plain_folder_target(git: Git, selection: Selection) -> Target:
    """Return the whole folder, which is the only target outside git."""
    if selection.change and (selection.target or "").strip() not in ("", "all"):
        raise UsageError(
            f"The target {selection.target!r} needs git, and {git.folder} is in no repository",
            remedy="Leave the target out to review the whole folder, or start in a repository",
        )
    refuse_base(selection, "a folder outside git")
    return Target(git, "the whole folder", whole_project=True)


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
        base, head = branches.require(start), branches.require(end)
        if found[2] == "...":
            base = merge_base(git, base, head)
        return Target(git, f"{start}{found[2]}{end}", "commit", base, head, branches.named(end))
    head = branches.require(typed, _KEYWORDS)
    if base_name:
        base, against = branches.fork_point(head, base_name)
        words = f"{typed} against {against}"
    else:
        base = _first_parent(git, head)
        words = f"the one commit {head[:12]}" + ("" if head.startswith(typed) else f" ({typed})")
    return Target(git, words, "commit", base, head, branches.named(typed))


def _first_parent(git: Git, commit: str) -> str | None:
    # Read from the object itself: at a shallow clone's edge, git pretends that there is none.
    found = re.match(rb"tree \w+\nparent (\w+)\n", git.run("cat-file", "commit", commit))
    if found is None:
        return None
    if parent := git.commit(found[1].decode()):
        return parent
    raise cut_off_history(f"the parent of {commit[:12]}")
