"""Removes the stored runs and folders that are no longer needed."""

import shutil
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

from sqlalchemy import select

from quorum.core.errors import QuorumError
from quorum.store import spare_snapshots
from quorum.store.database import compact, reading, writing
from quorum.store.run_folder import RunFolder
from quorum.store.tables.council import record, runs

DAY_SECONDS = 86_400


@dataclass(frozen=True)
class Pruned:
    runs: int
    snapshots: int


def sweep() -> None:
    """Remove the folders that no run needs, those left by killed processes included."""
    # Tidying up is never a reason to fail the command that happens to do it.
    with suppress(QuorumError, OSError):
        _remove_folders(_is_needed)


def prune(*, keep: int, older_than_days: float | None) -> Pruned:
    """Forget all but the newest runs. Live runs, decisions and serious rows' record stay."""
    now = time.time()
    cutoff = 0 if older_than_days is None else now - older_than_days * DAY_SECONDS
    with writing() as db:
        query = select(runs.c.id, runs.c.created_at).order_by(runs.c.created_at.desc())
        newest_first = db.execute(query).all()
        forgotten = [
            run_id
            for place, (run_id, created_at) in enumerate(newest_first)
            if (place >= keep or created_at < cutoff) and not RunFolder(run_id).is_leased()
        ]
        for run_id in forgotten:
            db.execute(runs.delete().where(runs.c.id == run_id))
            db.execute(record.delete().where(record.c.run_id == run_id, ~record.c.lasts))
    # A host may still be at work on a younger run, and its citations will need the snapshot.
    old = {run_id for run_id, created_at in newest_first if created_at < now - DAY_SECONDS}
    snapshots = _remove_folders(lambda run_id: run_id not in old and _is_needed(run_id))
    spare_snapshots.remove_all()
    compact()
    return Pruned(runs=len(forgotten), snapshots=snapshots)


def _is_needed(run_id: str) -> bool:
    with reading() as db:
        return bool(db.scalar(select(runs.c.needs_snapshot).where(runs.c.id == run_id)))


def _remove_folders(is_needed: Callable[[str], bool]) -> int:
    removed = 0
    for folder in RunFolder.all():
        if is_needed(folder.run_id) and not folder.leftovers():
            continue
        if not (lease := folder.lease()):
            continue
        with lease:
            # The run may have been stored or resumed between the first look and the lease.
            if not is_needed(folder.run_id):
                folder.remove()
                removed += 1
            for leftover in folder.leftovers():
                shutil.rmtree(leftover, ignore_errors=True)
    return removed
