"""Copies a large project's plain files into a snapshot on all cores, in processes of their own.

A worker skips any file that holds a secret or is unusual in some way. The reader then handles that
file as it does all those of a small project, so a worker that fails costs only time.
"""

import gc
import json
import math
import os
import subprocess
import sys
import tempfile
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import IO, Any

from quorum.git.client import Git
from quorum.material.copies import Copy, delete, dump, load, survey
from quorum.material.limits import SnapshotLimits
from quorum.material.notebooks import is_notebook
from quorum.material.snapshot import Snapshot
from quorum.material.source.history_stores import is_store_file
from quorum.material.source.listing import FILE, PROGRAM, Entry, Indexed
from quorum.material.source.worktree import SETTINGS, Worktree

# A worker takes as long to start as it takes to copy about half as many files.
FILES_FOR_A_WORKER = 1500
_MOST_WORKERS = 8


def copy_in_bulk(
    snapshot: Snapshot,
    files: Mapping[str, Entry | Indexed | None],
    git: Git,
    root: Path | None,
    settings: Mapping[str, str],
) -> dict[str, Copy]:
    """Copy working files from `root`, or without one the files that git stores."""
    count = min(len(files) // FILES_FOR_A_WORKER, os.cpu_count() or 1, _MOST_WORKERS)
    if count < 2:
        return {}
    listed = [
        (path, *((known.mode, known.blob) if (known := files[path]) else (FILE, "")))
        for path in _with_unique_names(files)
        if not is_notebook(path)
    ]
    limits = snapshot.limits
    job = {
        "parent": os.getpid(),
        "snapshot": str(snapshot.folder),
        "limits": (limits.files, limits.snapshot_bytes // count, limits.file_bytes),
        "git": (str(git.folder), dict(git.env)),
        "root": root and str(root),
        "settings": {name: settings[name] for name in SETTINGS if name in settings},
    }
    share = math.ceil(len(listed) / count)
    copies: dict[str, Copy] = {}
    with ExitStack() as stack:
        workers = [
            _start(stack, job | {"files": listed[n * share : (n + 1) * share]})
            for n in range(count)
        ]
        for worker, output in workers:
            if worker.wait() == 0:
                output.seek(0)
                copies |= load(output)
    if any(worker.returncode for worker, _ in workers):
        delete(snapshot.folder, survey(snapshot.folder, snapshot.copies | copies)[1])
    return copies


def _with_unique_names(paths: Collection[str]) -> list[str]:
    """Leave out the names that macOS takes for one, so that no race decides between them."""
    folded = {path: unicodedata.normalize("NFD", path).casefold() for path in sorted(paths)}
    counts = Counter(folded.values())
    return [path for path, name in folded.items() if counts[name] == 1]


def _start(stack: ExitStack, job: dict[str, Any]) -> tuple[subprocess.Popen[bytes], IO[bytes]]:
    output = stack.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
    with tempfile.TemporaryFile() as given:
        given.write(json.dumps(job).encode())
        given.seek(0)
        # With `-P`, no module of the reviewed project can stand in for one of ours.
        command = [sys.executable, "-P", "-X", "utf8", "-m", __name__]
        worker = subprocess.Popen(
            command, stdin=given, stdout=output, stderr=subprocess.DEVNULL, cwd="/"
        )
    stack.callback(worker.wait)
    stack.callback(worker.kill)
    return worker, output


def _work(job: dict[str, Any]) -> dict[str, Copy]:
    limits = SnapshotLimits(*job["limits"])
    snapshot = Snapshot(Path(job["snapshot"]), limits)
    for path, entry, data in _contents(job, limits.file_bytes):
        if os.getppid() != job["parent"] or not snapshot.has_room(len(data)):
            break
        is_plain = entry.mode in (FILE, PROGRAM) and len(data) <= limits.file_bytes
        if is_plain and not is_store_file(path, data):
            snapshot.add(path, entry, data, unless_masked=True)
    return snapshot.copies


def _contents(job: dict[str, Any], limit: int) -> Iterator[tuple[str, Entry, bytes]]:
    files = job["files"]
    if not job["root"]:
        folder, env = job["git"]
        blobs = Git(Path(folder), env).blobs([blob for _, _, blob in files], limit + 1)
        for (path, mode, blob), data in zip(files, blobs, strict=True):
            yield path, Entry(mode, blob), data
        return
    with Worktree(Path(job["root"]), job["settings"], limit) as worktree:
        for path, mode, _ in files:
            if found := worktree.read_regular(path, mode):
                yield path, *found


if __name__ == "__main__":
    gc.disable()
    dump(_work(json.load(sys.stdin)), sys.stdout.buffer)
