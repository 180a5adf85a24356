"""Turns what a pull request's comments recall into rows that can be carried like stored ones."""

from collections.abc import Sequence

from quorum.core.replies.answers import severity_rank
from quorum.council.grouping.same_issue import same_issue
from quorum.council.recovered import RecoveredRow
from quorum.council.rows.matrix import EARLIER, EARLIER_HOST, Carried, Member, Row


def source_of(row: RecoveredRow) -> str:
    return f"{row.run_id}:{row.id}"


def still_to_take_in(rows: Sequence[RecoveredRow], taken_in: Sequence[str]) -> list[RecoveredRow]:
    """Return the open rows that the line has not had. The store knows what became of the others."""
    known = set(taken_in)
    return [
        row
        for row in rows
        if row.run_id not in known and source_of(row) not in known
        # The product raises its own rows afresh in every review.
        if not row.refuted and row.raiser != "product"
    ]


def as_row(recovered: RecoveredRow) -> Row:
    seat = EARLIER_HOST if recovered.raiser == "host" else EARLIER
    code = recovered.code
    place = {"path": recovered.path, "line": code and code.line, "quote": code and code.text}
    members = [
        Member(**finding.model_dump() | place, seat=seat, citation=recovered.citation, code=code)
        for finding in recovered.findings
    ]
    carried = Carried(
        run_id=recovered.run_id,
        state="blocking" if recovered.blocks else "open",
        support=recovered.support,
        code=code,
        # A row that is said to be closed, on code that still stands, is always examined again.
        digest="" if recovered.reported_closed else recovered.digest,
    )
    return Row(id=recovered.id, members=members, carried=carried)


def repeats(row: Row, kept: Row) -> bool:
    """Say whether a recovered row adds nothing to one that is carried already."""
    code, other = row.lead.code, kept.lead.code
    same_code = code and other and code.anchor == other.anchor
    return (
        row.lead.path == kept.lead.path
        and bool(same_code or (row.id == kept.id and not code))
        and severity_rank(kept.severity) <= severity_rank(row.severity)
        and bool(kept.for_seats() or not row.for_seats())
        and all(any(same_issue(old, new) for old in kept.members) for new in row.members)
    )
