"""Records what each file of a snapshot was made from, so that a later run can keep the file."""

import hashlib
import marshal
import os
import sys
from collections.abc import Iterable, Mapping
from contextlib import suppress
from functools import cache, partial
from itertools import islice
from pathlib import Path
from sys import intern
from typing import IO, NamedTuple

from quorum.material.files import Folders
from quorum.store.spare_snapshots import Label, index_of

_BATCH = 1000
_PACKAGE = Path(__file__).parents[1]
# This code decides what a file's copy holds. Any edit of it makes the earlier copies worthless.
_RULES = ("core/masking/*.py", "core/text/decoding.py", "material/*.py", "material/source/*.py")


class Copy(NamedTuple):
    """Describes one file of a snapshot."""

    mode: str
    digest: bytes
    """This is the SHA-256 of the masked content."""
    size: int
    blank: bool
    script: bool
    blob: str = ""
    """This is git's id for the original. It is empty if the copy must be made anew each time."""
    blob_with_lf: str | None = None
    source: int = 0
    """This is the stamp of the working file that was read, or 0."""
    written: int = 0
    """This is the stamp of the copy itself."""


# This is `Copy._make` without its Python frame.
_as_copy = partial(tuple.__new__, Copy)


def stamp(info: os.stat_result) -> int:
    """Return a number that any write changes, since no program can set a file's ctime."""
    return hash((info.st_ino, info.st_size, info.st_mtime_ns, info.st_ctime_ns))


def dump(copies: Mapping[str, Copy], file: IO[bytes]) -> None:
    """Write the reusable copies. Batches keep memory low, and `marshal` is quicker than JSON."""
    rows = ((path, tuple(copy)) for path, copy in copies.items() if copy.blob)
    while batch := dict(islice(rows, _BATCH)):
        marshal.dump(marshal.dumps(batch), file)
    marshal.dump(None, file)


def load(file: IO[bytes]) -> dict[str, Copy]:
    copies: dict[str, Copy] = {}
    while data := marshal.load(file):
        batch = marshal.loads(data)
        copies.update(zip(map(intern, batch), map(_as_copy, batch.values()), strict=True))
    return copies


def write_index(snapshot: Path, label: Label, copies: Mapping[str, Copy], limit: int) -> None:
    if copies:
        with open(index_of(snapshot), "wb", opener=_private) as index:
            index.write(label.line().encode() + _version(limit))
            dump(copies, index)


def read_index(snapshot: Path, limit: int) -> dict[str, Copy]:
    """Return the copies that today's rules would make again."""
    try:
        with index_of(snapshot).open("rb") as index:
            _, version = index.readline(), index.readline()
            return load(index) if version == _version(limit) else {}
    except (OSError, EOFError, TypeError, ValueError):
        return {}


def survey(snapshot: Path, copies: Mapping[str, Copy]) -> tuple[list[str], list[str]]:
    """Return the copies that are gone or altered, and all in the folder that is no intact copy."""
    missing, strays = dict.fromkeys(copies), []

    def walk(name: str, prefix: str, parent: int | None) -> None:
        folder = os.open(name, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW, dir_fd=parent)
        try:
            with os.scandir(folder) as listing:
                entries = list(listing)
            if prefix and not entries:
                strays.append(prefix)
            for entry in entries:
                copy = copies.get(path := prefix + entry.name)
                if copy and stamp(entry.stat(follow_symlinks=False)) == copy.written:
                    del missing[path]
                elif entry.is_dir(follow_symlinks=False):
                    walk(entry.name, f"{path}/", folder)
                else:
                    strays.append(path)
        finally:
            os.close(folder)

    walk(str(snapshot), "", None)
    return list(missing), strays


def touched(root: Path, copies: Mapping[str, Copy]) -> list[str]:
    """List, without reading any, the working files that are not the very ones that were copied."""
    found = []
    with Folders(root) as folders:
        for path, copy in copies.items():
            try:
                folder, name = folders.folder_of(path)
                if stamp(os.lstat(name, dir_fd=folder)) != copy.source:
                    found.append(path)
            except OSError:
                found.append(path)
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
    return f"{_code_digest()} {sys.hexversion} {limit}\n".encode()


@cache
def _code_digest() -> str:
    files = sorted(path for pattern in _RULES for path in _PACKAGE.glob(pattern))
    return hashlib.sha256(b"".join(path.read_bytes() for path in files)).hexdigest()


def _private(path: str, flags: int) -> int:
    return os.open(path, flags, 0o600)
