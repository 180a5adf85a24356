"""Brings a run's matrix and verdict up to date with the answers that are stored for it."""

from collections.abc import Hashable
from contextlib import suppress

from sqlalchemy import Connection

from quorum.core.errors import QuorumError
from quorum.core.replies.answers import Answer
from quorum.council import repository
from quorum.council.anonymity import deal_letters
from quorum.council.history.dismissals import apply_dismissals
from quorum.council.history.record import enter_waiting_runs, remember
from quorum.council.records import Run, State
from quorum.council.rows.citations import CitationChecker
from quorum.council.rows.matrix import HOST
from quorum.council.rows.own import own_rows
from quorum.council.rows.placing import Arrival, give_ids, place
from quorum.council.run.stages import STAGES
from quorum.council.run.votes import judge_rows
from quorum.council.verdict import decide
from quorum.material.model import Diffs
from quorum.store.database import database_path, reading, writing
from quorum.store.run_folder import RunFolder


def load_settled(run_id: str) -> Run:
    """Load a run as `settle` would leave it, and write nothing."""
    with reading() as db:
        run = repository.load_run(db, run_id)
        if _is_unsettled(run):
            # The holder may have finished between the reading and the look at its lease.
            with reading() as later:
                run = repository.load_run(later, run_id)
        if _is_unsettled(run):
            _merge(db, run, _Citations(run, repository.load_diffs(db, run_id)), _ending(run))
    return run


def settle(run_id: str) -> Run:
    """Store the end of a run whose process has died, or whose host has answered after its end."""
    with reading() as db:
        run = repository.load_run(db, run_id)
        if not _is_unsettled(run):
            return run
        diffs = repository.load_diffs(db, run_id)
    citations = _Citations(run, diffs)
    with writing() as db:
        # The lease is looked at again, now that the run can neither finish nor resume meanwhile.
        run = repository.load_run(db, run_id)
        if _is_unsettled(run):
            _merge(db, run, citations, _ending(run))
            _store(db, run, diffs)
    return run


def settle_all() -> None:
    """Settle the runs whose processes have died, and enter those of earlier releases."""
    if not database_path().exists():
        return
    enter_waiting_runs()
    for run_id in repository.running():
        # One damaged run must not keep the user from starting or pruning others.
        with suppress(QuorumError):
            settle(run_id)


def merge_answers(
    run_id: str, diffs: Diffs, state: State = "running", stop_reason: str | None = None
) -> Run:
    """Merge the stored answers, or end the run. Only the holder of its lease calls this."""
    with reading() as db:
        run = repository.load_run(db, run_id)
    citations = _Citations(run, diffs)
    with writing() as db:
        run = repository.load_run(db, run_id)
        run.stop_reason = stop_reason
        _merge(db, run, citations, state)
        _store(db, run, diffs)
    return run


class _Citations:
    """Checks the new answers' citations ahead, so that the store's write lock is held briefly."""

    def __init__(self, run: Run, diffs: Diffs) -> None:
        self._checker = CitationChecker(run.spec.material, diffs, RunFolder(run.id).snapshot)
        self._checked: dict[Hashable, list[Arrival]] = {}
        self.of_seats(run)
        self.of_host(run)

    def of_seats(self, run: Run) -> list[Arrival]:
        return [
            arrival
            for call in run.calls
            if call.id not in run.matrix.merged_calls and (answer := call.answer)
            for arrival in self._check(call.id, call.seat, answer)
        ]

    def of_host(self, run: Run) -> list[Arrival]:
        if run.host_answer is None or run.matrix.host_merged:
            return []
        return self._check(HOST, HOST, run.host_answer)

    def _check(self, key: Hashable, seat: str, answer: Answer) -> list[Arrival]:
        if key not in self._checked:
            # They go in order of path, so that each cited file is read once.
            findings = sorted(answer.findings, key=lambda finding: finding.path or "")
            self._checked[key] = [Arrival(self._checker.check(f, seat), key) for f in findings]
        return self._checked[key]


def _is_unsettled(run: Run) -> bool:
    if run.state == "running":
        return not RunFolder(run.id).is_leased()
    return run.host_answer is not None and not run.matrix.host_merged


def _ending(run: Run) -> State:
    return "interrupted" if run.state == "running" else run.state


def _store(db: Connection, run: Run, diffs: Diffs) -> None:
    repository.save_run(db, run)
    # A review that starts meanwhile must know the rows that this one has so far.
    if run.state != "running" or run.matrix.rows:
        remember(db, run, diffs.whole)


def _merge(db: Connection, run: Run, citations: _Citations, state: State) -> None:
    run.state, matrix = state, run.matrix
    matrix.rows, matrix.hidden = matrix.rows + matrix.hidden, []
    _take_in(db, run, citations.of_seats(run))
    matrix.merged_calls = [call.id for call in run.calls]
    # Until the host has seen them, letters are dealt afresh: the last would mark a resumed seat.
    dealt = {} if run.gate == "closed" else matrix.labels
    matrix.labels = deal_letters(
        dealt, (c.seat for c in run.calls if c.reply), run.spec.letter_seed
    )
    if state != "running":
        _take_in(db, run, citations.of_host(run))
        matrix.host_merged = run.host_answer is not None
        own = own_rows(run.spec.material, matrix)
        apply_dismissals(db, run, own)
        give_ids(matrix, own, run.id)
    for stage in STAGES[run.spec.options.workflow]:
        stage().absorb(run, run.calls_of(stage.name))
    judge_rows(run)
    run.verdict = None if state == "running" else decide(run)


def _take_in(db: Connection, run: Run, arrivals: list[Arrival]) -> None:
    """Let each finding join a row or start one. Rows that exist keep their ids."""
    touched = place(run.matrix, run.spec.workflow, arrivals)
    apply_dismissals(db, run, touched)
    give_ids(run.matrix, [row for row in touched if not row.id], run.id)
