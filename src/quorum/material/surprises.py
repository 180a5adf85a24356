"""Writes a note where the default target may not be the change that the user has in mind."""

import shlex

from quorum.core.text import counted
from quorum.git.branches import Branches
from quorum.git.client import Git


def surprises(git: Git, branches: Branches, base: str, head: str) -> tuple[str, ...]:
    return tuple(
        filter(None, (_unpushed(git, branches, base), _stacked(git, branches, base, head)))
    )


def _unpushed(git: Git, branches: Branches, base: str) -> str | None:
    """On another branch, the default one's commits are the base, even if nobody has seen them."""
    default = branches.default()
    remotes = branches.remote_copies(default)
    if not remotes or not (count := _count(git, base, *remotes.values())):
        return None
    tracked = branches.tracked(default)
    remote = tracked if tracked and tracked in remotes else next(iter(remotes))
    return (
        f"This review leaves out {counted(count, 'unpushed commit')} on {default}. "
        f"To review that work, run `quorum q-review --base {shlex.quote(remote)}`."
    )


def _stacked(git: Git, branches: Branches, base: str, head: str) -> str | None:
    lower = branches.tracked(branches.current) if branches.current else None
    if not lower or branches.named(lower) in (None, branches.current, branches.default()):
        return None
    own = _count(git, head, base, branches.require(lower))
    if not own or not (count := _count(git, head, base) - own):
        return None
    return (
        f"This review includes {counted(count, 'commit')} of {lower}, which {branches.current} "
        f"tracks. To review this branch alone, run `quorum q-review --base {shlex.quote(lower)}`."
    )


def _count(git: Git, commit: str, *others: str) -> int:
    """Count the commits that lead to `commit` and to none of the others."""
    if commit in others:
        return 0
    return int(git.text("rev-list", "--count", commit, "--not", *others, "--"))
