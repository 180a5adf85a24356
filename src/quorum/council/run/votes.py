"""Reads the examiners' replies as votes, and has the rows judged by them. It is pure."""

from collections.abc import Iterator, Sequence

from quorum.core.replies.answers import Ballot
from quorum.core.replies.parser import gives_no_reason
from quorum.council.anonymity import redactor
from quorum.council.records import Call, Run
from quorum.council.rows.matrix import CastVote, EarlierRow, Row
from quorum.council.rows.standing import ending_of, judge
from quorum.council.verdict import bench_of

_NO_LONGER_RAISED = "It reviewed the change again, and no longer raises this."


def judge_rows(run: Run) -> None:
    """Give each row its standing, and hide the earlier ones that have ended."""
    matrix, bench = run.matrix, bench_of(run)
    rows = sorted(matrix.rows + matrix.hidden, key=lambda row: row.number)
    matrix.rows, matrix.hidden, matrix.no_longer_raised = [], [], []
    for row in rows:
        judge(row, bench)
        if not (ending := ending_of(row, bench)):
            matrix.rows.append(row)
            continue
        matrix.hidden.append(row)
        if ending in ("fixed", "gone") and row.carried and row.carried.rest != ending:
            reasons = sorted(vote.reason for vote in row.votes if vote.vote == "refute")
            closed = EarlierRow(
                id=row.id, title=row.lead.title, severity=row.severity, path=row.lead.path
            )
            if ending == "fixed":
                closed.outcome = closed.set_aside = "fixed"
                closed.reason = redactor(run)(max(reasons, key=len))
            matrix.no_longer_raised.append(closed)


def tally(run: Run, calls: Sequence[Call]) -> None:
    """Give each row the vote of each seat that counts, which is usually its last."""
    rows = {row.id: row for row in run.matrix.rows}
    latest = {row.id: {vote.seat: vote for vote in _earlier_votes(row)} for row in rows.values()}
    for call in sorted(calls, key=lambda call: (call.round, call.id)):
        for row, cast in _ballot(run, call, rows) if call.answer is None else _review(call, rows):
            last = latest[row.id].get(cast.seat)
            supported = cast.seat in row.raisers or bool(
                last and (last.vote == "confirm" or last.withdraws)
            )
            cast.withdraws = supported and cast.vote == "refute"
            if cast.vote == "unsure" and last and last.vote == "confirm":
                # Doubt takes no support away.
                cast = last.model_copy(update=cast.model_dump(include={"round", "only_reviews"}))
            latest[row.id][cast.seat] = cast
    for row in rows.values():
        row.votes = list(latest[row.id].values())


def _earlier_votes(row: Row) -> Iterator[CastVote]:
    for vote in row.carried.votes if row.carried else ():
        if vote.vote != "refute" or vote.saw in (None, row.wording):
            yield vote
        elif vote.withdraws:
            yield CastVote(seat=vote.seat, round=1, vote="confirm", reason="", hidden=vote.hidden)


def _ballot(run: Run, call: Call, rows: dict[str, Row]) -> Iterator[tuple[Row, CastVote]]:
    ballot = call.said(Ballot)
    # A ballot that both refutes a row and does not has not refuted it.
    order = ("refute", "unsure", "confirm")
    votes = sorted(ballot.votes if ballot else [], key=lambda vote: order.index(vote.vote))
    shown = {words[0]: words[2:] for words in map(str.split, call.covers)}
    for row_id, vote in {vote.row.strip().upper(): vote for vote in votes}.items():
        # A vote on a row that the seat was not shown is no vote.
        if row_id in shown and row_id in rows:
            # Ideas get comments, and none is voted down. Nor is any row without evidence.
            is_void = run.spec.workflow.divergent or (
                vote.vote == "refute" and gives_no_reason(vote.reason)
            )
            cast = CastVote(
                seat=call.seat,
                round=call.round,
                vote="unsure" if is_void else vote.vote,
                reason=vote.reason,
                saw=next(iter(shown[row_id]), None),
            )
            yield rows[row_id], cast


def _review(call: Call, rows: dict[str, Row]) -> Iterator[tuple[Row, CastVote]]:
    """The findings of that review have joined their rows already."""
    for row in (row for row in rows.values() if row.serious and not row.is_dormant):
        cast = CastVote(seat=call.seat, round=call.round, vote="unsure", reason="")
        cast.only_reviews = True
        if call.seat in row.raisers and not row.challenge:
            cast.vote = "confirm"
        elif row.id not in call.row_ids:
            continue
        elif row.carried and call.seat in row.carried.raisers and not row.challenge:
            cast.vote, cast.reason = "refute", _NO_LONGER_RAISED
        yield row, cast
