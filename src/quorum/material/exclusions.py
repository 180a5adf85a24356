"""Decides which files no seat may see: secret files, and those that `.quorumignore` names."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cache, partial
from pathlib import Path

from quorum.core.errors import UsageError
from quorum.core.masking import has_secret_name_hint, is_secret_path
from quorum.core.text import one_line
from quorum.core.text.decoding import decode_document
from quorum.git.client import Git, is_on
from quorum.material.files import by_folder, open_regular
from quorum.material.ignore_patterns import IgnorePattern, hides, read_line
from quorum.material.limits import MB
from quorum.material.source.listing import SUBMODULE, Entry, is_unsafe

IGNORE_FILE = ".quorumignore"
# These stand in for rules that a partial clone lacks, which could hide any file of their folder.
_UNFETCHED = b"# The rules are not fetched.\n*\n"

IgnoreFiles = Callable[[str], bytes | None]
"""Returns one version of the ignore file at a path, or None if there is none."""

_InForce = tuple[tuple[str, list[IgnorePattern]], ...]
"""The patterns of a folder and of those above it, the nearest first, each with its folder."""


class Exclusions:
    """Applies every version of `.quorumignore`, so that a change cannot uncover a hidden file."""

    def __init__(
        self,
        root: Path,
        settings: Mapping[str, str],
        *,
        before: IgnoreFiles,
        in_change: IgnoreFiles,
        local: IgnoreFiles,
    ) -> None:
        version = partial(_Version, root, is_on(settings, "core.ignorecase", default=False))
        self._versions = [
            version(before, "ignored"),
            version(in_change, "hidden-by-change"),
            version(local, "ignored"),
            version(_personal_rules(root), "ignored"),
        ]
        self._versions_in = cache(self._versions_with_rules)

    def reason(self, path: str) -> str | None:
        if is_unsafe(path):
            return "unsafe-path"
        if is_secret_path(path):
            return "secret"
        folder = path[: path.rfind("/") + 1]
        for version in self._versions_in(folder):
            if version.hides_file(folder, path):
                return "not-fetched" if path.startswith(version.unfetched) else version.reason
        return None

    def hidden(self, paths: Iterable[str]) -> Iterator[str]:
        """Yield the paths that have a `reason`. Most folders are cleared with one look."""
        for folder, names in by_folder(paths).items():
            together = folder + "/".join(names)
            if is_unsafe(together) or has_secret_name_hint(together) or self._versions_in(folder):
                yield from filter(self.reason, (folder + name for name in names))

    def _versions_with_rules(self, folder: str) -> list["_Version"]:
        """Return the versions that have rules for a folder. Mostly they are all the same."""
        rules = [version.in_force(folder) for version in self._versions]
        return [v for n, v in enumerate(self._versions) if rules[n] not in [(), *rules[:n]]]


class _Version:
    """Applies one version of the ignore files, from the root down, as git does."""

    def __init__(self, root: Path, ignore_case: bool, files: IgnoreFiles, reason: str) -> None:
        self._root, self._ignore_case, self._files, self.reason = root, ignore_case, files, reason
        self.unfetched: tuple[str, ...] = ()
        self._folders: dict[str, _InForce | None] = {"": self._own("")}

    def hides_file(self, folder: str, path: str) -> bool:
        in_force = self.in_force(folder)
        if in_force and path == folder + IGNORE_FILE:
            # An ignore file cannot hide itself, or a change to it would go unseen.
            in_force = tuple(rules for rules in in_force if rules[0] != folder)
        return in_force is None or _is_hidden(in_force, path)

    def in_force(self, folder: str) -> _InForce | None:
        """Return None if the folder is hidden. Then no pattern can uncover what is in it."""
        unknown = []
        while folder not in self._folders:
            unknown.append(folder)
            folder = folder[: folder.rfind("/", 0, -1) + 1]
        found = self._folders[folder]
        for folder in reversed(unknown):
            if found is None or _is_hidden(found, folder):
                found = None
            else:
                found = self._own(folder) + found
            self._folders[folder] = found
        return found

    def _own(self, folder: str) -> _InForce:
        rules = self._files(path := folder + IGNORE_FILE)
        if rules == _UNFETCHED:
            self.unfetched += (folder,)
        return ((folder, _patterns(self._root, path, rules, self._ignore_case)),) if rules else ()


def _patterns(root: Path, path: str, rules: bytes, ignore_case: bool) -> list[IgnorePattern]:
    patterns = []
    for number, saved in enumerate(decode_document(rules).split("\n"), 1):
        # PowerShell's `>>` appends in UTF-16, which puts a NUL beside each ASCII character.
        line = saved.replace("\0", "")
        try:
            if line != saved and not (line.isascii() and line.isprintable()):
                raise ValueError("it is not in the encoding of the rest of the file")
            patterns += read_line(line, (root / path).parent, ignore_case=ignore_case)
        except ValueError as error:
            raise UsageError(
                f"Line {number} of {one_line(path)} cannot be read: {error}",
                remedy="Write a plain pattern in UTF-8, and commit it if the line is committed",
            ) from None
    return patterns


def _is_hidden(in_force: _InForce, path: str) -> bool:
    for folder, patterns in in_force:
        if (verdict := hides(patterns, path[len(folder) :])) is not None:
            return verdict
    return False


def stored_rules(git: Git, files: Mapping[str, Entry]) -> IgnoreFiles:
    entries = {path: files[path] for path in ignore_files(files)}
    blobs = {path: e.blob for path, e in entries.items() if e.mode != SUBMODULE and e.blob}

    @cache
    def read(path: str) -> bytes | None:
        if path not in blobs:
            return None
        done = git.attempt("cat-file", "blob", blobs[path])
        return _UNFETCHED if done.returncode else done.stdout

    return read


def ignore_files(paths: Iterable[str]) -> list[str]:
    return [p for p in paths if IGNORE_FILE in p and p.rpartition("/")[2] == IGNORE_FILE]


def local_rules(root: Path) -> IgnoreFiles:
    """Return the working tree's rules. Those of a repository inside it are that one's own."""

    @cache
    def read(path: str) -> bytes | None:
        if not os.path.lexists(f"{root}/{path}"):
            return None
        folders = Path(path).parents[:-1]
        is_foreign = any(os.path.lexists(root / folder / ".git") for folder in folders)
        return None if is_foreign else _read_rules(root / path)

    return read


def _personal_rules(root: Path) -> IgnoreFiles:
    """Return the main worktree's untracked rules, which git does not copy to a linked one."""
    if not os.path.isfile(root / ".git"):
        return lambda path: None
    shared = Path(Git(root).text("rev-parse", "--path-format=absolute", "--git-common-dir"))
    main, local = Git(shared.parent), local_rules(shared.parent)

    def read(path: str) -> bytes | None:
        rules = local(path) if shared.name == ".git" else None
        return rules if rules and not main.attempt("ls-files", "--", path).stdout else None

    return read


def _read_rules(path: Path) -> bytes:
    """Refuse unreadable rules, which could hide any file."""
    try:
        if file := open_regular(path):
            with file:
                if len(rules := file.read(MB + 1)) <= MB:
                    return rules
    except OSError:
        pass
    raise UsageError(
        f"{path} cannot be read",
        remedy="Make it a regular, readable file of at most 1 MB, not a link",
    )
