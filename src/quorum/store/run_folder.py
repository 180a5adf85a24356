"""A run's private folder: its snapshot, and the lock that says that the run is alive."""

import os
import secrets
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from quorum.core.errors import Fault
from quorum.core.system.locks import Lock, try_lock
from quorum.core.system.paths import make_private, state_folder
from quorum.store import spare_snapshots

RETRY_SECONDS = 0.01
# This outlasts another process that is only looking at the folder, or sweeping it.
LEASE_PATIENCE_SECONDS = 3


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

    @property
    def stand_in_mark(self) -> Path:
        """While this file exists, the snapshot is a later copy of the project."""
        return self.path / "stand-in"

    def lease(self, patience: float = 0) -> Lock | None:
        """Lock the folder, creating it if need be. Return None if it stays locked."""
        deadline = time.monotonic() + patience
        make_private(state_folder())
        make_private(_parent())
        while True:
            self.path.mkdir(mode=0o700, exist_ok=True)
            if lease := self._lock():
                self.discard_stand_in()
                return lease
            if time.monotonic() >= deadline:
                return None
            time.sleep(RETRY_SECONDS)

    def is_leased(self) -> bool:
        if probe := self._lock(shared=True):
            probe.release()
            return False
        return self.path.exists()

    def remove(self) -> None:
        """Delete the folder, and leave its snapshot to later runs. The caller holds the lease."""
        self._discard_snapshot()
        spare_snapshots.discard(self.path)

    def discard_stand_in(self) -> None:
        """Keep a resumed run from taking a later copy for its own. The caller holds the lease."""
        if self.stand_in_mark.exists():
            self._discard_snapshot()
            self.stand_in_mark.unlink()

    def _discard_snapshot(self) -> None:
        spare_snapshots.keep(self.snapshot)
        if self.snapshot.exists():
            # Renamed first, so that a half-deleted snapshot can never pass for a whole one.
            discarded = self.snapshot.rename(self.path / f"discarded-{secrets.token_hex(4)}")
            shutil.rmtree(discarded, ignore_errors=True)

    def leftovers(self) -> list[Path]:
        """List the folders beside the snapshot. With no lease, a killed process has left them."""
        return [path for path in self.path.glob("*/") if path != self.snapshot]

    def _lock(self, *, shared: bool = False) -> Lock | None:
        held = None
        with suppress(FileNotFoundError):
            held = try_lock(self.path, shared=shared)
            # The last holder may have deleted the folder between our open and our lock.
            if held and os.path.samestat(os.fstat(held.descriptor), self.path.stat()):
                return held
        if held:
            held.release()
        return None


@contextmanager
def scratch_folder(purpose: str) -> Iterator[RunFolder]:
    """Lend a folder like a run's. If this process is killed, the next sweep removes it."""
    folder = RunFolder(f"{purpose}-{secrets.token_hex(6)}")
    lease = folder.lease(LEASE_PATIENCE_SECONDS)
    if not lease:
        raise Fault(f"Another program keeps {folder.path} locked", remedy="Try again")
    with lease:
        try:
            yield folder
        finally:
            folder.remove()


def _parent() -> Path:
    # Resolved, since sandboxes match real paths.
    return state_folder().resolve() / "runs"
