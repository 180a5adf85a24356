"""Decides what becomes of a carried row that nobody has raised again. It is pure."""

import re

from quorum.core.errors import SeatError
from quorum.core.replies.answers import Ballot, Review
from quorum.core.replies.objections import holds_objection
from quorum.core.replies.parser import parse_reply
from quorum.council.anonymity import redactor
from quorum.council.records import EXAMINE, Call, Run
from quorum.council.rows.matrix import EarlierRow, Row

_TRIES_TO_VOTE = re.compile(
    r"\b(?:F\d+\b|confirm|still\b|remain|persist|(?:un|not |n.t )(?:been )?(?:fix|resolv|address))",
    re.IGNORECASE,
)


def needs_recheck(row: Row) -> bool:
    """Say whether every seat is asked if this row, which nobody raised again, still holds."""
    if not row.carried or row.raisers or not row.for_seats():
        return False
    if row.proof and row.proof.rerun and row.proof.status != "broken" and not row.refuted:
        return row.is_unshown
    return row.carried.due and row.carried.state in ("blocking", "unverified")


def went_unchecked(run: Run, row: Row) -> bool:
    """Say whether the row's code has changed, and no examiner could say whether that fixed it."""
    changed = row.carried is not None and (row.carried.code_changed or row.is_unshown)
    return (
        changed
        and row.blocks
        and needs_recheck(row)
        and not any(call.said(Ballot) for call in _calls(run, row))
    )


def close_rows(run: Run) -> None:
    """Move the rows that this finished run closes into `no_longer_raised`."""
    matrix = run.matrix
    outcomes = {row.id: closed for row in matrix.rows if (closed := _closed(run, row))}
    if outcomes:
        matrix.closed = [row for row in matrix.rows if row.id in outcomes]
        matrix.rows = [row for row in matrix.rows if row.id not in outcomes]
        matrix.no_longer_raised = [outcomes[row.id] for row in matrix.closed if row.counts]


def _closed(run: Run, row: Row) -> EarlierRow | None:
    carried = row.carried
    if not carried or row.raisers:
        return None
    gone = EarlierRow(id=row.id, title=row.lead.title, severity=row.severity, path=row.lead.path)
    calls = _calls(run, row)
    if row.proof and row.proof.rerun and row.is_proved:
        return None
    if needs_recheck(row) and row.is_unshown:
        was_heard = any(call.said(Ballot) or _cannot_vote(run, call) for call in calls)
        fixed = {"outcome": "fixed", "reason": "Its proof no longer sees the defect."}
        return gone.model_copy(update=fixed) if was_heard and not row.voters("confirm") else None
    if carried.state in ("open", "refuted") or not row.for_seats():
        is_outdated = carried.code_changed or (carried.file_changed and not carried.code)
        return gone if is_outdated else None
    if not needs_recheck(row) or row.voters("confirm"):
        return None
    reasons = sorted(cast.reason for cast in row.votes if cast.vote == "refute")
    if len(reasons) >= (1 if carried.code_changed else run.spec.min_seats):
        reason = redactor(run)(max(reasons, key=len))
        return gone.model_copy(update={"outcome": "fixed", "reason": reason})
    none_can_vote = bool(calls) and all(_cannot_vote(run, call) for call in calls)
    return gone if carried.code_changed and none_can_vote else None


def _calls(run: Run, row: Row) -> list[Call]:
    """Return each examiner's last call about the row."""
    return list(
        {call.seat: call for call in run.calls_of(EXAMINE) if row.id in call.row_ids}.values()
    )


def _cannot_vote(run: Run, call: Call) -> bool:
    """Say whether the seat replied, but with nothing that is or resembles a confirmation."""
    answers = (each.answer for each in run.calls if each.seat == call.seat and each.answer)
    said_before = {finding.title for answer in answers for finding in answer.findings}

    def may_confirm(reply: str) -> bool:
        try:
            review = parse_reply(reply, Review)
        except SeatError:
            return bool(_TRIES_TO_VOTE.search(reply)) or holds_objection(reply)
        # A program that can only review repeats its findings, whatever it is asked.
        findings = review.with_objection().findings
        is_new = any(finding.title not in said_before for finding in findings)
        return is_new or bool(not findings and _TRIES_TO_VOTE.search(review.summary))

    replied = call.problem is not None and call.problem.code == "malformed"
    return replied and not any(map(may_confirm, call.unreadable))
