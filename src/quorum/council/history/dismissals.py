"""Finds the dismissal at a row's place, and whether it covers the row without asking the seats."""

from collections.abc import Callable, Sequence
from typing import NamedTuple, Self

from pydantic import BaseModel
from sqlalchemy import Connection, select

from quorum.core.replies.answers import Severity, severity_rank
from quorum.core.text import one_line
from quorum.council.grouping.same_issue import same_issue
from quorum.council.history.recovery import as_row
from quorum.council.records import Run
from quorum.council.rows.matrix import PERSON, Challenge, Claim, Dismissal, Row
from quorum.council.rows.quotes import squeezed
from quorum.store.tables.council import decisions


class Evidence(BaseModel):
    """What a decided row said and cited: enough to know it again after its run is pruned."""

    key: str = ""
    severity: Severity
    anchors: list[str]
    code: str | None = None
    findings: list[Claim]
    digest: str | None = None
    """Identifies the content that the person saw."""

    @classmethod
    def of(cls, row: Row, digest: str, redact: Callable[[str], str] = str) -> Self:
        code = row.lead.code or (row.carried.code if row.carried else None)
        return cls(
            key=row.key,
            severity=row.severity,
            anchors=sorted(_anchors(row)),
            code=code and code.text,
            findings=[
                Claim(title=each.title, detail=each.detail, unredacted=claim).rewritten(redact)
                for claim, each in row.claims.items()
            ],
            digest=digest,
        )

    def is_at(self, row: Row) -> bool:
        anchors = _anchors(row)
        if row.is_ours or not anchors.isdisjoint(self.anchors):
            return not anchors.isdisjoint(self.anchors)
        lines = {squeezed(line) for line in (self.code or "").split("\n")} - {""}
        cited = (line for each in row.members if each.code for line in each.code.text.split("\n"))
        return not (anchors or self.anchors) or not lines.isdisjoint(map(squeezed, cited))

    def says(self, row: Row) -> bool:
        """Serious words have to be the same. For a row that cannot block, a rewording will do."""
        agree = (lambda old, new: old.claim == new.claim) if row.serious else same_issue
        return severity_rank(row.severity) >= severity_rank(self.severity) and all(
            row.is_ours or any(agree(old, new) for old in self.findings)
            for new in row.claims.values()
        )


class _Decided(NamedTuple):
    path: str | None
    seen: Evidence
    dismissal: Dismissal
    accepts: bool = False
    covers: Callable[[Row], bool] = lambda row: False


def apply_dismissals(db: Connection, run: Run, rows: Sequence[Row]) -> None:
    applies = run.spec.workflow.judges and not run.spec.options.for_eval
    decided = _decided(db, run, rows) if rows and applies else []
    for row in rows:
        row.dismissed = row.resembles = row.challenge = None
        weighed = row.carried and row.carried.dismissal
        here = [
            each
            for each in decided
            if (row.key and each.seen.key == row.key)
            or each.dismissal == weighed
            or each.covers(row)
            or (each.path == row.lead.path and each.seen.is_at(row))
            # A dismissal of a lesser row, which a host may make, says nothing of a serious one.
            if not row.serious
            or (each.dismissal.by == PERSON and each.seen.severity in ("critical", "high"))
        ]
        # Accepting a row ends an older dismissal of it.
        same = next((each for each in here if each.seen.says(row) or each.covers(row)), None)
        dismissals = (each for each in here if not each.accepts)
        nearest = same or max(dismissals, key=lambda d: d.dismissal == weighed, default=None)
        if nearest and not nearest.accepts:
            _weigh(run, row, nearest, is_same=nearest is same)


def _weigh(run: Run, row: Row, decided: _Decided, *, is_same: bool) -> None:
    seen, carried, spec = decided.seen, row.carried, run.spec
    is_new = bool(carried and carried.dismissal != decided.dismissal)
    is_upheld = bool(carried and carried.was_dismissed and not is_new)
    # Earlier votes are kept only on identical content, where a finding is no new objection.
    is_raised = bool(row.raisers) and not (carried and carried.votes)
    saw_this = seen.digest in (spec.content, spec.material.receipt.digest)
    is_plain = (
        saw_this or row.is_ours or not row.serious or (not is_raised and (is_new or is_upheld))
    )
    if (is_same and is_plain) or (is_upheld and not row.raisers):
        row.dismissed = decided.dismissal
        return
    row.resembles = decided.dismissal
    is_asked = is_raised or (carried and (carried.challenged or (is_new and seen.key == row.key)))
    if row.serious and is_asked and not row.is_ours:
        is_repeat = is_same and not _anchors(row).isdisjoint(seen.anchors)
        row.challenge = Challenge(findings=seen.findings, code=seen.code, is_repeat=is_repeat)


def _decided(db: Connection, run: Run, rows: Sequence[Row]) -> list[_Decided]:
    """Return the decisions that may concern these rows: a person's first, then the newest."""
    carried = [row.carried for row in rows if row.carried]
    origins = {c.run_id for c in carried} | {c.dismissal.run_id for c in carried if c.dismissal}
    is_near = decisions.c.path.in_({row.lead.path for row in rows}) | decisions.c.path.is_(None)
    query = select(decisions).where(
        decisions.c.project == run.spec.material.project.key,
        is_near | decisions.c.run_id.in_(origins),
        decisions.c.run_id != run.id,
        decisions.c.undone_at.is_(None),
    )
    found = []
    for made in db.execute(query.order_by(decisions.c.id.desc())):
        seen, by = Evidence.model_validate_json(made.evidence), made.decided_by
        if by == PERSON or not run.spec.options.only_persons_dismiss:
            dismissal = Dismissal(by=by, reason=made.reason, run_id=made.run_id, row=made.row_id)
            found.append(_Decided(made.path, seen, dismissal, made.decision == "accept"))
    for thread in run.spec.resolved_threads:
        row, reason = thread.row, f"{one_line(thread.login, 50)} resolved its thread."
        dismissal = Dismissal(by=PERSON, reason=reason, run_id=row.run_id, row=row.id)
        seen = Evidence.of(as_row(row), row.digest)
        found.append(_Decided(row.path, seen, dismissal, covers=thread.covers))
    return sorted(found, key=lambda each: each.dismissal.by != PERSON)


def _anchors(row: Row) -> set[str]:
    return {m.code.anchor for m in row.members if m.code and m.citation in ("verified", "moved")}
