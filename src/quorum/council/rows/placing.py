"""Puts each new finding into a row."""

import re
from collections.abc import Hashable, Sequence
from typing import NamedTuple

from quorum.council.grouping.cluster import join_findings
from quorum.council.grouping.same_issue import same_issue
from quorum.council.grouping.similarity import FindingKey
from quorum.council.rows.matrix import HOST, Matrix, Member, Row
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
        rows = [r for r in matrix.rows if is_against(r.lead) == against and not r.is_ours]
        waiting = [each for each in ordered if is_against(each.member) == against]
        while waiting:
            joined, waiting = _join(rows, waiting, strict=not workflow.judges)
            touched, rows = touched + joined, []
    return touched


def give_ids(matrix: Matrix, rows: Sequence[Row], run_id: str) -> None:
    """Add new rows to the matrix. One of our own keeps the id that it had."""
    matrix.last_number = max([matrix.last_number, *(row.number for row in matrix.rows)])
    for row in sorted(rows, key=lambda row: row.rank):
        anchor = row.lead.code.anchor if row.is_ours and row.lead.code else ""
        row.id, row.status = matrix.our_ids.get(anchor, ""), "still-open"
        if not row.id or any(row.id == other.id for other in matrix.rows):
            matrix.last_number += 1
            row.id, row.status = f"F{matrix.last_number}", "new" if matrix.previous_run else None
        matrix.our_ids |= {anchor: row.id} if anchor else {}
        row.key = f"{run_id}:{row.id}"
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
    for arrival, group in zip(arrivals, groups, strict=True):
        member, key = arrival.member, FindingKey.of(arrival.member)
        row = touched.get(group) or (rows[group] if group < len(rows) else Row(id="", members=[]))
        # A lesser finding must neither pass for an earlier blocker nor be closed along with it.
        is_outweighed = row.carried and row.serious and not member.serious
        if is_outweighed or taken.setdefault((group, arrival.answer), key) != key:
            turned_away.append(arrival)
            continue
        row.members = [old for old in row.members if not _replaces(member, old, row)] + [member]
        touched[group] = row
    for row in touched.values():
        row.members.sort(key=lambda member: member.merit)
    return list(touched.values()), turned_away


def _replaces(member: Member, old: Member, row: Row) -> bool:
    """Say whether earlier words give way. Serious ones stay until the seats have judged them."""
    if not old.is_earlier or member.seat == HOST:
        return old == member
    is_repeated = old.claim == member.claim if old.serious else same_issue(old, member)
    return is_repeated or row.dismissed is not None
