"""Records what each file of a snapshot was made from, so that a later run can keep the file."""

import hashlib
import marshal
import os
import stat
import struct
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice
from operator import itemgetter
from pathlib import Path
from typing import IO, NamedTuple

from quorum.material import code_version
from quorum.material.files import Folders
from quorum.store.spare_snapshots import Label, index_of

_BATCH = 1000
# These are the fields of a `Copy` between `blob` and `blob_with_lf`.
_PACKED = struct.Struct("<32sq??qq")
_DIGEST, _SIZE, _BLANK, _SCRIPT, _SOURCE, _WRITTEN = range(6)


class Copy(NamedTuple):
    """Describes one file of a snapshot."""

    mode: str
    blob: str
    """This is git's id for the original. It is empty if the copy must be made anew each time."""
    digest: bytes
    """This is the SHA-256 of the masked content."""
    size: int
    blank: bool
    """This is True if the file holds only white space."""
    script: bool
    """This is True if the file starts with `#!`."""
    source: int = 0
    """This is the stamp of the working file that was read, or 0."""
    written: int = 0
    """This is the stamp of the copy itself."""
    blob_with_lf: str = ""


class Copies:
    """Holds each `Copy` packed, which makes a large project's quick to load, compare and store."""

    def __init__(self) -> None:
        self.versions: dict[str, str] = {}
        """Each is the original's mode and id, as a listing has them."""
        self._rest: dict[str, bytes] = {}
        """This has the same keys, in the same order."""

    def get(self, path: str) -> Copy | None:
        if (rest := self._rest.get(path)) is None:
            return None
        with_lf = rest[_PACKED.size :].decode()
        return Copy._make((*self.versions[path].split(" "), *_PACKED.unpack_from(rest), with_lf))

    def put(self, path: str, copy: Copy) -> None:
        self.versions[path] = f"{copy.mode} {copy.blob}"
        self._rest[path] = _PACKED.pack(*copy[2:-1]) + copy.blob_with_lf.encode()

    def drop(self, paths: Iterable[str]) -> None:
        for path in paths:
            del self.versions[path], self._rest[path]

    def update(self, other: "Copies") -> None:
        self.versions.update(other.versions)
        self._rest.update(other._rest)

    def size(self) -> int:
        return sum(self._column(_SIZE))

    def source_stamps(self) -> Iterator[tuple[str, int]]:
        return zip(self._rest, self._column(_SOURCE), strict=True)

    def written_stamps(self) -> Iterator[tuple[str, int]]:
        return zip(self._rest, self._column(_WRITTEN), strict=True)

    def digest(self) -> bytes:
        """Return a hash of every path, mode and content."""
        digest = hashlib.sha256()
        for path, version, rest in sorted(self._rows()):
            digest.update(f"{path}\0{version[:6]}".encode(errors="surrogateescape") + rest[:32])
        return digest.digest()

    def dump(self, file: IO[bytes]) -> None:
        """Write the reusable copies. Batches keep memory low, and `marshal` is quick."""
        rows = (row for row in self._rows() if not row[1].endswith(" "))
        while batch := list(islice(rows, _BATCH)):
            marshal.dump(marshal.dumps(list(zip(*batch, strict=True))), file)
        marshal.dump(None, file)

    @classmethod
    def load(cls, file: IO[bytes]) -> "Copies":
        copies = cls()
        while batch := marshal.load(file):
            paths, versions, rest = marshal.loads(batch)
            copies.versions.update(zip(paths, versions, strict=True))
            copies._rest.update(zip(paths, rest, strict=True))
        return copies

    def _rows(self) -> Iterator[tuple[str, str, bytes]]:
        return zip(self.versions, self.versions.values(), self._rest.values(), strict=True)

    def _column(self, field: int) -> Iterator[int]:
        return map(itemgetter(field), map(_PACKED.unpack_from, self._rest.values()))


def stamp(info: os.stat_result) -> int:
    """Return a number that any write changes, since no program can set a file's ctime."""
    return hash((info.st_ino, info.st_size, info.st_mtime_ns, info.st_ctime_ns))


def write_index(snapshot: Path, label: Label, copies: Copies, limit: int) -> None:
    if copies.versions:
        with open(index_of(snapshot), "wb", opener=_private) as index:
            index.write(label.line().encode() + _version(limit))
            copies.dump(index)


def read_index(snapshot: Path, limit: int) -> Copies:
    """Return the copies that today's rules would make again."""
    with suppress(OSError, EOFError, TypeError, ValueError), index_of(snapshot).open("rb") as index:
        _, version = index.readline(), index.readline()
        if version == _version(limit):
            return Copies.load(index)
    return Copies()


def survey(snapshot: Path, copies: Copies) -> tuple[list[str], list[str]]:
    """Return the copies that are gone or altered, and all in the folder that is no intact copy."""
    missing, strays = dict(copies.written_stamps()), []

    def walk(name: str, prefix: str, parent: int | None) -> None:
        folder = os.open(name, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW, dir_fd=parent)
        try:
            names = os.listdir(folder)
            if prefix and not names:
                strays.append(prefix)
            for name in names:
                path, info = prefix + name, os.lstat(name, dir_fd=folder)
                if missing.get(path) == stamp(info):
                    del missing[path]
                elif stat.S_ISDIR(info.st_mode):
                    walk(name, f"{path}/", folder)
                else:
                    strays.append(path)
        finally:
            os.close(folder)

    walk(str(snapshot), "", None)
    return list(missing), strays


def touched(root: Path, stamps: Iterable[tuple[str, int]]) -> set[str]:
    """Find, without reading any, the working files that are not the very ones that were copied."""
    found = set()
    with Folders(root) as folders:
        for path, source in stamps:
            try:
                folder, name = folders.folder_of(path)
                if stamp(os.lstat(name, dir_fd=folder)) != source:
                    found.add(path)
            except OSError:
                found.add(path)
    return found


def delete(snapshot: Path, paths: Iterable[str]) -> None:
    """Delete these files, and the folders that this leaves empty. A folder ends with a slash."""
    folders = set()
    for path in paths:
        folder, _, name = path.rpartition("/")
        folders.add(folder)
        if name:
            os.unlink(f"{snapshot}/{path}")
    for folder in folders:
        with suppress(OSError):
            while folder:
                os.rmdir(f"{snapshot}/{folder}")
                folder = folder.rpartition("/")[0]


def _version(limit: int) -> bytes:
    return f"{code_version.VERSION} {limit}\n".encode()


def _private(path: str, flags: int) -> int:
    return os.open(path, flags, 0o600)
