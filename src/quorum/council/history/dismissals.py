"""Applies earlier decisions to new rows. When in doubt, the row returns."""

from collections.abc import Iterator, Sequence
from typing import Self

from pydantic import BaseModel
from sqlalchemy import Connection, select

from quorum.core.replies.answers import Finding, Severity, severity_rank
from quorum.core.text import one_line
from quorum.council.grouping.cluster import join_findings
from quorum.council.grouping.same_issue import same_issue
from quorum.council.history.recovery import as_row
from quorum.council.records import Run
from quorum.council.rows.matrix import PERSON, Dismissal, Row, carries_over
from quorum.store.tables.council import decisions


class Evidence(BaseModel):
    """What a decided row said and cited: enough to know it again after its run is pruned."""

    severity: Severity
    anchors: list[str]
    findings: list[Finding]
    digest: str | None = None
    """A row with no verified quote is known again only on the very same material."""

    @classmethod
    def of(cls, row: Row, digest: str) -> Self:
        words = [Finding(title=member.title, detail=member.detail) for member in row.members]
        return cls(
            severity=row.severity, anchors=sorted(_anchors(row)), findings=words, digest=digest
        )

    def resembles(self, row: Row) -> bool:
        """Say whether the row is on the same code, or in words that would have joined its row."""
        words = Finding(title=row.lead.title, detail=row.lead.detail)
        on_same_code = not _anchors(row).isdisjoint(self.anchors)
        return on_same_code or join_findings([self.findings], [words]) == [0]

    def covers(self, row: Row, digest: str) -> bool:
        is_repeated = not self.anchors and digest == self.digest
        return (
            (is_repeated or not _anchors(row).isdisjoint(self.anchors))
            and severity_rank(row.severity) >= severity_rank(self.severity)
            # Every member, so that a different bug merged into the row is not hidden with it.
            and all(any(same_issue(old, new) for old in self.findings) for new in row.members)
        )


def dismissed_in_thread(run: Run, row: Row, digest: str) -> Dismissal | None:
    """Return the dismissal that a resolved thread of the pull request makes of this row."""
    return next(
        (
            outcome
            for path, seen, outcome in _resolved_threads(run)
            if path == row.lead.path and seen.covers(row, digest)
        ),
        None,
    )


def _resolved_threads(run: Run) -> Iterator[tuple[str | None, Evidence, Dismissal]]:
    for thread in run.spec.resolved_threads:
        row, reason = thread.row, f"{one_line(thread.login, 50)} resolved its thread."
        dismissal = Dismissal(by=PERSON, reason=reason, run_id=row.run_id, row=row.id)
        yield row.path, Evidence.of(as_row(row), row.digest), dismissal


def apply_dismissals(db: Connection, run: Run, rows: Sequence[Row]) -> None:
    if not rows or not run.spec.workflow.judges:
        return
    in_force = db.execute(
        select(decisions)
        .where(
            decisions.c.project == run.spec.material.project.key,
            decisions.c.path.in_({row.lead.path for row in rows}) | decisions.c.path.is_(None),
            decisions.c.run_id != run.id,
            decisions.c.undone_at.is_(None),
        )
        .order_by((decisions.c.decided_by == PERSON).desc(), decisions.c.id.desc())
    )
    digest = run.spec.material.receipt.digest
    by_path: dict[str | None, list[tuple[Evidence, Dismissal | None]]] = {}
    for stored in in_force:
        evidence = Evidence.model_validate_json(stored.evidence)
        if stored.decision == "accept":
            by_path.setdefault(stored.path, []).append((evidence, None))
        elif stored.decided_by == PERSON or (
            carries_over(stored.decided_by, evidence.severity)
            and not run.spec.options.only_persons_dismiss
        ):
            dismissal = Dismissal(
                by=stored.decided_by, reason=stored.reason, run_id=stored.run_id, row=stored.row_id
            )
            by_path.setdefault(stored.path, []).append((evidence, dismissal))
    for path, evidence, dismissal in _resolved_threads(run):
        by_path.setdefault(path, []).append((evidence, dismissal))
    for row in rows:
        # A person's decision wins, then the newest: accepting a row ends an older dismissal of it.
        decided = by_path.get(row.lead.path, [])
        row.dismissed = next(
            (outcome for seen, outcome in decided if seen.covers(row, digest)), None
        )
        alike = (outcome for seen, outcome in decided if outcome and seen.resembles(row))
        row.resembles = None if row.dismissed else next(alike, None)


def _anchors(row: Row) -> set[str]:
    return {
        member.code.anchor
        for member in row.members
        if member.code and member.citation in ("verified", "moved")
    }
