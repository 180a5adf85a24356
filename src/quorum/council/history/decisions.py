"""Records what was decided about a run's rows. A decision never rewrites a verdict."""

import time
from collections.abc import Sequence

from sqlalchemy import Connection

from quorum.core.errors import UsageError
from quorum.core.masking import safe_text
from quorum.core.text import one_line
from quorum.council import repository
from quorum.council.anonymity import redactor
from quorum.council.history.dismissals import Evidence
from quorum.council.history.lookup import pick_row, require_rows
from quorum.council.records import Run
from quorum.council.rows.matrix import HOST, PERSON, Decision, Row
from quorum.store.database import writing
from quorum.store.tables.council import decisions

MAX_REASON_CHARACTERS = 2000


def resolve(run_id: str, wanted: Sequence[Decision], *, by: str) -> None:
    """Record decisions, all or none, and lift the run's anonymity."""
    with writing() as db:
        run = repository.load_run(db, run_id)
        require_rows(run.gate, run.state)
        in_force = repository.decisions_in_force(db, run_id)
        for decision in wanted:
            row = pick_row(run.matrix.rows, decision.row, run.id, run.spec.options.workflow)
            earlier = in_force.get(row.id)
            if by == PERSON or not earlier or earlier.by != PERSON:
                _record(db, run, row, decision, _reason(row, decision, earlier))
                in_force[row.id] = decision
        blocking = [row.id for row in run.matrix.rows if row.blocks and run.spec.workflow.judges]
        if by == HOST and (undecided := [row for row in blocking if row not in in_force]):
            raise UsageError(
                f"These blocking rows have no decision: {', '.join(undecided)}",
                remedy="Check each against the code, then send all decisions again",
            )
        # With no letter to reveal yet, opening would put names on a resumed run's first report.
        if run.matrix.labels:
            repository.save_run(db, run.model_copy(update={"gate": "open"}))


def undo(run_id: str, row_id: str) -> tuple[str, str]:
    """Take back the decision on a row, or the earlier one that dismissed it. Say which."""
    target = run_id, one_line(row_id).upper()
    with writing() as db:
        if _withdraw(db, *target):
            return target
        run = repository.load_run(db, run_id)
        require_rows(run.gate, run.state)
        row = pick_row(run.matrix.rows, row_id, run.id, run.spec.options.workflow)
        origin = (row.dismissed or row.resembles) if row.set_aside == "dismissed" else None
        if origin and _withdraw(db, origin.run_id, origin.row):
            return origin.run_id, origin.row
    raise UsageError(f"{target[1]} has no decision to undo", remedy=f"See `quorum show {run_id}`")


def _reason(row: Row, decision: Decision, earlier: Decision | None) -> str:
    reason = safe_text(decision.reason).strip()[:MAX_REASON_CHARACTERS]
    if not reason and earlier and earlier.decision == decision.decision:
        # That is how a person confirms the host's dismissal.
        reason = earlier.reason
    if not reason and decision.decision == "dismiss":
        raise UsageError(
            f"The dismissal of {row.id} has no reason",
            remedy="Say why it is not a problem: later reviews show that reason",
        )
    return reason


def _record(db: Connection, run: Run, row: Row, decision: Decision, reason: str) -> None:
    _withdraw(db, run.id, row.id)
    db.execute(
        decisions.insert().values(
            project=run.spec.material.project.key,
            run_id=run.id,
            row_id=row.id,
            decision=decision.decision,
            reason=reason,
            decided_by=decision.by,
            decided_at=time.time(),
            path=row.lead.path,
            evidence=Evidence.of(row, run.spec.content, redactor(run)).model_dump_json(),
        )
    )


def _withdraw(db: Connection, run_id: str, row_id: str) -> bool:
    in_force = decisions.update().filter_by(run_id=run_id, row_id=row_id, undone_at=None)
    return db.execute(in_force.values(undone_at=time.time())).rowcount > 0
