"""Brings a run's matrix and verdict up to date with the answers that are stored for it."""

from collections.abc import Hashable, Iterator

from sqlalchemy import Connection

from quorum.core.replies.answers import Answer
from quorum.core.replies.parser import gives_no_reason
from quorum.council import repository
from quorum.council.history.dismissals import apply_dismissals
from quorum.council.records import Diffs, Run, State
from quorum.council.rows.citations import CitationChecker
from quorum.council.rows.closing import close_rows
from quorum.council.rows.matrix import HOST, CastVote
from quorum.council.rows.placing import Arrival, give_ids, place
from quorum.council.rows.secrets import secret_rows
from quorum.council.rows.verdict import decide
from quorum.council.view.anonymity import deal_letters
from quorum.store.database import reading, writing
from quorum.store.run_folder import RunFolder


def load_settled(run_id: str) -> Run:
    """Load a run. If its process has died, first mark it `interrupted` and merge its answers."""
    with reading() as db:
        run = repository.load_run(db, run_id)
        if not _is_stale(run):
            return run
        diffs = repository.load_diffs(db, run_id)
    citations = _Citations(run, diffs)
    with writing() as db:
        # It is asked again, now that the run can neither finish nor resume meanwhile.
        run = repository.load_run(db, run_id)
        if _is_stale(run):
            _merge(db, run, citations, "interrupted" if run.state == "running" else run.state)
    return run


def merge_answers(
    run_id: str, diffs: Diffs, state: State = "running", stop_reason: str | None = None
) -> Run:
    """Merge a round's answers, or end the run. Only the holder of its lease calls this."""
    with reading() as db:
        run = repository.load_run(db, run_id)
    citations = _Citations(run, diffs)
    with writing() as db:
        run = repository.load_run(db, run_id)
        run.stop_reason = stop_reason
        _merge(db, run, citations, state)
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
            if call.answer and call.id not in run.matrix.merged_calls
            for arrival in self._check(call.id, call.seat, call.answer)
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


def _is_stale(run: Run) -> bool:
    if run.state == "running":
        return not RunFolder(run.id).is_leased()
    return run.host_answer is not None and not run.matrix.host_merged


def _merge(db: Connection, run: Run, citations: _Citations, state: State) -> None:
    run.state, matrix = state, run.matrix
    if matrix.closed:
        matrix.rows += matrix.closed
        matrix.closed, matrix.no_longer_raised = [], []
    _take_in(db, run, citations.of_seats(run))
    matrix.merged_calls = [call.id for call in run.calls if call.answer]
    # Until the host has seen them, letters are dealt afresh: the last would mark a resumed seat.
    dealt = {} if run.gate == "closed" else matrix.labels
    matrix.labels = deal_letters(dealt, (c.seat for c in run.calls if c.answer or c.ballot))
    _tally(run)
    if state != "running":
        _take_in(db, run, citations.of_host(run))
        matrix.host_merged = run.host_answer is not None
        own = secret_rows(run)
        apply_dismissals(db, run, own)
        give_ids(matrix, own)
        if state == "done":
            close_rows(run)
        if run.gate != "closed":
            repository.take_over_line(db, run)
    run.verdict = None if state == "running" else decide(run)
    repository.save_run(db, run)


def _take_in(db: Connection, run: Run, arrivals: list[Arrival]) -> None:
    """Let each finding join a row or start one. Rows that exist keep their ids."""
    touched = place(run.matrix, run.spec.workflow, arrivals)
    apply_dismissals(db, run, touched)
    give_ids(run.matrix, [row for row in touched if not row.id])


def _tally(run: Run) -> None:
    latest: dict[str, dict[str, CastVote]] = {}
    for row_id, cast in _votes(run):
        latest.setdefault(row_id, {})[cast.seat] = cast
    for row in run.matrix.rows:
        row.votes = [
            cast
            for cast in latest.get(row.id, {}).values()
            if cast.seat not in row.raisers or row.is_unshown
        ]


def _votes(run: Run) -> Iterator[tuple[str, CastVote]]:
    """Yield the votes in such an order that an examiner's last one on a row is what counts."""
    for call in sorted(run.calls, key=lambda call: call.round):
        # A ballot that both refutes a row and does not has not refuted it.
        votes = call.ballot.votes if call.ballot else []
        for vote in sorted(
            votes, key=lambda vote: ("refute", "unsure", "confirm").index(vote.vote)
        ):
            # A vote on a row that the seat was not shown is no vote.
            if (row_id := vote.row.strip().upper()) in call.covers:
                # Ideas get comments, and none is voted down. Nor is any row without evidence.
                is_void = run.spec.workflow.divergent or (
                    vote.vote == "refute" and gives_no_reason(vote.reason)
                )
                choice = "unsure" if is_void else vote.vote
                yield (
                    row_id,
                    CastVote(seat=call.seat, round=call.round, vote=choice, reason=vote.reason),
                )
