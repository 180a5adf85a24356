"""Finds the commits of a piece of work, and those that amending, squashing or rebasing replaced."""

from collections import defaultdict

from quorum.git.client import Git

_MOST_COMMITS = 20_000


def commits_between(git: Git, base: str | None, head: str | None) -> set[str]:
    """Return none where the repository lacks them, as for a pull request from a fork."""
    if head in (None, base):
        return set()
    span = f"{base}..{head}" if base else str(head)
    listing = git.attempt("rev-list", f"--max-count={_MOST_COMMITS}", span, "--").stdout
    return set(listing.decode().split())


def former_commits(git: Git, commits: set[str], base: str | None) -> set[str]:
    """Return where a branch stood between first reaching `base` and last being at these commits."""
    former: set[str] = set()
    for log in _reflogs(git) if commits else ():
        newest = next((at for at, commit in enumerate(log) if commit in commits), len(log))
        oldest = max((at for at, commit in enumerate(log) if commit == base), default=len(log))
        former.update(log[newest : oldest + 1])
    return former


def _reflogs(git: Git) -> list[list[str]]:
    """Return each branch's commits, the newest first. Each visit of HEAD counts as a branch."""
    options = (f"--max-count={_MOST_COMMITS}", "--no-show-signature", "--format=%H %gD %gs")
    listing = git.attempt("log", "--walk-reflogs", *options, "--branches", "HEAD", "--").stdout
    logs: dict[object, list[str]] = defaultdict(list)
    visit = 0
    for entry in filter(None, listing.decode(errors="replace").split("\n")):
        commit, selector, subject = entry.split(" ", 2)
        name = selector.rpartition("@")[0]
        logs[visit if name == "HEAD" else name].append(commit)
        visit += name == "HEAD" and subject.startswith("checkout:")
    return list(logs.values())
