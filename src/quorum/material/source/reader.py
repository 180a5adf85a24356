"""Reads the old and new files of a change, and fills the snapshot with the new ones.

Each reviewed file is read once. The diff is later made from the snapshot's copy, so the two agree
even if the file is saved again meanwhile.
"""

import os
from collections.abc import Collection, Iterable, Iterator, Mapping
from pathlib import Path

from quorum.core.errors import UsageError, suggest
from quorum.core.paths import cache_folder, config_folder, state_folder
from quorum.material.documents import is_under
from quorum.material.exclusions import IGNORE_FILE, Exclusions, local_rules, stored_rules
from quorum.material.file_types import is_binary
from quorum.material.limits import Limits
from quorum.material.snapshot import Snapshot
from quorum.material.source.git_filters import Differing, allow_for_git_filters
from quorum.material.source.listing import (
    FILE,
    LINK,
    SUBMODULE,
    Entry,
    Indexed,
    blob_id,
    is_unsafe,
    missing_blobs,
    read_index,
    read_tree,
    read_untracked,
)
from quorum.material.source.worktree import Worktree
from quorum.material.targets import Target


class SourceReader:
    def __init__(
        self,
        root: Path,
        target: Target,
        settings: Mapping[str, str],
        paths: tuple[str, ...],
        snapshot: Snapshot,
        limits: Limits,
    ) -> None:
        self.git, self.snapshot, self.limits = target.git, snapshot, limits
        self._root, self._target, self._settings, self._paths = root, target, settings, paths
        self._missing = missing_blobs(self.git, settings, filter(None, (target.base, target.head)))
        self.old = read_tree(self.git, target.base)
        self.new: dict[str, Entry] = {}
        if target.source == "worktree":
            self._read_worktree()
        else:
            self._read_stored()

    def is_selected(self, path: str) -> bool:
        return not self._paths or is_under(path, self._paths)

    def is_fetched(self, entry: Entry) -> bool:
        return entry.blob not in self._missing

    def require_match(self, paths: tuple[str, ...]) -> None:
        for path in paths:
            _require_match(path, [*self.new, *self.old])

    def contents(self, files: Iterable[tuple[str, Entry]]) -> Iterator[bytes]:
        """Yield each entry's bytes as git stores them, cut just past the limit for one file."""
        return self.git.blobs([entry.blob for _, entry in files], self.limits.file_bytes + 1)

    def _read_stored(self) -> None:
        if self._target.source == "commit":
            self.new = read_tree(self.git, self._target.head)
        else:
            index = read_index(self.git).items()
            self.new = {path: _staged(indexed) for path, indexed in index if indexed.is_staged}
        rules = stored_rules(self.git, self.new)
        self._store_blobs(self._choose(self.new, rules, local_rules(self._root) or b""))

    def _read_worktree(self) -> None:
        index = read_index(self.git)
        own = self._own_folders()
        untracked = (path.removesuffix("/") for path in read_untracked(self.git))
        listed = sorted({*index, *(path for path in untracked if not path.startswith(own))})
        local = local_rules(self._root)
        if local is None and IGNORE_FILE in index:
            local = stored_rules(self.git, {IGNORE_FILE: _staged(index[IGNORE_FILE])})
        # Rules that git ignores are the user's own, and no part of the change.
        in_change = local if IGNORE_FILE in listed and not self._target.whole_project else None
        wanted = self._choose(listed, in_change or b"", local or b"")
        not_checked_out, differing = set(), []
        with Worktree(self._root, self._settings, self.limits.file_bytes) as worktree:
            for path in listed:
                indexed = index.get(path)
                if path not in wanted and is_unsafe(path):
                    self.new[path] = _staged(indexed) if indexed else Entry(FILE, "")
                elif found := worktree.read(path, indexed, path in wanted):
                    entry, data = found
                    self.new[path], entry.untracked = entry, indexed is None
                    if entry.problem or entry.mode == SUBMODULE:
                        continue
                    if path in wanted:
                        self._store(path, entry, data)
                    if entry.mode != LINK and (indexed is None or indexed.blob != entry.blob):
                        with_lf = self._blob_with_lf(data, worktree.algorithm)
                        differing.append(Differing(path, entry, indexed, with_lf))
                elif indexed and indexed.is_sparse:
                    self.new[path] = _staged(indexed)
                    not_checked_out.add(path)
            allow_for_git_filters(self.git, self._settings, worktree, differing)
        for file in differing:
            if file.entry.problem == "secret":
                self.snapshot.remove(file.path)
        self._store_blobs(not_checked_out & wanted)

    def _choose(self, listed: Collection[str], in_change: bytes, local: bytes) -> set[str]:
        """Decide what is excluded, and return the paths that belong in the snapshot."""
        before = stored_rules(self.git, self.old)
        self.exclusions = Exclusions(before=before, in_change=in_change, local=local)
        for path in self._paths:
            _require_match(path, [*listed, *self.old])
        wanted = {p for p in listed if self.is_selected(p) and not self.exclusions.reason(p)}
        self.limits.check(files=len(wanted))
        return wanted

    def _store_blobs(self, paths: set[str]) -> None:
        readable = []
        for path in sorted(paths):
            entry = self.new[path]
            if not self.is_fetched(entry):
                entry.problem = "not-fetched"
            elif not entry.problem and entry.mode != SUBMODULE:
                readable.append(path)
        contents = self.contents((path, self.new[path]) for path in readable)
        for path, data in zip(readable, contents, strict=True):
            self._store(path, self.new[path], data)

    def _store(self, path: str, entry: Entry, data: bytes) -> None:
        if len(data) > self.limits.file_bytes:
            entry.problem = "binary" if is_binary(path, data) else "too-large"
        else:
            self.snapshot.add(path, entry, data)

    def _blob_with_lf(self, data: bytes, algorithm: str) -> str | None:
        if b"\r\n" not in data or b"\0" in data or len(data) > self.limits.file_bytes:
            return None
        return blob_id(data.replace(b"\r\n", b"\n"), algorithm)

    def _own_folders(self) -> tuple[str, ...]:
        """Return Code Quorum's own folders, which hold other runs and may lie in the project."""
        own = (self.snapshot.folder, state_folder(), config_folder(), cache_folder())
        return tuple(f"{os.path.relpath(os.path.realpath(f), self._root)}/" for f in own)


def _staged(indexed: Indexed) -> Entry:
    if indexed.unmerged:
        return Entry(indexed.mode, "", "unmerged")
    return Entry(indexed.mode, indexed.blob)


def _require_match(path: str, listed: list[str]) -> None:
    if any(is_under(file, (path,)) for file in listed):
        return
    depth = path.count("/") + 1
    known = sorted({"/".join(file.split("/")[:depth]) for file in listed})
    remedy = suggest(path, known)
    raise UsageError(
        f"The path {path!r} matches no file of the project",
        remedy="Give a folder's path from the working folder" if len(remedy) > 200 else remedy,
    )
