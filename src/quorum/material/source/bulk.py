"""Copies a large project's plain files into a snapshot on all cores: here, and in worker processes.

Any file that holds a secret or is unusual in some way is skipped. The reader then handles that file
as it does all those of a small project, so a worker that fails costs only time.
"""

import json
import os
import subprocess
import sys
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from itertools import chain
from pathlib import Path
from typing import IO, Any, cast

from quorum.core.masking import mask
from quorum.git.client import Git
from quorum.material.copies import Copies, delete, survey
from quorum.material.limits import SnapshotLimits
from quorum.material.notebooks import is_notebook
from quorum.material.snapshot import Snapshot
from quorum.material.source.history_stores import is_store_file
from quorum.material.source.listing import FILE, PROGRAM, Entry, Files, Versions
from quorum.material.source.processes import begin_work, start_worker
from quorum.material.source.worktree import SETTINGS, Worktree

# A worker takes as long to start as it takes to copy about half as many files.
FILES_FOR_A_WORKER = 1500
# Cores differ in speed, so each worker asks for the next share when it has finished one.
FILES_IN_A_SHARE = 400
_BATCH_BYTES = 4_000_000
_MOST_CORES = 8


class Workers(ExitStack):
    """They copy working files from `root`, or without one the files that git stores."""

    def __init__(
        self, snapshot: Snapshot, git: Git, root: Path | None, settings: Mapping[str, str]
    ) -> None:
        super().__init__()
        self._snapshot, self._processes = snapshot, list[subprocess.Popen[bytes]]()
        self._threads = self.enter_context(ThreadPoolExecutor(_MOST_CORES))
        self._job = {
            "snapshot": str(snapshot.folder),
            "git": (str(git.folder), dict(git.env)),
            "root": root and str(root),
            "settings": {name: settings[name] for name in SETTINGS if name in settings},
        }

    def start_for(self, files: int) -> None:
        """Start as many as these files are worth. They get ready while the caller goes on."""
        count = min(files // FILES_FOR_A_WORKER, os.cpu_count() or 1, _MOST_CORES) - 1
        while len(self._processes) < count:
            self._processes.append(start_worker(self, __name__))

    def copy(self, files: Versions) -> None:
        """Add to the snapshot those of these files that are plain, if they are many."""
        self.start_for(len(files))
        if not self._processes:
            return
        snapshot, limits = self._snapshot, self._snapshot.limits
        room = limits.snapshot_bytes // (len(self._processes) + 1)
        job = self._job | {"limits": (limits.files, room, limits.file_bytes)}
        paths = [path for path in _with_unique_names(files) if not is_notebook(path)]
        starts = iter(range(0, len(paths), FILES_IN_A_SHARE))
        reports: list[Copies] = []

        def share(start: int) -> Versions:
            return {path: files[path] for path in paths[start : start + FILES_IN_A_SHARE]}

        def keep_busy(worker: subprocess.Popen[bytes], first: int) -> bool:
            try:
                with cast(IO[bytes], worker.stdin) as asking:
                    _send(job, asking)
                    for start in chain([first], starts):
                        _send(share(start), asking)
                        reports.append(Copies.load(cast(IO[bytes], worker.stdout)))
            except (OSError, EOFError):
                return False
            return True

        # `map` hands each worker its first share at once. The rest go to whoever is free.
        outcomes = self._threads.map(keep_busy, self._processes, starts)
        own = list(_copy_shares(job, map(share, starts)))
        is_whole = all(list(outcomes))
        for copies in own + reports:
            snapshot.adopt(copies)
        if not is_whole:
            # A failed worker leaves unreported files. The reader copies anew all that is deleted.
            missing, strays = survey(snapshot.folder, snapshot.copies)
            delete(snapshot.folder, strays)
            snapshot.copies.drop(missing)
            snapshot.start_from(snapshot.copies)


def _with_unique_names(paths: Collection[str]) -> list[str]:
    """Leave out the names that macOS takes for one, so that no race decides between them."""
    folded = [unicodedata.normalize("NFD", path).casefold() for path in paths]
    counts = Counter(folded)
    return sorted(path for path, name in zip(paths, folded, strict=True) if counts[name] == 1)


def _send(value: object, asking: IO[bytes]) -> None:
    asking.write(json.dumps(value).encode() + b"\n")
    asking.flush()


def _copy_shares(job: dict[str, Any], shares: Iterator[Versions]) -> Iterator[Copies]:
    """Yield each share's copies. They count for the review's own snapshot only once adopted."""
    snapshot = Snapshot(Path(job["snapshot"]), SnapshotLimits(*job["limits"]))
    limit = snapshot.limits.file_bytes
    for share in shares:
        batch, size = [], 0
        for path, entry, data in _contents(job, share, limit):
            is_plain = entry.mode in (FILE, PROGRAM) and len(data) <= limit
            if is_plain and not is_store_file(path, data):
                batch.append((path, entry, data))
                if (size := size + len(data)) > _BATCH_BYTES:
                    snapshot.add_those_without_secrets(batch)
                    batch, size = [], 0
        snapshot.add_those_without_secrets(batch)
        yield snapshot.copies
        snapshot.copies = Copies()


def _contents(
    job: dict[str, Any], files: Versions, limit: int
) -> Iterator[tuple[str, Entry, bytes]]:
    if not job["root"]:
        folder, env = job["git"]
        entries = Files(files)
        blobs = Git(Path(folder), env).blobs([entry.blob for entry in entries.values()], limit + 1)
        yield from zip(files, entries.values(), blobs, strict=True)
        return
    with Worktree(Path(job["root"]), job["settings"], limit) as worktree:
        for path, version in files.items():
            if found := worktree.read_regular(path, version[:6]):
                yield path, *found


if __name__ == "__main__":
    begin_work()
    # This compiles the usual patterns, while the review is still listing the files.
    mask(b"password = token")
    asked = map(json.loads, sys.stdin)
    # The worker ends with the review, also a killed one, since that closes both pipes.
    for report in _copy_shares(next(asked), asked):
        report.dump(sys.stdout.buffer)
        sys.stdout.buffer.flush()
