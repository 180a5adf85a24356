"""Prepares a run to be carried out: a new one, a resumed one, or a preview. All of it blocks."""

import os
import secrets
import shutil
import time
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

from quorum.core.errors import SeatError, UsageError
from quorum.core.projects.project import Project
from quorum.core.settings import Settings
from quorum.core.system.locks import Lock
from quorum.core.text import counted
from quorum.council import repository, roles
from quorum.council.anonymity import names_in
from quorum.council.history.carrying import Carrier
from quorum.council.history.dismissals import apply_dismissals
from quorum.council.history.lineage import Present
from quorum.council.history.previous_review import build_on
from quorum.council.history.record import has_serious_rows, recall
from quorum.council.history.recovery import posted_entries
from quorum.council.options import RunOptions
from quorum.council.records import Gate, Guidance, Host, Run, RunSpec
from quorum.council.recovered import Recover, Recovered, RecoveredRow
from quorum.council.rows.citations import CitationChecker
from quorum.council.run.deep import Deep, plan_deep_pass
from quorum.council.run.estimate import least_costs
from quorum.council.run.find import Find, count_pieces
from quorum.council.run.merge import settle, settle_all
from quorum.council.run.votes import judge_rows, tally
from quorum.council.stage import Question
from quorum.council.workflows import WORKFLOWS
from quorum.git.project import find_project
from quorum.material.collect import collect
from quorum.material.diff.groups import count_changed_lines
from quorum.material.model import ChangedFiles, Collected, Diffs, Selection
from quorum.sandbox.workspace import SEAT_VARIABLE
from quorum.seats import roster
from quorum.seats.model import Roster
from quorum.store.database import reading
from quorum.store.run_folder import LEASE_PATIENCE_SECONDS, RunFolder, scratch_folder

Guide = Callable[[RunOptions, Project], Guidance]
"""Looks up the rulings and notes for a run. The council itself knows nothing of plans."""


@dataclass(frozen=True)
class OpenRun:
    """A stored run that this process holds the lease on, until its `with` block ends."""

    run: Run
    diffs: Diffs
    lease: Lock
    unusable: dict[str, SeatError]
    settings: Settings

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.lease.release()


@dataclass(frozen=True)
class DryRun:
    spec: RunSpec
    roster: Roster
    questions: dict[str, list[Question]]
    """These are the blind questions, by their stage."""
    least_costs: dict[str, float]


def start(
    options: RunOptions,
    settings: Settings,
    guide: Guide,
    host: Host | None = None,
    recover: Recover | None = None,
) -> OpenRun:
    """Choose the seats, collect the material and store the run. No seat is asked yet.

    A caller that may review a pull request gives `recover`.
    """
    refuse_inside_seat()
    chosen = _choose(options, settings, host)
    if not chosen.seats:
        raise roster.no_seats(chosen)
    # The findings of a killed review must carry into this one.
    settle_all()
    folder = RunFolder(secrets.token_hex(6))
    with ExitStack() as on_failure:
        lease = on_failure.enter_context(_lease(folder))
        on_failure.callback(folder.remove)
        run, diffs, files = _build_run(options, settings, chosen, host, guide, folder, recover)
        repository.insert_run(run, diffs, files)
        on_failure.pop_all()
    return OpenRun(run, diffs, lease, chosen.unusable, settings)


def resume(
    run_id: str, settings: Settings, *, max_cost: float | None, by_host: bool = False
) -> OpenRun | None:
    """Take up a run again on the same material. Return None if it has nothing left to ask.

    `max_cost` replaces the run's cap, and None lifts it. A host can only lower the cap.
    """
    refuse_inside_seat()
    if max_cost is not None and not max_cost >= 0:
        raise UsageError("The cost cap is not an amount", remedy="Give an amount of 0 or more")
    run, folder = settle(run_id), RunFolder(run_id)
    if run.state == "running":
        raise _still_running(run_id)
    if not run.resumable:
        return None
    caps = [max_cost, run.spec.options.max_cost if by_host else None]
    cap = min((cap for cap in caps if cap is not None and cap < float("inf")), default=None)
    run.spec.options = replace(run.spec.options, max_cost=cap)
    with ExitStack() as on_failure:
        lease = on_failure.enter_context(_lease(folder))
        if not folder.snapshot.is_dir():
            _restore_snapshot(run, folder)
        unusable = roster.recheck(run.spec.seats, settings)
        folder.cancel_request.unlink(missing_ok=True)
        repository.reopen_run(run)
        with reading() as db:
            run, diffs = repository.load_run(db, run_id), repository.load_diffs(db, run_id)
        on_failure.pop_all()
    return OpenRun(run, diffs, lease, unusable, settings)


def preview(options: RunOptions, settings: Settings, guide: Guide) -> DryRun:
    """Work out what `start` would send and to whom. Nothing is stored or called."""
    chosen = _choose(options, settings, None)
    with scratch_folder("preview") as folder:
        run, diffs, _ = _build_run(options, settings, chosen, None, guide, folder)
    questions = {stage.name: stage.due(run, diffs) for stage in (Find(), Deep())}
    return DryRun(run.spec, chosen, questions, least_costs(run, questions))


def inherits_blocker(options: RunOptions, settings: Settings) -> bool:
    """Say whether the record has a row that blocks this change. No seat is called."""
    settle_all()
    if not has_serious_rows(find_project(options.cwd).key):
        return False
    chosen = _choose(options, settings, None)
    with scratch_folder("preview") as folder:
        run, _, _ = _build_run(options, settings, chosen, None, lambda *_: Guidance(), folder)
    return any(row.blocks for row in run.matrix.rows)


def _choose(options: RunOptions, settings: Settings, host: Host | None) -> Roster:
    own = host.adapter if host else None
    return roster.choose(settings, agents=options.agents, models=options.models, host=own)


def _build_run(
    options: RunOptions,
    settings: Settings,
    chosen: Roster,
    host: Host | None,
    guide: Guide,
    folder: RunFolder,
    recover: Recover | None = None,
) -> tuple[Run, Diffs, ChangedFiles]:
    stances = roles.assign(chosen.seats, options.roles)
    notes = list(chosen.notes)
    if WORKFLOWS[options.workflow].divergent and options.research and settings.local_only:
        options = replace(options, research=False)
        notes.append("No research was done, since `local_only` is set.")
    material = collect(selection_of(options), folder.snapshot)
    guidance, pull = guide(options, material.project), material.pull_request
    recovered = recover(pull) if recover and pull and not material.empty else Recovered()
    notes += [*material.notes, *recovered.notes]
    if options.deep and material.whole_project:
        options = replace(options, deep=False)
        notes.append("There is no deep pass, since it needs a change to search.")
    if material.scope and material.scope.edited:
        notes.append("The change edits the scope document, so no row is put out of scope by it.")
    if guidance.rulings or guidance.notes:
        known = counted(len(guidance.rulings), "ruling"), counted(len(guidance.notes), "note")
        notes.append(f"From the board of plans, the seats get {known[0]} and {known[1]}.")
    spec = RunSpec(
        options=options,
        material=material,
        seats=chosen.seats,
        stances=stances,
        host=host,
        guidance=guidance,
        notes=notes,
        names_in_diff=names_in(material.parts, chosen.seats),
        line=options.line or (pull and f"pr:{pull.repository}#{pull.number}"),
        changed_lines=count_changed_lines(file for part in material.parts for file in part),
        resolved_threads=recovered.resolved,
    )
    gate: Gate = "closed" if host and not material.empty else "open"
    run = Run(id=folder.run_id, created_at=time.time(), state="running", gate=gate, spec=spec)
    diffs = _follow_earlier_reviews(run, material, folder.snapshot, recovered.rows)
    spec.pieces = {seat.name: count_pieces(spec, diffs, seat) for seat in spec.seats}
    spec.deep = plan_deep_pass(spec, diffs) if options.deep else None
    return run, diffs, material.changed_files


def _follow_earlier_reviews(
    run: Run, material: Collected, snapshot: Path, posted: list[RecoveredRow]
) -> Diffs:
    """Inherit the record's rows, and an earlier review's coverage where that is safe."""
    diffs = Diffs(material.parts)
    if run.spec.options.workflow != "review" or run.spec.options.for_eval or material.empty:
        return diffs
    now = Present(run, material, snapshot)
    entries = recall(now)
    if posted and not any(entry.reviewed.line == run.spec.line for entry in entries):
        run.spec.notes.append(
            "No earlier review is stored here, so open rows come from the pull request's comments."
        )
    if not (entries := entries + posted_entries(posted, entries, run.spec.line)):
        return diffs
    carrier = Carrier(now, CitationChecker(material, diffs, snapshot), entries)
    run.matrix = carrier.matrix()
    with reading() as db:
        apply_dismissals(db, run, run.matrix.rows)
    tally(run, [])
    judge_rows(run)
    return build_on(now, carrier.continued, snapshot)


def selection_of(options: RunOptions) -> Selection:
    kind = WORKFLOWS[options.workflow].subject
    return Selection(
        cwd=options.cwd,
        change=kind == "target",
        target=(options.subject or None) if kind == "target" else None,
        plan_path=options.subject if kind == "plan path" else None,
        base=options.base,
        paths=options.paths,
        scope_path=options.scope_path,
        max_parts=options.max_parts,
        rules=options.rules,
        publishes=options.publishes,
        only=options.only,
        exclude=options.exclude,
        plan_text=options.plan_text,
    )


def _restore_snapshot(run: Run, folder: RunFolder) -> None:
    incoming = folder.path / "incoming"
    shutil.rmtree(incoming, ignore_errors=True)
    again = collect(selection_of(run.spec.options), incoming)
    if again.receipt.digest != run.spec.material.receipt.digest:
        folder.remove()
        raise UsageError(
            f"The project has changed since the run {run.id}, and its snapshot is gone",
            remedy=f"Start a new run. `quorum show {run.id}` still has the answers that arrived",
            code="material_changed",
        )
    incoming.rename(folder.snapshot)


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


def refuse_inside_seat() -> None:
    if os.environ.get(SEAT_VARIABLE):
        raise UsageError(
            "A seat cannot start a council", remedy="Answer the question yourself", code="recursion"
        )
