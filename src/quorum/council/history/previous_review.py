"""Compares a review with the one before it on the same branch."""

from sqlalchemy import Connection, select

from quorum.core.answers import Finding
from quorum.council import repository
from quorum.council.grouping.cluster import join_findings
from quorum.council.records import Run
from quorum.council.rows.matrix import EarlierRow, Member, Row
from quorum.council.view.anonymity import redactor
from quorum.store.tables.council import runs

_COMPLETE = ("request-changes", "approve-with-fixes", "approve")


def follow_up(db: Connection, run: Run) -> None:
    """Label each row new or still open, and list the earlier rows that nobody raised again."""
    previous = _previous_review(db, run)
    if previous is None:
        return
    earlier, matrix = previous.matrix.rows, run.matrix
    members = [(row, member) for row in matrix.rows for member in row.members]
    groups = join_findings(
        [[_unplaced(member) for member in row.members] for row in earlier],
        [_unplaced(member) for _, member in members],
    )
    returned = {row.id for (row, _), at in zip(members, groups, strict=True) if at < len(earlier)}
    for row in matrix.rows:
        row.status = "still-open" if row.id in returned else "new"
    matrix.previous_run = previous.id
    gone = [earlier[at] for at in sorted(set(range(len(earlier))) - set(groups))]
    gone = [row for row in gone if row.counts and _looked_again(run, previous, row)]
    redact = redactor(previous)
    matrix.no_longer_raised = [
        EarlierRow(
            id=row.id, title=redact(row.lead.title), severity=row.severity, path=row.lead.path
        )
        for row in gone
    ]


def _looked_again(run: Run, previous: Run, row: Row) -> bool:
    """Silence about a row says something only if the seats were shown its ground in full."""
    now, then = run.spec.material.receipt, previous.spec.material.receipt
    same_ground = (now.target, now.paths) == (then.target, then.paths)
    return run.verdict in _COMPLETE and (same_ground or row.lead.path in now.files)


def _previous_review(db: Connection, run: Run) -> Run | None:
    material = run.spec.material
    if run.spec.options.workflow != "review" or material.context.branch is None:
        return None
    previous_id = db.scalar(
        select(runs.c.id)
        .where(
            runs.c.project == material.project.key,
            runs.c.branch == material.context.branch,
            runs.c.created_at < run.created_at,
            runs.c.workflow == "review",
            runs.c.verdict.in_(_COMPLETE),
            runs.c.gate != "closed",
        )
        # A look at `working` in between must not make the branch's rows new again.
        .order_by((runs.c.subject == material.receipt.target).desc(), runs.c.created_at.desc())
        .limit(1)
    )
    return repository.load_run(db, previous_id) if previous_id else None


def _unplaced(member: Member) -> Finding:
    # Lines move between two reviews, so they are no evidence either way.
    return member.model_copy(update={"line": None})
