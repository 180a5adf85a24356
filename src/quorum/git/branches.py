"""Finds the default branch, and the commit where a line of work left it."""

import os
import re
from collections.abc import Mapping
from contextlib import suppress

from quorum.core.errors import UsageError, suggest
from quorum.core.text import display_name
from quorum.git.client import Git

_USUAL_DEFAULTS = ("main", "master", "trunk", "develop")
_LOCAL, _REMOTE, _TAG = "refs/heads/", "refs/remotes/", "refs/tags/"
_FULL_NAME = re.compile(r"^(?:refs/)?(?:heads|remotes)/")
_MAX_NAMES_OFFERED = 8


class Branches:
    """Holds a repository's local and remote branches, which are read once."""

    def __init__(self, git: Git, settings: Mapping[str, str]) -> None:
        self._git, self._settings = git, settings
        self.current: str | None = None
        self._commits: dict[str, dict[str, str]] = {}
        self._remote_defaults: dict[str, str] = {}
        fields = "--format=%(HEAD)%00%(refname)%00%(objectname)%00%(symref)"
        for line in filter(None, git.text("for-each-ref", fields, _LOCAL, _REMOTE).split("\n")):
            mark, ref, commit, leads_to = line.split("\0")
            remote, name = _split_ref(ref)
            if remote and name == "HEAD":
                if leads_to:
                    self._remote_defaults[remote] = _split_ref(leads_to)[1]
                continue
            self._commits.setdefault(name, {})[f"{remote}/{name}" if remote else name] = commit
            if mark == "*":
                self.current = name

    def named(self, revision: str) -> str | None:
        """Return the branch that a revision names, or None if it is not just a branch's name."""
        if revision in ("HEAD", "@"):
            return self.current
        labels = (revision, _FULL_NAME.sub("", revision))
        names = (name for label in labels for name, tips in self._commits.items() if label in tips)
        return next(names, None)

    def other_than_default(self, revision: str) -> str | None:
        """Return the tip of the branch that a revision names, unless it is the default branch."""
        name = None if revision in ("HEAD", "@") else self.named(revision)
        if name is None or name == self.default():
            return None
        tips = self._commits[name]
        return tips.get(revision) or tips[_FULL_NAME.sub("", revision)]

    def remote_copies(self, name: str) -> dict[str, str]:
        """Return the tip of each remote's copy of a branch."""
        return {label: tip for label, tip in self._commits.get(name, {}).items() if label != name}

    def tracked(self, name: str) -> str | None:
        """Return the branch that a local branch is set to follow."""
        remote, ref = (self._settings.get(f"branch.{name}.{key}") for key in ("remote", "merge"))
        if not remote or not ref:
            return None
        return ("" if remote == "." else f"{remote}/") + ref.removeprefix(_LOCAL)

    def fork_point(
        self, head: str, base: str | None, merging: str | None = None, *, pushed: bool = False
    ) -> tuple[str, str]:
        """Return the newest commit that `head` shares with the base, and that base's name.

        With `pushed`, the base's own commits count only once a remote has them.
        """
        name = base or self.default()
        tips = self._commits.get(name) or {name: self.require(name)}
        if pushed and self._shared(head, remotes := self.remote_copies(name)):
            tips = remotes
        found = merge_base(self._git, head, *tips.values())
        # In the middle of merging the base in, the working tree already holds the base's work.
        if merging and self._leads_to(found, merging):
            found = merge_base(self._git, merging, *tips.values())
        return found, next((label for label, tip in tips.items() if tip == found), next(iter(tips)))

    def merged_work(
        self, base: str, head: str, merging: str | None, *, of_any_branch: bool
    ) -> tuple[str, ...]:
        """Return the newest commits of others' work that merges have brought in since `base`.

        That work was on the default branch, or on any pushed branch, apart from the merge. Work
        that comes to the default branch from another is new there, and is never left out.
        """
        span = ("--first-parent", "--merges", "--parents", f"{base}..{head}", "--")
        listing = self._git.text("rev-list", *span) if base != head else ""
        merges = [line.split() for line in listing.splitlines()]
        sides: list[tuple[str | None, str]] = [(m[0], side) for m in merges for side in m[2:]]
        if merging:
            sides.append((None, merging))
        if is_push := self._is_push(base, head):
            # A fast-forward to the default branch leaves no merge commit.
            sides.append((None, head))
        if not sides or not (default := self.known_default()):
            return ()
        published = self.remote_copies(default) or self._commits[default]
        others = dict(published)
        if (of_any_branch or is_push) and self._shared(base, published) != base:
            for name in self._commits:
                others |= self.remote_copies(name)
        found = set()
        for merge, side in sides:
            tips = published if side == head else others
            if merge:
                holders = self._git.text(
                    "for-each-ref", "--format=%(objectname)", "--contains", merge
                )
                tips = {label: tip for label, tip in tips.items() if tip not in holders}
            if (shared := self._shared(side, tips)) and not self._leads_to(shared, base):
                found.add(shared)
        newest = self._git.text("merge-base", "--independent", *sorted(found)) if found else ""
        return tuple(newest.split())

    def require(self, revision: str, also_valid: tuple[str, ...] = ()) -> str:
        if commit := self._git.commit(revision):
            return commit
        if os.path.lexists(self._git.folder / revision):
            remedy = "To review only that file or folder, give it with `--path`"
        else:
            tags = self._git.text("for-each-ref", "--format=%(refname:strip=2)", _TAG).split()
            names = [*also_valid, *map(display_name, self._labels() + tags), "HEAD"]
            remedy = suggest(revision, names)
            if len(names) > _MAX_NAMES_OFFERED and remedy.startswith("Use one of"):
                remedy = f"{suggest(revision, names[:_MAX_NAMES_OFFERED])}, or another revision"
        raise UsageError(f"{revision!r} names no commit in this repository", remedy=remedy)

    def default(self) -> str:
        declared = self._remote_defaults
        preferred = [declared.get("upstream"), declared.get("origin"), *declared.values()]
        names = [*preferred, self._settings.get("init.defaultbranch"), *_USUAL_DEFAULTS]
        if name := next((name for name in names if name in self._commits), None):
            return name
        # A lone remote branch proves nothing: a single-branch clone has one too.
        if self.current and self._labels() == [self.current]:
            return self.current
        raise UsageError(
            "The default branch is not known here: no remote names one, and there is no "
            + ", ".join(_USUAL_DEFAULTS),
            remedy="Name the branch to compare against with `--base`, fetching it first if need be",
        )

    def known_default(self) -> str | None:
        with suppress(UsageError):
            return self.default()
        return None

    def _is_push(self, base: str, head: str) -> bool:
        """Return whether a range is what the pushed copy of a side branch lacks."""
        return base != head and any(
            tips.get(name) == head and base in tips.values() and name != self.known_default()
            for name, tips in self._commits.items()
        )

    def _shared(self, commit: str, tips: Mapping[str, str]) -> str | None:
        """Return the newest commit that `commit` shares with any of the tips, if there is one."""
        found = self._git.attempt("merge-base", commit, *tips.values()).stdout if tips else b""
        return found.decode().strip() or None

    def _leads_to(self, earlier: str, later: str) -> bool:
        return self._git.attempt("merge-base", "--is-ancestor", earlier, later).returncode == 0

    def _labels(self) -> list[str]:
        return [label for tips in self._commits.values() for label in tips]


def merge_base(git: Git, commit: str, *others: str) -> str:
    """Return the newest commit that `commit` shares with any of the others."""
    done = git.attempt("merge-base", commit, *others)
    if done.returncode == 0:
        return done.stdout.decode().strip()
    if done.returncode != 1 or done.stderr:
        raise git.failure("merge-base", done.stderr)
    if git.text("rev-parse", "--is-shallow-repository") == "true":
        raise cut_off_history("the point where the work left its base")
    raise UsageError(
        "The work and its base have no history in common",
        remedy="Name another base with `--base`, compare two commits with `A..B`, or review `all`",
    )


def cut_off_history(missing: str) -> UsageError:
    return UsageError(
        f"This shallow clone does not reach {missing}",
        remedy="Run `git fetch --unshallow` (in CI, check out with `fetch-depth: 0`)",
    )


def _split_ref(ref: str) -> tuple[str, str]:
    """Return the remote, if any, and the branch."""
    if ref.startswith(_LOCAL):
        return "", ref.removeprefix(_LOCAL)
    remote, _, name = ref.removeprefix(_REMOTE).partition("/")
    return remote, name
