"""Puts each new finding into a row, so that no row can hide a finding that it does not state."""

import re
from collections.abc import Hashable, Sequence
from typing import NamedTuple

from quorum.core.replies.answers import severity_rank
from quorum.council.grouping.cluster import join_findings
from quorum.council.grouping.same_issue import same_issue
from quorum.council.grouping.similarity import FindingKey
from quorum.council.rows.matrix import HOST, PRODUCT, Matrix, Member, Row
from quorum.council.workflows import Workflow

_AGAINST = re.compile(r"\W*against\b", re.IGNORECASE)


class Arrival(NamedTuple):
    member: Member
    answer: Hashable
    """Identifies the answer that holds the finding."""


def place(matrix: Matrix, workflow: Workflow, arrivals: Sequence[Arrival]) -> list[Row]:
    """Return the rows that gained a finding. Those that are new have no id yet."""

    def is_against(member: Member) -> bool:
        return workflow.subject == "question" and bool(_AGAINST.match(member.title))

    # They are sorted by content, so that neither the order of arrival nor the letters shape a row.
    ordered = sorted(arrivals, key=lambda arrival: arrival.member.merit)
    touched: list[Row] = []
    for against in (False, True):
        # The points for and against a position share their words, and are still opposites.
        rows = [r for r in matrix.rows if is_against(r.lead) == against and r.lead.seat != PRODUCT]
        waiting = [each for each in ordered if is_against(each.member) == against]
        while waiting:
            joined, waiting = _join(rows, waiting, strict=not workflow.judges)
            touched, rows = touched + joined, []
    return touched


def give_ids(matrix: Matrix, rows: Sequence[Row]) -> None:
    """Add new rows to the matrix. One that an earlier review set aside gets its old id back."""
    matrix.last_number = max([matrix.last_number, *(row.number for row in matrix.rows)])
    for row in sorted(rows, key=lambda row: row.rank):
        lead = row.lead
        for known in matrix.set_aside:
            if known.lead.path == lead.path and same_issue(known.lead, lead):
                row.id, row.status = known.id, "still-open"
                matrix.set_aside.remove(known)
                break
        else:
            matrix.last_number += 1
            row.id, row.status = f"F{matrix.last_number}", "new" if matrix.previous_run else None
        matrix.rows.append(row)


def _join(
    rows: Sequence[Row], arrivals: Sequence[Arrival], *, strict: bool
) -> tuple[list[Row], list[Arrival]]:
    """Return the rows that gained a finding, and the findings that their group turned away."""
    members, answers = zip(*arrivals, strict=True)
    groups = join_findings([row.members for row in rows], members, answers=answers, strict=strict)
    touched: dict[int, Row] = {}
    taken: dict[tuple[int, Hashable], FindingKey] = {}
    turned_away = []
    # False citations come last, so that each meets the whole of the row that it would join.
    for arrival, group in sorted(
        zip(arrivals, groups, strict=True), key=lambda pair: pair[0].member.citation == "false"
    ):
        member, key = arrival.member, FindingKey.of(arrival.member)
        row = touched.get(group) or (rows[group] if group < len(rows) else Row(id="", members=[]))
        if (row.members and not _fits(row, member)) or (
            taken.setdefault((group, arrival.answer), key) != key
        ):
            turned_away.append(arrival)
            continue
        row.members = [old for old in row.members if not _replaces(member, old)] + [member]
        touched[group] = row
    for row in touched.values():
        row.members.sort(key=lambda member: member.merit)
    return list(touched.values()), turned_away


def _fits(row: Row, member: Member) -> bool:
    more_serious = severity_rank(row.severity) - severity_rank(member.severity)
    # A false citation must not borrow a true one's credit, in either order of arrival.
    row_is_false = all(each.citation == "false" for each in row.members)
    if (member.citation == "false") != row_is_false and (
        more_serious < 0 if row_is_false else more_serious > 0
    ):
        return False
    carried = row.carried
    if carried and row.serious and not member.serious:
        # It would pass for the blocker raised again, or be closed along with it.
        return False
    stays_refuted = len(row.voters("refute")) > row.support or (
        carried and carried.state == "refuted" and not carried.code_changed
    )
    if stays_refuted:
        return more_serious <= 0 and any(same_issue(old, member) for old in row.members)
    return True


def _replaces(member: Member, old: Member) -> bool:
    """Say whether a finding restates what an earlier review said, and is no less serious."""
    as_serious = member.serious or not old.serious
    return old.is_earlier and as_serious and member.seat != HOST and same_issue(old, member)
