"""Finds a run's project and snapshot for the seat helper, in a folder that its client can write.

A path there could be swapped for a link between a check and its use, and a seat's private home
beside the snapshot could be tampered with. So the seat gets a copy, in the helper's own folder.
"""

import os
import shutil
import sqlite3
import stat
from contextlib import ExitStack, closing, suppress
from pathlib import Path

from quorum.core.errors import SeatError
from quorum.core.system.paths import resolve_inside, state_folder
from quorum.sandbox.policy import real
from quorum.seats.helper.protocol import refusal
from quorum.store.database import database_path
from quorum.store.run_folder import RunFolder

# Without O_NONBLOCK, opening a named pipe would wait for ever.
_AS_IT_LIES = os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK
# Each level holds a file open, and launchd allows 256.
_MAX_DEPTH = 80
_MAX_QUERY_STEPS = 100_000


def project_of(run_id: str) -> Path:
    # The store's own connection would create and migrate whatever file it is led to.
    path = database_path()
    with suppress(OSError, sqlite3.Error):
        if stat.S_ISREG(path.lstat().st_mode):
            with closing(sqlite3.connect(f"{path.as_uri()}?mode=ro", uri=True)) as db:
                # A made-up database could keep the query going for ever.
                db.set_progress_handler(lambda: True, _MAX_QUERY_STEPS)
                for (root,) in db.execute("SELECT root FROM runs WHERE id = ?", [run_id]):
                    return real(root)
    raise _unknown(run_id)


def copy_snapshot(run_id: str, target: Path) -> None:
    snapshot, links = RunFolder(run_id).snapshot, list[Path]()
    state = snapshot.parents[2]
    with ExitStack() as opened:
        try:
            folder = None
            for step in (str(state), *snapshot.relative_to(state).parts):
                folder = os.open(step, _AS_IT_LIES | os.O_DIRECTORY, dir_fd=folder)
                opened.callback(os.close, folder)
        except OSError:
            raise _unknown(run_id) from None
        assert folder is not None
        _copy_folder(folder, target, links)
    outside = [link for link in links if not resolve_inside(target, str(link.relative_to(target)))]
    for link in outside:
        link.unlink()


def _copy_folder(folder: int, target: Path, links: list[Path]) -> None:
    if len(target.parts) > _MAX_DEPTH:
        raise refusal("The run's snapshot is nested too deeply", "Narrow the review with `--path`")
    target.mkdir()
    for name in os.listdir(folder):
        if stat.S_ISLNK(os.lstat(name, dir_fd=folder).st_mode):
            links.append(target / name)
            os.symlink(os.readlink(name, dir_fd=folder), target / name)
            continue
        entry = os.open(name, _AS_IT_LIES, dir_fd=folder)
        try:
            facts = os.fstat(entry)
            if stat.S_ISDIR(facts.st_mode):
                _copy_folder(entry, target / name, links)
            # A file with a second name may be one from outside.
            elif stat.S_ISREG(facts.st_mode) and facts.st_nlink == 1:
                with open(entry, "rb", closefd=False) as source, open(target / name, "xb") as copy:
                    shutil.copyfileobj(source, copy)
            else:
                cause = f"The run's snapshot holds {name!r}, which is not a plain file"
                raise refusal(cause, "Start a new run")
        finally:
            os.close(entry)


def _unknown(run_id: str) -> SeatError:
    return refusal(
        f"The seat helper finds no run {run_id} with a snapshot in {state_folder()}",
        "Give the helper and the host the same XDG_STATE_HOME, then start a new run",
    )
