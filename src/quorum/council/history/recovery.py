"""Turns what a pull request's comments recall into entries like those of the record."""

from collections.abc import Sequence

from quorum.core.text import key_of
from quorum.council.history.lineage import Reviewed
from quorum.council.history.record import RecordEntry
from quorum.council.recovered import RecoveredRow
from quorum.council.rows.matrix import EARLIER, EARLIER_HOST, Carried, Member, Row


def posted_entries(
    posted: Sequence[RecoveredRow], stored: Sequence[RecordEntry], line: str | None
) -> list[RecordEntry]:
    """The store knows better what became of its own runs' rows, and ours are raised afresh."""
    known = {entry.reviewed.run_id for entry in stored}
    entries = []
    for each in (each for each in reversed(posted) if each.run_id not in known):
        then = Reviewed(run_id=each.run_id, line=line, last_number=int(each.id[1:]))
        then.our_ids = {each.code.anchor: each.id} if each.code and each.is_ours else {}
        rows = [] if each.refuted or each.is_ours else [as_row(each)]
        entries.append(RecordEntry(reviewed=then, rows=rows))
    return entries


def as_row(posted: RecoveredRow) -> Row:
    seat, code = EARLIER_HOST if posted.raiser == "host" else EARLIER, posted.code
    place = {"path": posted.path, "line": code and code.line, "quote": code and code.text}
    members = [
        Member(**finding.model_dump() | place, seat=seat, citation=posted.citation, code=code)
        for finding in posted.findings
    ]
    carried = Carried(run_id=posted.run_id, digest=posted.digest, code=code)
    if posted.reported_closed:
        # A comment can be forged, so a closed row returns unless its cited code is really gone.
        carried.judged_at, carried.digest = -1, ""
        carried.rest, carried.code_changed = "fixed", True
    row = Row(id=posted.id, members=members, carried=carried)
    row.key = key_of(row.wording, row.severity, posted.path or "", code.anchor if code else "")
    return row
