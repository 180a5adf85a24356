"""Limits how much of a project a snapshot may hold."""

import os
from dataclasses import dataclass

from quorum.core.errors import UsageError

MB = 1024 * 1024

_FILES = "CODE_QUORUM_MAX_FILES"
_SNAPSHOT = "CODE_QUORUM_MAX_SNAPSHOT_MB"
_FILE = "CODE_QUORUM_MAX_FILE_MB"


@dataclass(frozen=True)
class SnapshotLimits:
    files: int
    snapshot_bytes: int
    file_bytes: int

    @property
    def too_large(self) -> str:
        return f"over the limit of {self.file_bytes // MB} MB for one file; {_FILE} raises it"

    @property
    def notebook_bytes(self) -> int:
        """A notebook is mostly outputs, and the limit for one file applies to its cells."""
        return 50 * self.file_bytes

    @property
    def lock_file_bytes(self) -> int:
        """A lock file is never sent whole, so it may be far larger than other files."""
        return 25 * self.file_bytes

    def check(self, *, files: int = 0, size: int = 0) -> None:
        if files > self.files:
            raise _exceeded(f"{self.files:,} files", _FILES)
        if size > self.snapshot_bytes:
            raise _exceeded(f"{self.snapshot_bytes // MB:,} MB", _SNAPSHOT)


def read_limits() -> SnapshotLimits:
    return SnapshotLimits(
        _number(_FILES, 200_000), _number(_SNAPSHOT, 2048) * MB, _number(_FILE, 2) * MB
    )


def _number(variable: str, default: int) -> int:
    typed = os.environ.get(variable, "").strip() or str(default)
    if not (typed.isdecimal() and len(typed) < 10 and int(typed)):
        raise UsageError(
            f"{variable} cannot be {typed!r}", remedy=f"Give a whole number, such as {default}"
        )
    return int(typed)


def _exceeded(limit: str, variable: str) -> UsageError:
    return UsageError(
        f"The project is over a snapshot's limit of {limit}",
        remedy=f"Narrow it with `--path` or .quorumignore, or raise {variable}",
        code="limit",
    )
