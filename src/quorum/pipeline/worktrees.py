"""Moves files between commits and workers' folders.

git runs here with a scratch git folder of its own and the repository's objects, so neither a
worker's `.git` nor the user's index, hooks and filters have any part in it.
"""

import os
import re
import tempfile
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence, Set
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property, lru_cache
from pathlib import Path

from quorum.git.client import NO_USER_SETTINGS, Git
from quorum.git.former_commits import is_ancestor
from quorum.material.exclusions import Exclusions, local_rules, stored_rules
from quorum.material.source.listing import SUBMODULE, Entry, read_tree, read_untracked
from quorum.pipeline.secrets.trees import TreeSecrets
from quorum.sandbox.workspace import remove_folder

MAX_FILE_BYTES = 100 * 1024 * 1024

_NO_DRIVERS = "* -filter -ident !working-tree-encoding !merge !conflict-marker-size\n"
_AS_THEY_ARE = f"{_NO_DRIVERS}* -text\n"
# People usually ignore these in their own git settings, which do not apply here.
_ALWAYS_IGNORED = "__pycache__/\nnode_modules/\n.DS_Store\n"
# Running a project's tests leaves these behind, and nobody means to commit them.
_LEFTOVER = re.compile(
    r"(?:^|/)(?:__pycache__|node_modules|\.DS_Store|\.?venv|\.[tn]ox|\.hypothesis|\.nyc_output"
    r"|\.[^/]*cache|\.coverage[^/]*|[^/]*\.(?:egg-info|pyc|tsbuildinfo))(?:/|$)"
)
# Without its filter, such a file would be committed in full, or unencrypted.
_STORING_FILTER = re.compile("^lfs$|crypt|sops")
_NAME, _EMAIL = "Code Quorum", "code-quorum@localhost"
_ROLES = ("AUTHOR", "COMMITTER")


@dataclass(frozen=True)
class Combined:
    tree: str
    """Files that have conflicts hold conflict markers in this tree."""
    conflicts: list[str] | None
    """This is None if the merge is clean."""


class Unreviewable(Exception):
    def __init__(self, files: dict[str, str]) -> None:
        self.files = files
        """This maps each path to the reason why it cannot be committed."""


class Worktrees:
    """`git` runs in the user's repository. Commits and trees are always named by their ids."""

    def __init__(self, git: Git, scratch: Path) -> None:
        self.git, self.scratch, self._secrets = git, scratch, TreeSecrets()
        self.tree = lru_cache(lambda commit: git.text("rev-parse", f"{commit}^{{tree}}"))
        # A turn reads the listings of its base and its start several times. They can be large.
        self._files = lru_cache(maxsize=2)(lambda tree: read_tree(git, tree))

    def lay_out(self, folder: Path, base: str, tree: str, *, whole: bool) -> list[str]:
        """Fill a folder with `tree`, and return the paths that are withheld.

        Its own `.git` holds the files of `base`, and no history. Unless `whole` is set, both lack
        the secret and hidden files, and have placeholders for tokens and keys.
        """
        remove_folder(folder)
        folder.mkdir(mode=0o700)
        with self._scratch_git(folder) as git:
            shown, exclusions = [], None if whole else self._exclusions(base)
            for each in dict.fromkeys((base, tree)):
                git.run("read-tree", each)
                files = self._files(each) if exclusions else {}
                hidden = list(filter(exclusions.reason, files)) if exclusions else []
                _update_index(git, "--force-remove", hidden)
                self._secrets.hide(git, _without(files, hidden))
                shown.append(git.text("write-tree"))
            git.run("checkout-index", "--all")
            own = Git(folder, NO_USER_SETTINGS | _identity({}))
            own.run("init", "--quiet", "--template=", "--initial-branch=task", self._format)
            wanted = f"{shown[0]}\n".encode()
            with tempfile.TemporaryDirectory(dir=self.scratch) as packs:
                git.run("pack-objects", "--quiet", "--revs", f"{packs}/pack", stdin=wanted)
                for pack in Path(packs).iterdir():
                    pack.rename(folder / ".git/objects/pack" / pack.name)
        own.run("update-ref", "HEAD", own.text("commit-tree", "-m", "The base", shown[0]))
        own.run("read-tree", "HEAD")
        own.attempt("update-index", "-q", "--refresh")
        return hidden

    def take_in(self, folder: Path, base: str, start: str, withheld: Set[str]) -> str:
        """Store the files of a folder that was filled from `start`, and return their tree."""
        exclusions, (changed, gone) = self._exclusions(base), self._changes(folder, start, withheld)
        flaws = {path: _flaw(folder, path, exclusions, withheld) for path in changed}
        if unfit := {path: flaw for path, flaw in flaws.items() if flaw}:
            raise Unreviewable(unfit)
        if filtered := self._filtered(folder, changed):
            raise Unreviewable(filtered)
        # A file stored with line ends that its attributes forbid is dirty in every checkout.
        with self._scratch_git(folder, _NO_DRIVERS) as git:
            git.run("read-tree", start)
            _update_index(git, "--force-remove", gone - withheld)
            _update_index(git, "--add", changed)
            written = read_tree(git, git.text("write-tree"))
            own = {path: written[path] for path in changed}
            if misplaced := self._secrets.restore(git, own, map(self._files, (base, start))):
                raise Unreviewable(misplaced)
            return git.text("write-tree")

    def ignored(self, folder: Path, start: str) -> list[str]:
        """Return the new files that `take_in` leaves out, since git ignores them."""
        with self._scratch_git(folder) as git:
            git.run("read-tree", start)
            listing = git.text("ls-files", "--others", "--ignored", "--exclude-standard", "-z")
        found = (path for path in listing.split("\0")[:-1] if not _LEFTOVER.search(path))
        return sorted(found, key=lambda path: (path.count("/"), path))

    def withheld_files(self, base: str, tree: str, limit: int) -> Iterator[tuple[str, bytes]]:
        """Yield the path and the first `limit` bytes of each file that a worker is not given."""
        exclusions, files = self._exclusions(base), self._files(tree)
        paths = [p for p in filter(exclusions.reason, files) if files[p].mode != SUBMODULE]
        yield from zip(paths, self.git.blobs([files[p].blob for p in paths], limit), strict=True)

    def secrets(self, tree: str) -> set[bytes]:
        """Return the tokens and the lines of keys that a tree holds."""
        return self._secrets.values(self.git, tree)

    def combine(self, base: str, ours: str, theirs: str) -> Combined:
        """Merge two changes of `base`, whatever their histories."""
        if ours == base:
            return Combined(self.tree(theirs), None)
        with self._scratch_git() as git:

            def stand_in(commit: str, *options: str) -> str:
                return git.text("commit-tree", "-m", "", *options, self.tree(commit))

            root = stand_in(base)
            for name, commit in (("newer-base", ours), ("this-task", theirs)):
                git.run("update-ref", f"refs/heads/{name}", stand_in(commit, "-p", root))
            listing = ("--write-tree", "--name-only", "--no-messages", "-z")
            done = git.attempt("merge-tree", *listing, "newer-base", "this-task")
            if not done.stdout:
                raise git.failure("merge-tree", done.stderr)
        tree, *paths = os.fsdecode(done.stdout).split("\0")[:-1]
        return Combined(tree, list(dict.fromkeys(paths)) if done.returncode else None)

    def unresolved(self, base: str, head: str) -> list[str]:
        """Return the files in which a change leaves one of `combine`'s conflict markers."""
        with self._scratch_git() as git:
            marker = "-G^(<{7} newer-base|>{7} this-task)(:|\r?$)"
            listing = git.text("diff-tree", "-r", "--name-only", "-z", marker, base, head)
        return listing.split("\0")[:-1]

    def diff(self, old: str, new: str) -> bytes:
        with self._scratch_git() as git:
            return git.run("diff-tree", "--patch", "--find-renames", old, new, "--")

    def changed_paths(self, old: str, new: str) -> list[str]:
        """Return the paths that differ, apart from those that are withheld."""
        listing = self.git.text("diff-tree", "-r", "--name-only", "-z", old, new)
        exclusions = self._exclusions(new)
        return [path for path in listing.split("\0")[:-1] if not exclusions.reason(path)]

    def commit(
        self, tree: str, parents: Sequence[str], message: str, at: datetime | None = None
    ) -> str:
        """Make a commit. With a time in `at`, the same arguments always give the same commit."""
        options = [word for parent in parents for word in ("-p", parent)]
        dates = {f"GIT_{role}_DATE": at.isoformat() for role in _ROLES} if at else {}
        git = Git(self.git.folder, _identity(self.git.settings()) | dates)
        return git.run("commit-tree", *options, tree, stdin=message.encode()).decode().strip()

    def contains(self, commit: str, ancestor: str) -> bool:
        return is_ancestor(self.git, ancestor, commit)

    def _changes(self, folder: Path, start: str, withheld: Set[str]) -> tuple[list[str], set[str]]:
        """Return the paths that are new or altered, and those that are gone. Store no new file."""
        with self._scratch_git(folder) as git:
            git.run("read-tree", start)
            before = self._files(start)
            self._secrets.hide(git, _without(before, withheld))
            shown = git.text("write-tree")
            known = {path for path, entry in before.items() if entry.mode != SUBMODULE}
            kept = {path for path in known if _is_there(folder, path)}
            # `git add` is avoided, because it would start git in any repository the worker made.
            new = [path for path in read_untracked(git) if _is_there(folder, path)]
            new += [f"{path}/" for path in before.keys() - known if _is_filled(folder / path)]
            _update_index(git, "--info-only", kept)
            altered = git.text("diff-index", "--cached", "--name-only", "-z", shown, "--")
        return sorted([*new, *altered.split("\0")[:-1]]), known - kept

    def _filtered(self, folder: Path, paths: Sequence[str]) -> dict[str, str]:
        """Return the files that only a filter of the user's can store. No filter runs here."""
        with self._scratch_git(folder, attributes="") as git:
            listing = git.run("check-attr", "-z", "--stdin", "filter", stdin=_list(paths))
        words = os.fsdecode(listing).split("\0")[:-1]
        return {
            path: f"needs the git filter {name}"
            for path, name in zip(words[::3], words[2::3], strict=True)
            if _STORING_FILTER.search(name)
        }

    def _exclusions(self, base: str) -> Exclusions:
        rules = stored_rules(self.git, self._files(base))
        root, settings = self.git.folder, self.git.settings()
        return Exclusions(root, settings, before=rules, in_change=rules, local=local_rules(root))

    @cached_property
    def _format(self) -> str:
        return f"--object-format={self.git.text('rev-parse', '--show-object-format')}"

    @cached_property
    def _objects(self) -> str:
        return self.git.text("rev-parse", "--path-format=absolute", "--git-path", "objects")

    @cached_property
    def _empty_git(self) -> dict[str, bytes]:
        """Return the files of a new git folder. Its settings say what this file system can do."""
        with tempfile.TemporaryDirectory(dir=self.scratch) as name:
            own = Path(name)
            Git(own, NO_USER_SETTINGS).run("init", "-q", "--bare", "--template=", self._format)
            files = filter(Path.is_file, own.rglob("*"))
            return {str(file.relative_to(own)): file.read_bytes() for file in files}

    @contextmanager
    def _scratch_git(
        self, folder: Path | None = None, attributes: str = _AS_THEY_ARE
    ) -> Iterator[Git]:
        rules = {"info/attributes": attributes.encode(), "info/exclude": _ALWAYS_IGNORED.encode()}
        with tempfile.TemporaryDirectory(dir=self.scratch) as name:
            own = Path(name)
            (own / "refs").mkdir()
            for path, content in (self._empty_git | rules).items():
                (own / path).parent.mkdir(exist_ok=True)
                (own / path).write_bytes(content)
            places = {"GIT_DIR": name, "GIT_OBJECT_DIRECTORY": self._objects}
            places |= {"GIT_WORK_TREE": str(folder)} if folder else {}
            yield Git(folder or own, NO_USER_SETTINGS | places | _identity({}))


def _update_index(git: Git, how: str, paths: Collection[str]) -> None:
    if paths:
        git.run("update-index", how, "-z", "--stdin", stdin=_list(paths))


def _without(files: Mapping[str, Entry], paths: Iterable[str]) -> dict[str, Entry]:
    return {path: files[path] for path in files.keys() - paths}


def _identity(settings: dict[str, str]) -> dict[str, str]:
    own = {
        "NAME": settings.get("user.name") or _NAME,
        "EMAIL": settings.get("user.email") or _EMAIL,
    }
    return {f"GIT_{role}_{key}": own[key] for role in _ROLES for key in own}


def _is_there(folder: Path, path: str) -> bool:
    """Tell whether git would see a file, link or nested repository that is not behind a link."""
    file = folder / path
    if os.path.realpath(file.parent) != str(file.parent):
        return False
    return path.endswith("/") or os.path.islink(file) or os.path.isfile(file)


def _is_filled(submodule: Path) -> bool:
    """Tell whether a submodule's folder holds files but no checkout. Such files would be lost."""
    names = os.listdir(submodule) if submodule.is_dir() else []
    return bool(names) and ".git" not in names


def _flaw(folder: Path, path: str, exclusions: Exclusions, withheld: Set[str]) -> str | None:
    if path.endswith("/"):
        return "nested-repository"
    if path in withheld:
        return exclusions.reason(path) or "ignored"
    too_large = (folder / path).lstat().st_size > MAX_FILE_BYTES
    return exclusions.reason(path) or ("too-large" if too_large else None)


def _list(paths: Iterable[str]) -> bytes:
    return b"".join(os.fsencode(path) + b"\0" for path in paths)
