"""Reads working files as they are on disk: no link is followed, and git never opens one."""

import errno
import hashlib
import os
import stat
import time
from collections.abc import Mapping
from pathlib import Path

from quorum.git.client import Git, is_on
from quorum.material.copies import Copy, stamp
from quorum.material.files import READ_FLAGS, Folders, open_regular
from quorum.material.source.listing import (
    FILE,
    LINK,
    PROGRAM,
    SUBMODULE,
    Entry,
    Indexed,
    blob_id,
    read_index,
    read_tree,
    read_untracked,
)
from quorum.material.source.submodules import open_submodule

# A file also counts as absent when a folder above it has become a link or a file.
_ABSENT = (errno.ENOENT, errno.ENOTDIR, errno.ELOOP)
# A second write within one tick of a file system's clock leaves a file's stamp as it was.
TICK_NANOSECONDS = 2 * 10**9

SETTINGS = ("extensions.objectformat", "core.filemode", "core.symlinks")
"""These are all of git's settings that a `Worktree` reads."""


class Worktree(Folders):
    def __init__(self, root: Path, settings: Mapping[str, str], limit: int) -> None:
        super().__init__(root)
        self._limit = limit
        self.algorithm = settings.get("extensions.objectformat", "sha1")
        self._has_modes = is_on(settings, "core.filemode", default=True)
        self._has_links = is_on(settings, "core.symlinks", default=True)
        self._settled = time.time_ns() - TICK_NANOSECONDS

    def read(self, path: str, indexed: Indexed | None, wanted: bool) -> tuple[Entry, bytes] | None:
        """Return a file's entry and content, cut just past the limit, or None if it is absent.

        Content that is not `wanted` is read only if that is the way to tell whether it changed.
        """
        try:
            folder, name = self.folder_of(path)
            info = os.lstat(name, dir_fd=folder)
            if stat.S_ISREG(info.st_mode):
                return self._regular(folder, name, info, indexed, wanted)
            if stat.S_ISLNK(info.st_mode):
                target = os.fsencode(os.readlink(name, dir_fd=folder))
                return Entry(LINK, blob_id(target, self.algorithm)), target
        except OSError as error:
            return None if error.errno in _ABSENT else (Entry(FILE, "", "unreadable"), b"")
        if not stat.S_ISDIR(info.st_mode):
            return Entry(FILE, "", "special-file"), b""
        if indexed is None:
            return Entry(SUBMODULE, "", "nested-repository"), b""
        return (self._submodule(path, indexed), b"") if indexed.mode == SUBMODULE else None

    def read_regular(self, path: str, known_mode: str) -> tuple[Entry, bytes] | None:
        """Return a readable, regular file within the limit. `known_mode` is the index's."""
        try:
            folder, name = self.folder_of(path)
            info = os.lstat(name, dir_fd=folder)
            if not stat.S_ISREG(info.st_mode) or info.st_size > self._limit:
                return None
            data = self._content(folder, name, info.st_size)
        except OSError:
            return None
        return self._entry(self._mode(info, known_mode), data, info), data

    def confirm(self, path: str, known_mode: str, copy: Copy) -> Copy | None:
        """Read the file, and return the copy if that is still made from the same content."""
        found = self.read_regular(path, known_mode)
        if not found or (found[0].mode, found[0].blob) != (copy.mode, copy.blob):
            return None
        return copy._replace(source=found[0].stamp)

    def is_untouched(self, path: str, indexed: Indexed) -> bool:
        try:
            folder, name = self.folder_of(path)
            return indexed.is_untouched(os.lstat(name, dir_fd=folder))
        except OSError:
            return False

    def digest(self, path: str, algorithm: str, header: bytes = b"") -> tuple[str, int]:
        """Return the hash and size of any file. The hash is empty if it cannot be read."""
        try:
            folder, name = self.folder_of(path)
            return _digest(folder, name, algorithm, header)
        except OSError:
            return "", 0

    def _regular(
        self, folder: int, name: str, info: os.stat_result, indexed: Indexed | None, wanted: bool
    ) -> tuple[Entry, bytes]:
        mode = self._mode(info, indexed.mode if indexed else FILE)
        if not wanted and indexed and indexed.is_untouched(info):
            return Entry(mode, indexed.blob), b""
        data = self._content(folder, name, info.st_size)
        if len(data) <= self._limit:
            return self._entry(mode, data, info), data
        if indexed is None or indexed.is_untouched(info):
            return Entry(mode, indexed.blob if indexed else ""), data
        blob, _ = _digest(folder, name, self.algorithm, b"blob %d\0" % info.st_size)
        return Entry(mode, blob), data

    def _entry(self, mode: str, data: bytes, info: os.stat_result) -> Entry:
        is_settled = max(info.st_ctime_ns, info.st_mtime_ns) < self._settled
        # A stamp cannot vouch for a mode that comes from git's index, and not from the file.
        is_known = is_settled and mode == _own_mode(info)
        return Entry(mode, blob_id(data, self.algorithm), stamp=stamp(info) if is_known else 0)

    def _content(self, folder: int, name: str, size: int) -> bytes:
        file = os.open(name, READ_FLAGS, dir_fd=folder)
        try:
            data = os.read(file, min(size, self._limit) + 1)
            # Any other length means a short read, or that the file is being written.
            while len(data) != size and (more := os.read(file, self._limit + 1 - len(data))):
                data += more
            return data
        finally:
            os.close(file)

    def _mode(self, info: os.stat_result, known: str) -> str:
        if known == LINK and not self._has_links:
            return LINK
        if self._has_modes:
            return _own_mode(info)
        return PROGRAM if known == PROGRAM else FILE

    def _submodule(self, path: str, indexed: Indexed) -> Entry:
        git = open_submodule(self.root, path)
        if git is None:
            return Entry(SUBMODULE, indexed.blob)
        commit = git.commit("HEAD")
        if commit is None:
            return Entry(SUBMODULE, "", "unreadable")
        return Entry(SUBMODULE, commit, "dirty-submodule" if self._is_dirty(git, commit) else None)

    def _is_dirty(self, git: Git, commit: str) -> bool:
        index, committed = read_index(git), read_tree(git, commit)
        if index.keys() != committed.keys() or read_untracked(git):
            return True
        with Worktree(git.folder, git.settings(), self._limit) as files:
            for path, indexed in index.items():
                found = files.read(path, indexed, wanted=False)
                if found is None and indexed.is_sparse:
                    continue
                if found is None or found[0] != committed[path]:
                    return True
        return False


def _own_mode(info: os.stat_result) -> str:
    return PROGRAM if info.st_mode & stat.S_IXUSR else FILE


def _digest(folder: int, name: str, algorithm: str, header: bytes) -> tuple[str, int]:
    file = open_regular(name, folder)
    if file is None:
        return "", 0
    digest = hashlib.new(algorithm, header)
    with file:
        while chunk := file.read(1 << 20):
            digest.update(chunk)
        return digest.hexdigest(), file.tell()
