"""Reads and writes runs and their calls."""

from pydantic import TypeAdapter, ValidationError
from sqlalchemy import Connection, and_, or_, select

from quorum.core.answers import Answer
from quorum.core.errors import UsageError
from quorum.core.text import one_line
from quorum.council.records import Call, Run, RunSpec
from quorum.council.rows.matrix import Matrix
from quorum.material.model import Diff
from quorum.store.database import damaged, reading, writing
from quorum.store.tables.council import calls, diffs, runs

SUBJECT_CHARACTERS = 200
_DIFF = TypeAdapter(Diff)


def insert_run(run: Run, diff: Diff) -> None:
    spec, material = run.spec, run.spec.material
    subject = spec.options.subject
    if spec.workflow.subject == "target":
        subject = material.receipt.target
    with writing() as db:
        db.execute(
            runs.insert().values(
                id=run.id,
                created_at=run.created_at,
                project=material.project.key,
                root=str(material.project.root),
                branch=material.context.branch,
                workflow=spec.options.workflow,
                subject=one_line(subject or "", SUBJECT_CHARACTERS),
                roster=spec.roster_key,
                brief=spec.model_dump_json(),
                **_changeable(run),
            )
        )
        db.execute(diffs.insert().values(run_id=run.id, parts=_DIFF.dump_json(diff).decode()))


def load_diff(db: Connection, run_id: str) -> Diff:
    try:
        return _DIFF.validate_json(
            db.scalar(select(diffs.c.parts).where(diffs.c.run_id == run_id)) or ""
        )
    except ValidationError:
        raise damaged(f"the diff of the run {run_id} cannot be read") from None


def save_run(db: Connection, run: Run) -> None:
    """Write back a run that was loaded in the same transaction."""
    db.execute(runs.update().where(runs.c.id == run.id).values(_changeable(run)))


def reopen_run(run: Run) -> None:
    """Mark a stopped run as running again, under the options that it now has."""
    spec = run.spec.model_dump_json()
    update_run(run.id, state="running", verdict=None, needs_snapshot=True, brief=spec)


def update_run(run_id: str, **columns: object) -> None:
    with writing() as db:
        db.execute(runs.update().where(runs.c.id == run_id).values(columns))


def _changeable(run: Run) -> dict[str, object]:
    return {
        "state": run.state,
        "gate": run.gate,
        "verdict": run.verdict,
        "stop_reason": run.stop_reason,
        "needs_snapshot": run.needs_snapshot,
        "host_answer": run.host_answer.model_dump_json() if run.host_answer else None,
        "research": run.research,
        "matrix": run.matrix.model_dump_json(),
    }


def find_run(typed: str, *, whole: bool = False) -> str:
    """Return the id of the one run that `typed` is, or is the start of."""
    prefix = one_line(typed).lower()
    last = prefix if whole else f"{prefix}~"
    query = select(runs.c.id).where(runs.c.id.between(prefix, last)).limit(2)
    with reading() as db:
        found: list[str] = list(db.scalars(query)) if prefix else []
    if len(found) != 1:
        problem = "Several runs start with" if found else "There is no run"
        raise UsageError(
            f"{problem} {one_line(typed, 80)!r}", remedy="`quorum runs` lists them", code="no_run"
        )
    return found[0]


def load_run(db: Connection, run_id: str) -> Run:
    stored = db.execute(select(runs).where(runs.c.id == run_id)).mappings().first()
    if stored is None:
        raise UsageError(f"The run {run_id} was pruned", remedy="Start a new one", code="no_run")
    records = db.execute(
        select(calls.c.id, calls.c.record).where(calls.c.run_id == run_id).order_by(calls.c.id)
    ).all()
    try:
        parsed = {
            "spec": RunSpec.model_validate_json(stored["brief"]),
            "matrix": Matrix.model_validate_json(stored["matrix"]),
            "host_answer": (said := stored["host_answer"]) and Answer.model_validate_json(said),
            "calls": [_call(record, id=number) for number, record in records],
        }
        return Run.model_validate({**stored, **parsed})
    except ValidationError:
        raise damaged(f"the run {run_id} cannot be read") from None


def insert_call(run_id: str, key: str, call: Call) -> None:
    record = call.model_dump_json(exclude={"id"})
    with writing() as db:
        db.execute(calls.insert().values(run_id=run_id, key=key, state=call.state, record=record))


def reusable_call(run: Run, key: str) -> Call | None:
    """Find the newest answer to the same question that this run may see."""
    visible = runs.c.gate == "open"
    if run.gate != "open":
        # Under any other roster, or in a run that shows names, reuse would tell who said what.
        same_letters = and_(runs.c.gate == "anonymous", runs.c.roster == run.spec.roster_key)
        visible = or_(visible, same_letters)
    query = (
        select(calls.c.run_id, calls.c.record)
        .join(runs)
        .where(calls.c.key == key, calls.c.state == "answered", visible)
        .order_by(calls.c.id.desc())
        .limit(1)
    )
    with reading() as db:
        found = db.execute(query).first()
    return _call(found.record, reused_from=found.run_id) if found else None


def _call(record: str, **changes: object) -> Call:
    return Call.model_validate_json(record).model_copy(update=changes)
