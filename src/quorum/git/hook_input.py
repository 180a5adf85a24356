"""Works out which commits a git hook has been called for."""

import os
from dataclasses import dataclass

from quorum.core.errors import UsageError
from quorum.core.text import one_line
from quorum.git.branches import Branches
from quorum.git.client import Git
from quorum.git.former_commits import is_ancestor


@dataclass(frozen=True)
class Push:
    remote_ref: str
    range: str
    """`BASE..HEAD` holds what the remote is about to gain."""
    fork: str | None
    """The branch left the others at this commit. Its earlier pushes since have not landed."""


def pushes(git: Git, remote: str | None, listing: str) -> list[Push]:
    """Read what git gives a pre-push hook. Deletions and refs with no new commit are left out."""
    if remote is None:
        remote, listing = _from_pre_commit()
    found = []
    for line in filter(str.strip, listing.split("\n")):
        # The local name comes first, and is whatever the user typed, spaces included.
        words = line.rsplit(maxsplit=3)
        if len(words) != 4:
            raise UsageError(
                f"{one_line(line, 80)!r} is not a line that git gives a pre-push hook",
                remedy="Pass the hook's input on unchanged",
            )
        _, pushed, remote_ref, replaced = words
        head = git.commit(pushed)
        if head and (base := _base(git, remote, head, git.commit(replaced))) != head:
            found.append(Push(remote_ref, f"{base}..{head}", _fork(git, remote_ref, base)))
    return found


def new_commit(git: Git) -> str | None:
    """Return the commit just made, unless a rebase is only replaying an old one."""
    folder = git.text("rev-parse", "--absolute-git-dir")
    replaying = any(os.path.isdir(f"{folder}/{name}") for name in ("rebase-merge", "rebase-apply"))
    return None if replaying else git.commit("HEAD")


def _from_pre_commit() -> tuple[str, str]:
    """The pre-commit framework keeps git's arguments and input, and sets variables instead."""
    said = {name: os.environ.get(f"PRE_COMMIT_{name}") for name in ("TO_REF", "FROM_REF")}
    remote, ref = (
        os.environ.get("PRE_COMMIT_REMOTE_NAME"),
        os.environ.get("PRE_COMMIT_REMOTE_BRANCH"),
    )
    head = said["TO_REF"] or os.environ.get("PRE_COMMIT_LOCAL_BRANCH")
    if not (remote and ref and head):
        raise UsageError(
            "The hook was not told what is being pushed",
            remedy="Pass on git's arguments and input, or use `quorum hook install pre-push`",
        )
    return remote, f"{head} {head} {ref} {said['FROM_REF'] or '-'}"


def _base(git: Git, remote: str, head: str, replaced: str | None) -> str:
    """Return the last commit before the push's new ones, or else the empty tree."""
    if replaced and is_ancestor(git, replaced, head):
        return replaced
    # After a rebase, the commits that the remote has on another branch are not this push's work.
    named = remote in git.text("remote").split("\n")
    known = [f"--remotes={remote}" if named else "--remotes", *filter(None, [replaced])]
    return _last_known(git, head, known) or git.text("hash-object", "-t", "tree", "--stdin")


def _fork(git: Git, remote_ref: str, base: str) -> str | None:
    branch = remote_ref.removeprefix("refs/heads/")
    if not git.commit(base) or Branches(git, git.settings()).known_default() in (branch, None):
        return None
    return _last_known(git, base, [f"--exclude=*/{branch}", "--remotes"])


def _last_known(git: Git, head: str, known: list[str]) -> str | None:
    """Return the newest commit up to `head` that the `known` revisions hold."""
    commits = git.text(
        "rev-list", "--boundary", "--topo-order", head, "--not", *known, "--"
    ).split()
    if not commits:
        return head
    if edges := [commit[1:] for commit in commits if commit.startswith("-")]:
        return git.text("merge-base", "--independent", *edges).split()[0]
    return None
