"""A run's private folder: its snapshot, and the lock that says that the run is alive."""

import fcntl
import os
import secrets
import shutil
import time
from dataclasses import dataclass
from pathlib import Path
from types import TracebackType
from typing import Self

from quorum.core.paths import make_private, state_folder

RETRY_SECONDS = 0.01


class Lease:
    """Sole use of a run's folder. The kernel ends it with its process, even after SIGKILL."""

    def __init__(self, descriptor: int) -> None:
        self._descriptor = descriptor

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: object, trace: TracebackType | None
    ) -> None:
        self.release()

    def release(self) -> None:
        # Unlocked by hand: a child between fork and exec still shares the descriptor.
        fcntl.flock(self._descriptor, fcntl.LOCK_UN)
        os.close(self._descriptor)


@dataclass(frozen=True)
class RunFolder:
    run_id: str

    @staticmethod
    def all() -> "list[RunFolder]":
        return [RunFolder(path.name) for path in _parent().glob("*") if path.is_dir()]

    @property
    def path(self) -> Path:
        return _parent() / self.run_id

    @property
    def snapshot(self) -> Path:
        return self.path / "snapshot"

    @property
    def cancel_request(self) -> Path:
        """Any process may create this file; the one that holds the lease watches for it."""
        return self.path / "cancel"

    def lease(self, patience: float = 0) -> Lease | None:
        """Take the folder, creating it if need be. None if another still holds it."""
        deadline = time.monotonic() + patience
        make_private(state_folder())
        make_private(_parent())
        while True:
            self.path.mkdir(mode=0o700, exist_ok=True)
            if lease := self._lock(fcntl.LOCK_EX):
                return lease
            if time.monotonic() >= deadline:
                return None
            time.sleep(RETRY_SECONDS)

    def is_leased(self) -> bool:
        if probe := self._lock(fcntl.LOCK_SH):
            probe.release()
            return False
        return self.path.exists()

    def remove(self) -> None:
        """Delete the folder. The caller holds its lease."""
        if self.snapshot.exists():
            # Renamed first, so that a half-deleted snapshot can never pass for a whole one.
            self.snapshot.rename(self.path / f"discarded-{secrets.token_hex(4)}")
        shutil.rmtree(self.path, ignore_errors=True)

    def leftovers(self) -> list[Path]:
        """The folders beside the snapshot. Without a holder, they are a killed process's."""
        return [path for path in self.path.glob("*/") if path != self.snapshot]

    def _lock(self, kind: int) -> Lease | None:
        try:
            descriptor = os.open(self.path, os.O_RDONLY)
        except FileNotFoundError:
            return None
        try:
            fcntl.flock(descriptor, kind | fcntl.LOCK_NB)
            # The last holder may have deleted the folder between our open and our lock.
            if os.path.samestat(os.fstat(descriptor), self.path.stat()):
                return Lease(descriptor)
        except (BlockingIOError, FileNotFoundError):
            pass
        os.close(descriptor)
        return None


def _parent() -> Path:
    # Resolved, since sandboxes match real paths.
    return state_folder().resolve() / "runs"
