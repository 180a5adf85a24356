"""Keeps the snapshots of finished runs, so that a later run need only bring one up to date.

A snapshot moves between a run's folder and this one by renaming. So one process owns it at a time,
and no two runs ever share a file.
"""

import os
import secrets
import shutil
import subprocess
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from quorum.core.system.paths import make_private, state_folder

MOST_SPARES = 6
MOST_BYTES = 2 * 1024**3
OLDEST_SECONDS = 7 * 86_400
# A snapshot with a smaller index, of some hundred files, is deleted before a process could start.
_LARGE_INDEX_BYTES = 100_000


class Label(NamedTuple):
    """Says what a snapshot is of. It is the first line of the snapshot's index."""

    project: str
    worktree: str
    size: int = 0

    def line(self) -> str:
        return f"{self.project} {self.worktree} {self.size}\n"


def index_of(snapshot: Path) -> Path:
    """Return the place of the list of a snapshot's files, which is out of every seat's reach."""
    return snapshot.with_name(f"{snapshot.name}.index")


def take(label: Label, snapshot: Path) -> None:
    """Put a spare of the project in place of the empty folder, if possible this worktree's."""
    fitting = [(spare, found) for spare, found in _spares() if found.project == label.project]
    for spare, _ in sorted(fitting, key=lambda each: each[1].worktree != label.worktree):
        # Of two processes that want one spare, one renames it, and the other moves on.
        with suppress(OSError):
            own = spare.rename(snapshot.with_name(spare.name))
            (own / "snapshot").rename(snapshot)
            index_of(own / "snapshot").rename(index_of(snapshot))
            own.rmdir()
            return


def keep(snapshot: Path) -> None:
    """Move a snapshot that has an index among the spares, and drop those that are too many."""
    if not (snapshot.exists() and index_of(snapshot).exists()):
        return
    with suppress(OSError):
        # Both are put together first, so that a spare is whole as soon as it can be seen.
        spare = snapshot.with_name(f"spare-{secrets.token_hex(6)}")
        spare.mkdir(mode=0o700)
        snapshot.rename(spare / "snapshot")
        index_of(snapshot).rename(index_of(spare / "snapshot"))
        spare.rename(make_private(_folder("spare")) / f"{time.time():.6f}-{spare.name}")
        _trim()


def discard(folder: Path) -> None:
    """Delete a folder. If it holds a large snapshot, nobody waits for that."""
    with suppress(OSError):
        if any(index.stat().st_size > _LARGE_INDEX_BYTES for index in folder.glob("*.index")):
            _to_trash(folder)
            # This also takes along whatever an earlier, killed `rm` has left.
            command = ["/bin/sh", "-c", 'rm -rf -- "$0" &', str(_folder("trash"))]
            quiet = subprocess.DEVNULL
            subprocess.call(
                command, stdin=quiet, stdout=quiet, stderr=quiet, cwd="/", start_new_session=True
            )
    shutil.rmtree(folder, ignore_errors=True)


def remove_all() -> None:
    for spare in _listed():
        _to_trash(spare)
    shutil.rmtree(_folder("trash"), ignore_errors=True)


def _trim() -> None:
    kept, size, oldest = set(), 0, f"{time.time() - OLDEST_SECONDS:.6f}"
    listed = _listed()
    for spare, label in _spares()[:MOST_SPARES]:
        if size + label.size <= MOST_BYTES and spare.name > oldest:
            kept.add(spare)
            size += label.size
    for spare in listed:
        if spare not in kept and (moved := _to_trash(spare)):
            discard(moved)


def _to_trash(folder: Path) -> Path | None:
    """Rename a folder before it is deleted, so that no run takes it meanwhile."""
    try:
        return folder.rename(make_private(_folder("trash")) / secrets.token_hex(6))
    except OSError:
        return None


def _spares() -> list[tuple[Path, Label]]:
    """Return the spares, newest first."""
    found = []
    for spare in _listed():
        with suppress(OSError, ValueError), index_of(spare / "snapshot").open("rb") as index:
            project, worktree, size = index.readline(1000).decode().split()
            found.append((spare, Label(project, worktree, int(size))))
    return found


def _listed() -> list[Path]:
    return sorted(_folder("spare").glob("*-spare-*"), reverse=True)


def _folder(name: str) -> Path:
    return Path(os.path.realpath(state_folder()), name)
