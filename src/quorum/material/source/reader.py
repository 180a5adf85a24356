"""Reads the old and new files of a change, and fills the snapshot with the new ones.

The diff is later made from the snapshot's copy, so the two agree even if a file is saved again
meanwhile. A file that an earlier snapshot holds unchanged is not read at all.
"""

import os
from collections.abc import Iterable, Iterator, Mapping, Set
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import groupby
from pathlib import Path

from quorum.core.errors import UsageError, suggest
from quorum.core.system.paths import cache_folder, config_folder, state_folder
from quorum.material.copies import Copies
from quorum.material.documents import is_under
from quorum.material.exclusions import (
    Exclusions,
    IgnoreFiles,
    ignore_files,
    local_rules,
    stored_rules,
)
from quorum.material.file_types import is_binary
from quorum.material.limits import SnapshotLimits
from quorum.material.notebooks import as_code, is_notebook
from quorum.material.snapshot import Snapshot
from quorum.material.source.bulk import Workers
from quorum.material.source.git_filters import Differing, allow_for_git_filters
from quorum.material.source.history_stores import is_store_file, store_folders, without_stores
from quorum.material.source.listing import (
    FILE,
    LINK,
    PROGRAM,
    SUBMODULE,
    Entry,
    Files,
    Index,
    Indexed,
    Versions,
    blob_with_lf,
    estimate_tracked,
    is_unsafe,
    missing_blobs,
    read_index,
    read_tree,
    search_untracked,
    unlike,
)
from quorum.material.source.spare import Spare
from quorum.material.source.submodules import open_submodule, submodule_exclusions, submodule_files
from quorum.material.source.worktree import Worktree
from quorum.material.targets import Target

_REGULAR = (f"{FILE} ", f"{PROGRAM} ")


class SourceReader:
    def __init__(
        self,
        root: Path,
        target: Target,
        settings: Mapping[str, str],
        paths: tuple[str, ...],
        snapshot: Snapshot,
        limits: SnapshotLimits,
    ) -> None:
        self.git, self.snapshot, self.limits = target.git, snapshot, limits
        self._root, self._target, self._settings, self._paths = root, target, settings, paths
        self._missing = missing_blobs(self.git, settings, filter(None, (target.base, target.head)))
        self.old, self.new = Files({}), Files({})
        self.notes: list[str] = []
        self._not_checked_out: set[str] = set()
        on_disk = root if target.source == "worktree" else None
        snapshot.take_spare()
        with (
            Spare(snapshot.folder, limits.file_bytes, on_disk) as spare,
            Workers(snapshot, self.git, on_disk, settings) as workers,
        ):
            if on_disk:
                self._read_worktree(spare, workers)
            else:
                self._read_stored(spare, workers)
        for path in self.new.submodules():
            is_changed = not target.whole_project and self.old.get(path) != self.new[path]
            self._read_submodule(path, self.new[path], is_changed, {})
        self.deleted = [path for path in self.old if path not in self.new.versions]

    def reason_to_hide(self, path: str) -> str | None:
        if reason := self.exclusions.reason(path):
            return reason
        return "history" if path.startswith(self._stores) else None

    def is_script(self, path: str, entry: Entry) -> bool:
        """Return whether a file that is kept out of the snapshot starts with `#!`."""
        if entry.mode not in (FILE, PROGRAM):
            return False
        return self.read(path, entry, 2).startswith(b"#!")

    def read(self, path: str, entry: Entry, limit: int) -> bytes:
        """Return a file unmasked, whatever the snapshot's limit, and cut just past `limit`."""
        if self._is_on_disk(path, entry):
            return self._read_again(path, limit)
        git = entry.submodule or self.git
        is_stored = bool(entry.blob) and self.is_fetched(entry)
        return b"".join(git.blobs([entry.blob], limit + 1)) if is_stored else b""

    def content_id(self, path: str, entry: Entry) -> str:
        """Return git's id for a file's content, also for a large one that git does not track."""
        if entry.blob:
            return entry.blob
        with Worktree(self._root, self._settings, 0) as worktree:
            header = b"blob %d\0" % os.lstat(self._root / path).st_size
            return worktree.digest(path, worktree.algorithm, header)[0]

    def is_selected(self, path: str) -> bool:
        return not self._paths or is_under(path, self._paths)

    def is_fetched(self, entry: Entry) -> bool:
        return entry.blob not in self._missing

    def require_match(self, paths: tuple[str, ...]) -> None:
        for path in paths:
            _require_match(path, [*self.new, *self.old])

    def contents(self, files: Iterable[tuple[str, Entry]]) -> Iterator[bytes]:
        """Yield each stored file as seats get it, but unmasked, and cut just past the limit."""
        for submodule, group in groupby(files, lambda file: file[1].submodule):
            git, wanted = submodule or self.git, list(group)
            blobs = git.blobs([entry.blob for _, entry in wanted], self.limits.file_bytes + 1)
            for (path, entry), data in zip(wanted, blobs, strict=True):
                if not is_notebook(path):
                    yield data
                elif len(data) <= self.limits.file_bytes:
                    yield as_code(data)
                else:
                    yield as_code(b"".join(git.blobs([entry.blob], self.limits.notebook_bytes)))

    def _read_stored(self, spare: Spare, workers: Workers) -> None:
        spare.begin_check()
        self.old = read_tree(self.git, self._target.base)
        if self._target.source == "commit":
            self.new = read_tree(self.git, self._target.head)
        else:
            self.new = read_index(self.git).staged()
        rules = stored_rules(self.git, self.new)
        wanted = self._choose(self.new.versions, rules, local_rules(self._root))
        stored = {
            path: version
            for path, version in wanted.items()
            if version.startswith(_REGULAR) and version[7:] not in self._missing
        }
        self.snapshot.start_from(spare.keep(lambda copies, _: unlike(copies.versions, stored)))
        workers.copy(self._not_copied(stored))
        self._store_blobs({path: self.new[path] for path in self._not_copied(wanted)})

    def _not_copied(self, files: Versions) -> Versions:
        copied = self.snapshot.paths
        return {path: version for path, version in files.items() if path not in copied}

    def _read_worktree(self, spare: Spare, workers: Workers) -> None:
        # Git makes its listings side by side, while the spare is checked.
        with ThreadPoolExecutor() as pool:
            search = pool.submit(search_untracked, self.git)
            tree = pool.submit(read_tree, self.git, self._target.base)
            staged = pool.submit(read_index, self.git)
            spare.begin_check()
            if not (self._paths or spare.copies.versions):
                workers.start_for(estimate_tracked(self._root))
        self.old, index, (found_files, unopened) = tree.result(), staged.result(), search.result()
        own = self._own_folders()
        untracked = (path.removesuffix("/") for path in without_stores(found_files))
        added = [path for path in untracked if not (path in index or path.startswith(own))]
        listed = index.versions | dict.fromkeys(added, FILE)
        local = self._working_rules(index)
        # Rules that git ignores are the user's own, and no part of the change.
        reviewed = set() if self._target.whole_project else set(ignore_files(listed))
        wanted = self._choose(listed, lambda path: local(path) if path in reviewed else None, local)
        with Worktree(self._root, self._settings, self.limits.file_bytes) as worktree:
            self.snapshot.start_from(spare.keep(partial(_outdated, worktree, wanted)))
            copied = self.snapshot.copies.versions
            # A file whose copy is of the very version in git's index needs no further look.
            others = {path: listed[path] for path in unlike(listed, copied)}
            workers.copy({p: each for p, each in others.items() if p in wanted and p not in copied})
            self.new, differing = Files(listed), []
            # By now `copied` also holds what the workers have managed.
            for path in sorted(unlike(others, copied)):
                del self.new[path]
                if file := self._read_working_file(worktree, path, index.get(path), path in wanted):
                    differing.append(file)
            allow_for_git_filters(self.git, self._settings, worktree, differing)
        for file in differing:
            if file.entry.problem == "secret":
                self.snapshot.remove(file.path)
        self._store_blobs({p: self.new[p] for p in self._not_checked_out if p in wanted})
        for folder in unopened:
            # Nothing is missed in a folder where a file of any name would be hidden.
            any_file = f"{folder}/*"
            if not any_file.startswith(own) and not self.reason_to_hide(any_file):
                self.new.setdefault(folder, Entry(FILE, "", "unreadable", untracked=True))

    def _read_working_file(
        self, worktree: Worktree, path: str, indexed: Indexed | None, is_wanted: bool
    ) -> Differing | None:
        """Enter one file among the new ones, if it exists. Return it if git holds other bytes."""
        if copy := self.snapshot.copies.get(path):
            self.new[path] = entry = Entry(copy.mode, copy.blob, untracked=indexed is None)
            if indexed is None or indexed.blob != copy.blob:
                return Differing(path, entry, indexed, copy.blob_with_lf)
        elif not is_wanted and is_unsafe(path):
            self.new[path] = indexed.entry if indexed else Entry(FILE, "")
        elif found := worktree.read(path, indexed, is_wanted):
            entry, data = found
            self.new[path], entry.untracked = entry, indexed is None
            if entry.problem or entry.mode == SUBMODULE:
                return None
            if is_wanted:
                self._store(path, entry, self._notebook(path, data) if is_notebook(path) else data)
            if entry.mode != LINK and (indexed is None or indexed.blob != entry.blob):
                is_whole = len(data) <= self.limits.file_bytes
                with_lf = blob_with_lf(data, worktree.algorithm) if is_whole else ""
                return Differing(path, entry, indexed, with_lf)
        elif indexed and indexed.is_sparse:
            self.new[path] = indexed.entry
            self._not_checked_out.add(path)
        return None

    def _working_rules(self, index: Index) -> IgnoreFiles:
        """Return the rules on disk, or the index's where a file is not checked out."""
        on_disk = local_rules(self._root)
        staged = stored_rules(self.git, {p: index[p].entry for p in ignore_files(index)})
        return lambda path: staged(path) if on_disk(path) is None else on_disk(path)

    def _is_on_disk(self, path: str, entry: Entry) -> bool:
        is_working = self._target.source == "worktree" and entry is self.new.get(path)
        return is_working and not entry.submodule and path not in self._not_checked_out

    def _read_again(self, path: str, limit: int) -> bytes:
        with Worktree(self._root, self._settings, limit) as worktree:
            found = worktree.read(path, None, wanted=True)
        return found[1] if found else b""

    def _notebook(self, path: str, data: bytes) -> bytes:
        if len(data) > self.limits.file_bytes:
            data = self._read_again(path, self.limits.notebook_bytes) or data
        return as_code(data)

    def _read_submodule(
        self, path: str, link: Entry, is_changed: bool, outer_rules: Mapping[str, Exclusions]
    ) -> None:
        """Put a submodule's files in the snapshot, and in the change if its commit has changed."""
        if link.problem or not self.is_selected(path) or self.reason_to_hide(path):
            return
        git = open_submodule(self._root, path)
        new = submodule_files(git, link.blob) if git else None
        was = self.old.get(path) if is_changed else None
        old = submodule_files(git, was.blob) if git and was and was.mode == SUBMODULE else {}
        if is_changed and (new is None or old is None):
            link.problem, is_changed = "unread-submodule", False
        if git is None or new is None:
            return
        rules = {**outer_rules, path: submodule_exclusions(git, old or new, new)}
        for name, entry in (*(old or {}).items(), *new.items()):
            for folder, each in rules.items():
                entry.problem = entry.problem or each.reason(f"{path}/{name}"[len(folder) + 1 :])
        files = {f"{path}/{name}": new[name] for name in new if f"{path}/{name}" not in self.new}
        if is_changed:
            for name, entry in (old or {}).items():
                self.old.setdefault(f"{path}/{name}", entry)
            self.new.update(files)
        self._stores += tuple(f"{path}/{store}" for store in store_folders([*new, *(old or ())]))
        self._store_blobs({p: entry for p, entry in files.items() if not self.reason_to_hide(p)})
        if any(entry.problem == "no-room" for entry in files.values()):
            self.notes.append(f"Only part of the submodule {path} fits in the snapshot's limits.")
        for inner, entry in files.items():
            if entry.mode == SUBMODULE:
                self._read_submodule(
                    inner, entry, is_changed and self.old.get(inner) != entry, rules
                )

    def _choose(self, listed: Versions, in_change: IgnoreFiles, local: IgnoreFiles) -> Versions:
        """Decide what is excluded, and return the files that belong in the snapshot."""
        before = stored_rules(self.git, self.old)
        self.exclusions = Exclusions(
            self._root, self._settings, before=before, in_change=in_change, local=local
        )
        for path in self._paths:
            _require_match(path, [*listed, *self.old])
        self._stores = store_folders([*listed, *self.old])
        wanted = listed.copy()
        if self._paths or self._stores:
            selected = filter(self.is_selected, listed)
            wanted = {path: listed[path] for path in selected if not path.startswith(self._stores)}
        for path in list(self.exclusions.hidden(wanted)):
            del wanted[path]
        self.limits.check(files=len(wanted))
        return wanted

    def _store_blobs(self, files: Mapping[str, Entry]) -> None:
        readable = []
        for path in sorted(files):
            entry = files[path]
            if not self.is_fetched(entry):
                entry.problem = "not-fetched"
            elif not entry.problem and entry.mode != SUBMODULE:
                readable.append((path, entry))
        for (path, entry), data in zip(readable, self.contents(readable), strict=True):
            # A large submodule must not stop the review of the project that uses it.
            if entry.submodule and not self.snapshot.has_room(len(data)):
                entry.problem = "no-room"
            else:
                self._store(path, entry, data)

    def _store(self, path: str, entry: Entry, data: bytes) -> None:
        if is_store_file(path, data) and is_binary(path, data):
            entry.problem = "history"
        elif len(data) > self.limits.file_bytes:
            entry.problem = "binary" if is_binary(path, data) else "too-large"
        else:
            self.snapshot.add(path, entry, data)

    def _own_folders(self) -> tuple[str, ...]:
        """Return Code Quorum's own folders, which hold other runs and may lie in the project."""
        own = (self.snapshot.folder, state_folder(), config_folder(), cache_folder())
        return tuple(f"{os.path.relpath(os.path.realpath(f), self._root)}/" for f in own)


def _outdated(worktree: Worktree, wanted: Versions, copies: Copies, touched: Set[str]) -> list[str]:
    """List the copies that are no longer wanted, or whose working files have changed."""
    outdated = []
    for path in sorted({*unlike(copies.versions, wanted), *touched}):
        if not (copy := copies.get(path)):
            continue
        if path not in wanted:
            outdated.append(path)
        elif (mode := wanted[path][:6]) != copy.mode or path in touched:
            if confirmed := worktree.confirm(path, mode, copy):
                copies.put(path, confirmed)
            else:
                outdated.append(path)
    return outdated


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
