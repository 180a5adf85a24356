"""Writes and reads the masked copy of the project that seats see."""

import errno
import hashlib
import os
from collections.abc import KeysView, Sequence
from itertools import dropwhile
from pathlib import Path

from quorum.core.masking import Secret, mask
from quorum.core.system.paths import resolve_inside
from quorum.core.text import display_name
from quorum.core.text.decoding import decode_source
from quorum.material.copies import Copies, Copy, stamp, write_index
from quorum.material.file_types import is_illegible
from quorum.material.files import open_regular
from quorum.material.limits import SnapshotLimits
from quorum.material.notebooks import is_notebook
from quorum.material.source.listing import LINK, PROGRAM, Entry, blob_with_lf
from quorum.store import spare_snapshots
from quorum.store.spare_snapshots import Label

_CREATE = os.O_WRONLY | os.O_CREAT | os.O_EXCL
# These errors mean that two names collide, or that the file system cannot hold a name.
_NAME_ERRORS = (errno.EEXIST, errno.ENOTDIR, errno.ENAMETOOLONG, errno.EILSEQ)
_MAX_DEPTH = 200
_SHA1_LENGTH = 40


def read_text(snapshot: Path, path: str) -> str | None:
    """Return a snapshot file's text as the diff shows it. Only LF ends a line."""
    resolved = resolve_inside(snapshot, path)
    try:
        file = open_regular(resolved) if resolved else None
    except OSError:
        return None
    if file is None:
        return None
    with file:
        return decode_source(file.read()).text


def masked_lines(original: bytes, masked: bytes) -> dict[int, int]:
    """Hash each masked line, so that a diff notices a changed secret without holding it."""
    before, after = (decode_source(data).text.split("\n") for data in (original, masked))
    pairs = zip(before, after, strict=False)
    return {n: hash(was.rstrip("\r")) for n, (was, now) in enumerate(pairs) if was != now}


class Snapshot:
    """Fills the folder. Links come last, so that nothing is ever written through one."""

    def __init__(self, folder: Path, limits: SnapshotLimits, label: Label | None = None) -> None:
        self.folder, self.limits, self._label = folder, limits, label
        self.copies = Copies()
        self.secrets: dict[str, list[Secret]] = {}
        self._prefix = f"{folder}/"
        self._size = 0
        self._folders = {""}
        self._links: dict[str, bytes] = {}

    def __contains__(self, path: str) -> bool:
        return path in self.copies.versions

    @property
    def paths(self) -> KeysView[str]:
        return self.copies.versions.keys()

    @property
    def redactions(self) -> int:
        return sum(map(len, self.secrets.values()))

    def has_room(self, size: int) -> bool:
        within_size = self._size + size <= self.limits.snapshot_bytes
        return within_size and len(self.copies.versions) < self.limits.files

    def take_spare(self) -> None:
        """Move in an earlier run's files. They count only after `start_from`."""
        if self._label:
            spare_snapshots.take(self._label, self.folder)

    def start_from(self, kept: Copies) -> None:
        """Count just these files as the snapshot's. They are in the folder already."""
        self.copies, self._size = kept, kept.size()
        self.limits.check(size=self._size)

    def adopt(self, copies: Copies) -> None:
        """Take in further files, which are in the folder already."""
        self._size += copies.size()
        self.limits.check(size=self._size)
        self.copies.update(copies)

    def add(self, path: str, entry: Entry, data: bytes) -> None:
        """Store a file's masked content, or note in its entry why that cannot be done."""
        self._add(path, entry, data, *mask(data, path))

    def add_those_without_secrets(self, files: Sequence[tuple[str, Entry, bytes]]) -> None:
        """Mask all before any is written, since a system call empties the processor's caches."""
        for path, entry, data in [file for file in files if not mask(file[2], file[0])[1]]:
            if self.has_room(len(data)):
                self._add(path, entry, data, data, [])

    def _add(
        self, path: str, entry: Entry, data: bytes, masked: bytes, secrets: list[Secret]
    ) -> None:
        self._size += len(data)
        self.limits.check(size=self._size)
        if is_illegible(path, masked):
            entry.problem = "encoding"
            return
        written = None if path.count("/") > _MAX_DEPTH else self._write(path, entry.mode, masked)
        if written is None:
            entry.problem = "unusable-name"
            return
        digest = hashlib.sha256(masked).digest()
        described = digest, len(data), not data or data.isspace(), data.startswith(b"#!")
        # The id of a file with a secret is not kept, since guesses could be tested against it.
        if secrets or entry.mode == LINK or is_notebook(path):
            self.copies.put(path, Copy(entry.mode, "", *described))
        else:
            with_lf = blob_with_lf(data, "sha1" if len(entry.blob) == _SHA1_LENGTH else "sha256")
            copy = Copy(entry.mode, entry.blob, *described, entry.stamp, written, with_lf)
            self.copies.put(path, copy)
        if secrets:
            self.secrets[path] = secrets
            entry.masked_lines = masked_lines(data, masked)

    def read(self, path: str) -> bytes:
        if path in self._links:
            return self._links[path]
        return (self.folder / display_name(path)).read_bytes()

    def remove(self, path: str) -> None:
        self.secrets.pop(path, None)
        if path in self:
            self.copies.drop([path])
            if self._links.pop(path, None) is None:
                (self.folder / display_name(path)).unlink()

    def finish(self) -> bytes:
        """Make the links that lead to something inside, and return a digest of everything."""
        made = []
        for path, target in self._links.items():
            if _stays_inside(path, target):
                link = self._prefix + display_name(path)
                try:
                    os.symlink(display_name(os.fsdecode(target)), link)
                except OSError as error:
                    if error.errno not in _NAME_ERRORS:
                        raise
                else:
                    made.append(link)
        for link in [link for link in made if not os.path.exists(link)]:
            os.unlink(link)
        if self._label:
            label = self._label._replace(size=self._size)
            write_index(self.folder, label, self.copies, self.limits.file_bytes)
        return self.copies.digest()

    def _write(self, path: str, mode: str, data: bytes) -> int | None:
        """Return the new file's stamp, or None if the name is unusable."""
        name = display_name(path)
        try:
            self._make_folder(name.rpartition("/")[0])
            if mode == LINK:
                self._links[path] = data
                return 0
            file = os.open(self._prefix + name, _CREATE, 0o700 if mode == PROGRAM else 0o600)
        except OSError as error:
            if error.errno in _NAME_ERRORS:
                return None
            raise
        try:
            while data:
                data = data[os.write(file, data) :]
            return stamp(os.fstat(file))
        finally:
            os.close(file)

    def _make_folder(self, name: str) -> None:
        if name not in self._folders:
            self._make_folder(name.rpartition("/")[0])
            (self.folder / name).mkdir(mode=0o700, exist_ok=True)
            self._folders.add(name)


def _stays_inside(path: str, target: bytes) -> bool:
    """Allow `..` only at the start of a target. After another link it could lead anywhere."""
    steps = [step for step in target.split(b"/") if step not in (b"", b".")]
    descent = list(dropwhile(lambda step: step == b"..", steps))
    return (
        target[:1] not in (b"", b"/")
        and b"\0" not in target
        and b".." not in descent
        and len(steps) - len(descent) <= path.count("/")
    )
