"""Brings an earlier run's snapshot up to date: finds which of its files can stay.

A large one is surveyed by a process of its own, while this one looks at the project.
"""

import json
import shutil
import sys
from collections.abc import Callable, Set
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import IO

from quorum.material.copies import Copies, delete, read_index, survey, touched
from quorum.material.source.processes import begin_work, start_worker
from quorum.store.spare_snapshots import index_of

# This is the index of some 12,000 files. With fewer, a process costs more than it saves.
LARGE_INDEX_BYTES = 2_000_000

Outdated = Callable[[Copies, Set[str]], list[str]]
"""Lists the intact copies that cannot stay, given the paths whose working files were touched."""


class Spare(ExitStack):
    """The files that a snapshot's folder starts with. `root` is None for files that git stores."""

    def __init__(self, folder: Path, limit: int, root: Path | None) -> None:
        super().__init__()
        self._folder, self._limit, self._root = folder, limit, root
        self._report: IO[bytes] | None = None
        self.copies = Copies()

    def begin_check(self) -> None:
        with suppress(OSError):
            if index_of(self._folder).stat().st_size > LARGE_INDEX_BYTES:
                job = json.dumps([str(self._folder), self._limit])
                self._report = start_worker(self, __name__, job).stdout
        self.copies = read_index(self._folder, self._limit)

    def keep(self, outdated: Outdated) -> Copies:
        """Return the copies that can stay, and delete all else, the index included."""
        copies = self.copies
        edited = touched(self._root, copies) if self._root else set()
        reported = self._reported()
        index_of(self._folder).unlink(missing_ok=True)
        try:
            altered, strays = reported or survey(self._folder, copies)
            copies.drop(altered)
            copies.drop(stale := outdated(copies, edited))
            delete(self._folder, strays + stale)
        except OSError:
            # What cannot be cleaned is put aside, and goes with the run's folder.
            damaged = self._folder.rename(self._folder.with_name(f"{self._folder.name}-damaged"))
            shutil.rmtree(damaged, ignore_errors=True)
            self._folder.mkdir(mode=0o700)
            return Copies()
        return copies

    def _reported(self) -> tuple[list[str], list[str]] | None:
        """Return the worker's survey, if it is whole and both processes could read the index."""
        said = self._report.readline() if self._report else b""
        if not said.endswith(b"\n"):
            return None
        count, altered, strays = json.loads(said)
        return (altered, strays) if count == len(self.copies.versions) else None


if __name__ == "__main__":
    # This changes nothing, so a worker that outlives a killed review can do no harm.
    folder, limit = json.loads(begin_work()[0])
    copies = read_index(Path(folder), limit)
    sys.stdout.write(json.dumps([len(copies.versions), *survey(Path(folder), copies)]) + "\n")
    sys.stdout.flush()
