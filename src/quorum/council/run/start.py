"""Gets a run ready to be held: new, resumed, or only previewed. All of it blocks."""

import os
import secrets
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from quorum.core.errors import SeatError, UsageError
from quorum.core.locks import Lock
from quorum.core.settings import Settings
from quorum.core.text import counted
from quorum.council import repository, roles
from quorum.council.options import RunOptions
from quorum.council.records import Guidance, Host, Run, RunSpec
from quorum.council.run.merge import load_settled
from quorum.council.run.questions import count_pieces
from quorum.council.workflows import WORKFLOWS
from quorum.material.collect import collect
from quorum.sandbox.workspace import SEAT_VARIABLE
from quorum.seats import roster
from quorum.seats.model import Roster
from quorum.store.run_folder import RunFolder

# Long enough to outlast another process that is only looking at the folder, or sweeping it.
LEASE_PATIENCE_SECONDS = 3


@dataclass(frozen=True)
class OpenRun:
    """A stored run and the lease on it, which `conduct` gives back."""

    run: Run
    lease: Lock
    unusable: dict[str, SeatError]
    local_only: bool


def start(
    options: RunOptions,
    settings: Settings,
    host: Host | None = None,
    guidance: Guidance | None = None,
) -> OpenRun:
    _refuse_inside_seat()
    chosen = _choose(options, settings, host)
    if not chosen.seats:
        raise roster.no_seats(chosen)
    folder = RunFolder(secrets.token_hex(6))
    lease = _lease(folder)
    try:
        spec = _build_spec(options, settings, chosen, host, guidance, folder.snapshot)
        run = Run(
            id=folder.run_id,
            created_at=time.time(),
            state="running",
            gate="closed" if host and not spec.material.empty else "open",
            spec=spec,
        )
        repository.insert_run(run)
    except BaseException:
        with lease:
            folder.remove()
        raise
    return OpenRun(run, lease, chosen.unusable, settings.local_only)


def resume(run_id: str, settings: Settings) -> OpenRun | None:
    """Take up a run again on the same material. None if it has nothing left to ask."""
    _refuse_inside_seat()
    run, folder = load_settled(run_id), RunFolder(run_id)
    if run.state == "running":
        raise _still_running(run_id)
    if not run.resumable:
        return None
    lease = _lease(folder)
    try:
        if not folder.snapshot.is_dir():
            _restore_snapshot(run, folder)
        unusable = roster.recheck(run.spec.seats, settings)
        folder.cancel_request.unlink(missing_ok=True)
        repository.update_run(run_id, state="running", verdict=None, needs_snapshot=True)
        return OpenRun(load_settled(run_id), lease, unusable, settings.local_only)
    except BaseException:
        lease.release()
        raise


def preview(
    options: RunOptions, settings: Settings, guidance: Guidance | None = None
) -> tuple[RunSpec, Roster]:
    """What `start` would send and to whom. Nothing is stored or called."""
    chosen = _choose(options, settings, None)
    with _scratch_folder() as folder:
        return _build_spec(options, settings, chosen, None, guidance, folder.snapshot), chosen


def _choose(options: RunOptions, settings: Settings, host: Host | None) -> Roster:
    own = host.adapter if host else None
    return roster.choose(settings, agents=options.agents, models=options.models, host=own)


def _build_spec(
    options: RunOptions,
    settings: Settings,
    chosen: Roster,
    host: Host | None,
    guidance: Guidance | None,
    snapshot: Path,
) -> RunSpec:
    assigned = roles.assign(chosen.seats, options.roles)
    notes = list(chosen.notes)
    if WORKFLOWS[options.workflow].divergent and options.research and settings.local_only:
        options = options.model_copy(update={"research": False})
        notes.append("No research was done, since `local_only` is set.")
    material = collect(options.selection, snapshot)
    if material.scope and material.scope.edited:
        notes.append("The change edits the scope document, so no row is put out of scope by it.")
    if guidance and (guidance.rulings or guidance.notes):
        known = counted(len(guidance.rulings), "ruling"), counted(len(guidance.notes), "note")
        notes.append(f"From the board of plans, the seats get {known[0]} and {known[1]}.")
    spec = RunSpec(
        options=options,
        material=material,
        seats=chosen.seats,
        stances=assigned,
        host=host,
        guidance=guidance or Guidance(),
        notes=notes,
    )
    spec.pieces = {seat.name: count_pieces(spec, seat) for seat in spec.seats}
    return spec


def _restore_snapshot(run: Run, folder: RunFolder) -> None:
    incoming = folder.path / "incoming"
    shutil.rmtree(incoming, ignore_errors=True)
    again = collect(run.spec.options.selection, incoming)
    if again.receipt.digest != run.spec.material.receipt.digest:
        folder.remove()
        raise UsageError(
            f"The project has changed since the run {run.id}, and its snapshot is gone",
            remedy=f"Start a new run. `quorum show {run.id}` still has the answers that arrived",
            code="material_changed",
        )
    incoming.rename(folder.snapshot)


@contextmanager
def _scratch_folder() -> Iterator[RunFolder]:
    # A run's folder, so that one left by a killed process is swept like any other.
    folder = RunFolder(f"preview-{secrets.token_hex(6)}")
    with _lease(folder):
        try:
            yield folder
        finally:
            folder.remove()


def _lease(folder: RunFolder) -> Lock:
    if lease := folder.lease(LEASE_PATIENCE_SECONDS):
        return lease
    raise _still_running(folder.run_id)


def _still_running(run_id: str) -> UsageError:
    return UsageError(
        f"The run {run_id} is still going",
        remedy=f"Wait for it, or stop it with `quorum cancel {run_id}`",
        code="running",
    )


def _refuse_inside_seat() -> None:
    if os.environ.get(SEAT_VARIABLE):
        raise UsageError(
            "A seat cannot start a council", remedy="Answer the question yourself", code="recursion"
        )
