"""Brings a run's matrix and verdict up to date with the answers that are stored for it."""

import re
from collections.abc import Sequence

from sqlalchemy import Connection

from quorum.council import repository
from quorum.council.grouping.cluster import join_findings
from quorum.council.history.dismissals import apply_dismissals
from quorum.council.history.previous_review import follow_up
from quorum.council.records import Run, State
from quorum.council.rows.citations import CitationChecker
from quorum.council.rows.matrix import HOST, CastVote, Member, Row
from quorum.council.rows.verdict import decide
from quorum.council.view.anonymity import deal_letters
from quorum.material.model import Diff
from quorum.store.database import reading, writing
from quorum.store.run_folder import RunFolder

_AGAINST = re.compile(r"\W*against\b", re.IGNORECASE)


def load_settled(run_id: str) -> Run:
    """Load a run. If its process has died, first mark it `interrupted` and merge its answers."""
    with reading() as db:
        run = repository.load_run(db, run_id)
    if not _is_stale(run):
        return run
    with writing() as db:
        # Asked again, now that the run can neither finish nor resume between question and answer.
        run = repository.load_run(db, run_id)
        if _is_stale(run):
            _merge(
                db,
                run,
                repository.load_diff(db, run_id),
                "interrupted" if run.state == "running" else run.state,
            )
    return run


def merge_answers(
    run_id: str, diff: Diff, state: State = "running", stop_reason: str | None = None
) -> Run:
    """Merge a round's answers, or end the run. Only the holder of its lease calls this."""
    with writing() as db:
        run = repository.load_run(db, run_id)
        run.stop_reason = stop_reason
        _merge(db, run, diff, state)
    return run


def _is_stale(run: Run) -> bool:
    if run.state == "running":
        return not RunFolder(run.id).is_leased()
    return run.host_answer is not None and not run.matrix.host_merged


def _merge(db: Connection, run: Run, diff: Diff, state: State) -> None:
    run.state, matrix = state, run.matrix
    checker = CitationChecker(run.spec.material, diff, RunFolder(run.id).snapshot)
    arrived = {
        call.id: (call.seat, call.answer)
        for call in run.calls
        if call.answer and call.id not in matrix.merged_calls
    }
    said = [(finding, seat) for seat, answer in arrived.values() for finding in answer.findings]
    # In order of path, so that each cited file is read once.
    said.sort(key=lambda pair: pair[0].path or "")
    _take_in(db, run, [checker.check(finding, seat) for finding, seat in said])
    matrix.merged_calls += arrived
    # Until the host has seen them, letters are dealt afresh: the last would mark a resumed seat.
    dealt = {} if run.gate == "closed" else matrix.labels
    matrix.labels = deal_letters(dealt, (call.seat for call in run.calls if call.answer))
    if state != "running" and run.host_answer and not matrix.host_merged:
        _take_in(db, run, [checker.check(finding, HOST) for finding in run.host_answer.findings])
        matrix.host_merged = True
    _tally(run)
    run.verdict = None if state == "running" else decide(run)
    if state == "done":
        follow_up(db, run)
    repository.save_run(db, run)


def _take_in(db: Connection, run: Run, members: list[Member]) -> None:
    """Each finding joins a row or starts one. Rows that exist keep their ids."""
    rows = run.matrix.rows
    # Sorted by content, so that neither the order of arrival nor the letters shape a row.
    members.sort(key=lambda member: member.merit)
    touched: list[Row] = []
    for side in (False, True):
        # The points for and against a position share their words, and are still opposites.
        known = [row for row in rows if _is_against(run, row.lead) == side]
        touched += _join(known, [member for member in members if _is_against(run, member) == side])
    apply_dismissals(db, run, touched)
    for row in sorted((row for row in touched if not row.id), key=lambda row: row.rank):
        row.id = f"F{len(rows) + 1}"
        rows.append(row)


def _join(rows: Sequence[Row], members: Sequence[Member]) -> list[Row]:
    if not members:
        return []
    touched: dict[int, Row] = {}
    groups = join_findings([row.members for row in rows], members)
    for member, group in zip(members, groups, strict=True):
        if group not in touched:
            touched[group] = rows[group] if group < len(rows) else Row(id="", members=[])
        touched[group].members.append(member)
    for row in touched.values():
        row.members.sort(key=lambda member: member.merit)
    return list(touched.values())


def _is_against(run: Run, member: Member) -> bool:
    return run.spec.workflow.subject == "question" and bool(_AGAINST.match(member.title))


def _tally(run: Run) -> None:
    latest: dict[str, dict[str, CastVote]] = {}
    for call in sorted(run.calls, key=lambda call: call.round):
        for vote in call.ballot.votes if call.ballot else ():
            # A vote on a row that the seat was not shown is no vote.
            if (row_id := vote.row.strip().upper()) in call.covers:
                # Ideas get comments, and none is voted down.
                choice = "unsure" if run.spec.workflow.divergent else vote.vote
                cast = CastVote(seat=call.seat, round=call.round, vote=choice, reason=vote.reason)
                latest.setdefault(row_id, {})[call.seat] = cast
    for row in run.matrix.rows:
        row.votes = [
            cast for cast in latest.get(row.id, {}).values() if cast.seat not in row.raisers
        ]
