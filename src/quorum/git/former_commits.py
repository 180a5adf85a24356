"""Finds the commits of a piece of work, and those that amending, squashing or rebasing replaced."""

from collections import defaultdict
from contextlib import suppress
from itertools import pairwise

from quorum.core.errors import QuorumError
from quorum.git.branches import Branches
from quorum.git.client import Git

_MOST_COMMITS = 20_000


def commits_between(git: Git, base: str | None, head: str | None) -> set[str]:
    """Return none where the repository lacks them, as for a pull request from a fork."""
    if head in (None, base):
        return set()
    span = f"{base}..{head}" if base else str(head)
    listing = git.attempt("rev-list", f"--max-count={_MOST_COMMITS}", span, "--").stdout
    return set(listing.decode().split())


def is_ancestor(git: Git, earlier: str | None, later: str | None) -> bool:
    if not (earlier and later):
        return False
    return git.attempt("merge-base", "--is-ancestor", earlier, later).returncode == 0


def former_commits(git: Git, commits: set[str], base: str | None) -> set[str]:
    """Return where a branch stood between first reaching `base` and last being at these commits."""
    former: set[str] = set()
    for log in _reflogs(git) if commits else ():
        newest = next((at for at, commit in enumerate(log) if commit in commits), len(log))
        oldest = max((at for at, commit in enumerate(log) if commit == base), default=len(log))
        former.update(log[newest : oldest + 1])
    return former


def unmerged_work(git: Git, head: str | None) -> set[str]:
    """Return the present and former commits that lead from the default branch to `head`."""
    with suppress(QuorumError):
        if head:
            fork = Branches(git, git.settings()).fork_point(head, None, pushed=True)[0]
            commits = commits_between(git, fork, head)
            return (commits | former_commits(git, commits, fork)) - {fork}
    return set()


def way_here(git: Git, head: str | None, commits: set[str]) -> tuple[set[str], set[str]]:
    """Follow this work back through pulls, merges, rebases and resets.

    Return where HEAD stood on the way, and the commits that a reset took back.
    """
    log = _entries(git, "HEAD") if head else []
    stood: set[str] = set()
    undone: set[str] = set()
    for (commit, _, subject), (before, _, _) in pairwise(log if log and log[0][0] == head else []):
        is_own = (commit in commits or commit in undone) and subject.startswith("commit")
        if commit != before and not (is_own or subject.startswith(("pull", "merge", "rebase"))):
            if not (subject.startswith("reset") and is_ancestor(git, commit, before)):
                break
            dropped = commits_between(git, commit, before)
            undone |= (dropped | former_commits(git, dropped, commit)) - {commit}
        stood.add(before)
    return stood, undone


def _entries(git: Git, *refs: str) -> list[list[str]]:
    """Return the commit, the selector and the subject of each reflog entry, the newest first."""
    options = (f"--max-count={_MOST_COMMITS}", "--no-show-signature", "--format=%H %gD %gs")
    listing = git.attempt("log", "--walk-reflogs", *options, *refs, "--").stdout
    return [entry.split(" ", 2) for entry in listing.decode(errors="replace").split("\n") if entry]


def _reflogs(git: Git) -> list[list[str]]:
    """Return each branch's commits, the newest first. Each visit of HEAD counts as a branch."""
    logs: dict[object, list[str]] = defaultdict(list)
    visit = 0
    for commit, selector, subject in _entries(git, "--branches", "HEAD"):
        name = selector.rpartition("@")[0]
        logs[visit if name == "HEAD" else name].append(commit)
        visit += name == "HEAD" and subject.startswith("checkout:")
    return list(logs.values())
