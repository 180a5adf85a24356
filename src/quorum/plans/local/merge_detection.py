"""Notices that a plan's branch has merged, by whatever method. It changes nothing in git."""

import re
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from quorum.core.errors import QuorumError
from quorum.core.projects.project import Project
from quorum.git.branches import Branches, merge_base
from quorum.git.client import Git
from quorum.plans.records import Branch
from quorum.plans.validation import clean

_LOCAL = "refs/heads/"
_MOST_COMMITS = "--max-count=200"


class History:
    """A repository's branches at one moment."""

    def __init__(self, project: Project) -> None:
        self._root, self._tips = project.root, dict[str, str]()
        self.current: str | None = None
        fields = "--format=%(HEAD)%(objectname) %(refname)"
        asked = "for-each-ref", fields, _LOCAL, "refs/remotes/"
        listing = Git(project.root).text(*asked) if project.is_git else ""
        for line in filter(None, listing.split("\n")):
            commit, ref = line[1:].split(" ")
            if ref.startswith(_LOCAL):
                self._tips[name := ref.removeprefix(_LOCAL)] = commit
                if line[0] == "*" and clean(name) == name:
                    self.current = name
        self.default, self._targets = _default(project.root, listing)

    def track(self, name: str, *, finished: bool = False) -> Branch:
        """Start tracking a branch. Until it is finished, commits it came with are not its work."""
        branch = Branch(name=name, start=(tip := self._tips.get(name)))
        if tip and not self._is_merged(tip):
            branch.work = (
                tip if finished or _last_commit_made(self._root, name, None, tip) else None
            )
        return branch

    def is_unmoved(self, branch: Branch) -> bool:
        return self._tips.get(branch.name) == branch.start

    def follow(self, branch: Branch) -> Branch | None:
        """Return the branch as it is now, or None once its work has merged."""
        tip = self._tips.get(branch.name)
        if (tip == branch.start and not branch.work) or branch.name == self.default:
            return branch
        if tip and not self._is_merged(tip):
            return branch.model_copy(update={"work": tip})
        # The tip alone proves nothing: a branch with no work of its own may have been updated.
        work = (
            tip and _last_commit_made(self._root, branch.name, branch.start, tip)
        ) or branch.work
        return None if work and self._is_merged(work) else branch

    def _is_merged(self, commit: str) -> bool:
        """Tell whether the default branch has the commit's work, here or on a remote."""
        return any(_has_landed(self._root, commit, target) for target in self._targets)


@lru_cache(maxsize=16)
def _default(root: Path, listing: str) -> tuple[str | None, frozenset[str]]:
    git = Git(root)
    with suppress(QuorumError):
        name = Branches(git, git.settings()).default()
        tips = re.findall(rf"(?m)^.(\w+) refs/(?:heads|remotes/[^/]+)/{re.escape(name)}$", listing)
        return name, frozenset(tips)
    return None, frozenset()


@lru_cache(maxsize=4096)
def _last_commit_made(root: Path, name: str, start: str | None, tip: str) -> str | None:
    """Return the reflog's newest commit since `start`. `tip` only keeps the cache fresh."""
    asked = "log", "--walk-reflogs", "--no-show-signature", _MOST_COMMITS, "--format=%H %gs"
    for line in Git(root).attempt(*asked, _LOCAL + name, "--").stdout.splitlines():
        commit, _, action = line.decode(errors="replace").partition(" ")
        if commit == start:
            break
        if action.startswith(("commit:", "commit (amend)", "cherry-pick", "revert")):
            return commit
    return None


@lru_cache(maxsize=4096)
def _has_landed(root: Path, commit: str, target: str) -> bool:
    git = Git(root)
    # History that is cut off or has been pruned leaves a plan open, which is the safe side.
    with suppress(QuorumError):
        base = merge_base(git, commit, target)
        if base in (commit, target):
            return base == commit
        landed = _patches_between(root, base, target)
        squashed, rebased = (
            _patches(git, f"{commit} {base}\n"),
            _patches_between(root, base, commit),
        )
        return any(patches and patches <= landed for patches in (squashed, rebased))
    return False


@lru_cache(maxsize=64)
def _patches_between(root: Path, base: str, tip: str) -> frozenset[bytes]:
    git = Git(root)
    return _patches(
        git, git.text("rev-list", "--no-merges", _MOST_COMMITS, f"{base}..{tip}") + "\n"
    )


def _patches(git: Git, commits: str) -> frozenset[bytes]:
    """Return a fingerprint of each commit's change, which survives a rebase or cherry-pick."""
    plain = "--no-ext-diff", "--no-textconv", "--full-index"
    changes = git.run("diff-tree", "--stdin", "-p", *plain, stdin=commits.encode())
    lines = git.run("patch-id", "--stable", stdin=changes).splitlines()
    return frozenset(line.split()[0] for line in lines)
