"""Brings an earlier run's snapshot up to date: finds which of its files can stay.

A large one is surveyed by a process of its own, while this one looks at the project.
"""

import json
import shutil
import sys
from collections.abc import Callable, Set
from contextlib import ExitStack, suppress
from itertools import islice
from pathlib import Path
from typing import IO, NamedTuple

from quorum.material.copies import Copies, delete, read_index, survey, touched
from quorum.material.source.processes import begin_work, start_worker
from quorum.store.spare_snapshots import index_of

# This is the index of some 12,000 files. With fewer, a process costs more than it saves.
LARGE_INDEX_BYTES = 2_000_000
# The worker has its start to make up for, so it helps with the working files only beyond these.
FILES_WITHOUT_HELP = 20_000

Outdated = Callable[[Copies, Set[str]], list[str]]
"""Lists the intact copies that cannot stay, given the paths whose working files were touched."""


class _Check(NamedTuple):
    count_of_copies: int
    altered: list[str]
    strays: list[str]
    edited: list[str]
    """These are the touched ones among the worker's part of the working files."""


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
                job = [self._folder, self._limit, self._root, FILES_WITHOUT_HELP]
                self._report = start_worker(self, __name__, json.dumps(job, default=str)).stdout
        self.copies = read_index(self._folder, self._limit)

    def keep(self, outdated: Outdated) -> Copies:
        """Return the copies that can stay, and delete all else, the index included."""
        copies = self.copies
        own = islice(copies.source_stamps(), _own_part(copies, FILES_WITHOUT_HELP))
        edited = touched(self._root, own) if self._root else set()
        reported = self._reported()
        index_of(self._folder).unlink(missing_ok=True)
        try:
            check = reported or _check(self._folder, copies, self._root, FILES_WITHOUT_HELP)
            copies.drop(check.altered)
            copies.drop(stale := outdated(copies, edited.union(check.edited)))
            delete(self._folder, check.strays + stale)
        except OSError:
            # What cannot be cleaned is put aside, and goes with the run's folder.
            damaged = self._folder.rename(self._folder.with_name(f"{self._folder.name}-damaged"))
            shutil.rmtree(damaged, ignore_errors=True)
            self._folder.mkdir(mode=0o700)
            return Copies()
        return copies

    def _reported(self) -> _Check | None:
        """Return the worker's check, if it is whole and both processes could read the index."""
        said = self._report.readline() if self._report else b""
        if not said.endswith(b"\n"):
            return None
        check = _Check(*json.loads(said))
        return check if check.count_of_copies == len(self.copies.versions) else None


def _own_part(copies: Copies, without_help: int) -> int:
    """Return how many of the working files, from the first on, are not the worker's to look at."""
    return (len(copies.versions) + without_help) // 2


def _check(folder: Path, copies: Copies, root: Path | None, without_help: int) -> _Check:
    """This changes nothing, so a worker that outlives a killed review can do no harm."""
    start = _own_part(copies, without_help)
    edited = touched(root, islice(copies.source_stamps(), start, None)) if root else set()
    return _Check(len(copies.versions), *survey(folder, copies), list(edited))


if __name__ == "__main__":
    folder, limit, root, without_help = json.loads(begin_work()[0])
    copies = read_index(Path(folder), limit)
    check = _check(Path(folder), copies, root and Path(root), without_help)
    sys.stdout.write(json.dumps(check) + "\n")
    sys.stdout.flush()
