"""Reads and writes runs and their calls."""

from pydantic import TypeAdapter, ValidationError
from sqlalchemy import ColumnElement, Connection, and_, func, or_, select

from quorum.core.errors import UsageError
from quorum.core.replies.answers import Answer, Usage
from quorum.core.text import one_line
from quorum.council.records import FIX, Call, Run, RunSpec, seat_key
from quorum.council.rows.matrix import Decision, Matrix
from quorum.material.model import ChangedFiles, Diff, Diffs
from quorum.seats.model import Seat
from quorum.store.database import damaged, reading, writing
from quorum.store.tables.council import calls, decisions, diffs, runs

SUBJECT_CHARACTERS = 200
# The pattern cannot match inside a text, whose quotation marks are escaped.
NOT_FOR_EVAL = func.instr(runs.c.brief, '"for_eval":true') == 0
_MOST_BILLS = 20
_DIFF = TypeAdapter(Diff)
_CHANGED_FILES = TypeAdapter(ChangedFiles)
_SEATS = TypeAdapter(list[Seat])


def insert_run(run: Run, both: Diffs, changed: ChangedFiles) -> None:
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
        whole, since = (_DIFF.dump_json(diff).decode() for diff in both)
        files = _CHANGED_FILES.dump_json(changed).decode()
        db.execute(
            diffs.insert().values(run_id=run.id, parts=whole, since=since, changed_files=files)
        )


def load_changed_files(db: Connection, run_id: str) -> ChangedFiles:
    """Return the texts that a run's diff was made from. Runs from before 0.3.0 have none."""
    stored = db.scalar(select(diffs.c.changed_files).where(diffs.c.run_id == run_id))
    try:
        return _CHANGED_FILES.validate_json(stored or "{}")
    except ValidationError:
        raise damaged(f"the changed files of the run {run_id} cannot be read") from None


def load_diffs(db: Connection, run_id: str) -> Diffs:
    stored = db.execute(select(diffs.c.parts, diffs.c.since).where(diffs.c.run_id == run_id))
    whole, since = stored.first() or ("", "")
    try:
        return Diffs(_DIFF.validate_json(whole), _DIFF.validate_json(since or "[]"))
    except ValidationError:
        raise damaged(f"the diff of the run {run_id} cannot be read") from None


def save_run(db: Connection, run: Run) -> None:
    """Write back a run that was loaded in the same transaction."""
    db.execute(runs.update().where(runs.c.id == run.id).values(_changeable(run)))


def reopen_run(run: Run) -> None:
    """Mark a stopped run as running again, under the options that it now has."""
    run.spec.resumed_after = max((call.id for call in run.calls), default=0)
    spec = run.spec.model_dump_json()
    update_run(run.id, state="running", verdict=None, needs_snapshot=True, brief=spec)


def add_note(run: Run, note: str) -> None:
    if note not in run.spec.notes:
        run.spec.notes.append(note)
        update_run(run.id, brief=run.spec.model_dump_json())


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
        made = [_call(record, id=number) for number, record in records]
        parsed = {
            "spec": RunSpec.model_validate_json(stored["brief"]),
            "matrix": Matrix.model_validate_json(stored["matrix"]),
            "host_answer": (said := stored["host_answer"]) and Answer.model_validate_json(said),
            "calls": [call for call in made if call.stage != FIX],
            "fix_calls": [call for call in made if call.stage == FIX],
        }
        return Run.model_validate({**stored, **parsed})
    except ValidationError:
        raise damaged(f"the run {run_id} cannot be read") from None


def running(heads: set[str] | None = None) -> list[str]:
    """Return the runs that are stored as running, whether or not their processes live.

    With `heads`, return only the reviews of those commits, or of uncommitted work on them.
    """
    query = select(runs.c.id).where(runs.c.state == "running")
    if heads is not None:
        head = func.json_extract(runs.c.brief, "$.material.receipt.head")
        query = query.where(runs.c.workflow == "review", NOT_FOR_EVAL, head.in_(heads))
    with reading() as db:
        return list(db.scalars(query))


def decisions_in_force(db: Connection, run_id: str) -> dict[str, Decision]:
    query = select(decisions).where(decisions.c.run_id == run_id, decisions.c.undone_at.is_(None))
    return {
        made.row_id: Decision(
            row=made.row_id, decision=made.decision, reason=made.reason, by=made.decided_by
        )
        for made in db.execute(query)
    }


def acceptances(db: Connection, project: str) -> dict[str, bool]:
    """Say for the key of each row that was ever decided whether an acceptance of it stands."""
    key = func.json_extract(decisions.c.evidence, "$.key")
    stands = and_(decisions.c.decision == "accept", decisions.c.undone_at.is_(None))
    is_readable = func.json_valid(decisions.c.evidence)
    query = select(key, func.max(stands)).where(decisions.c.project == project, is_readable)
    return {row_key: bool(accepted) for row_key, accepted in db.execute(query.group_by(key))}


def recent_runs(limit: int) -> list[str]:
    query = select(runs.c.id).where(NOT_FOR_EVAL).order_by(runs.c.created_at.desc()).limit(limit)
    with reading() as db:
        return list(db.scalars(query))


def stored(db: Connection, run_ids: list[str]) -> list[str]:
    """Return those of the runs that have not been pruned, in the same order."""
    kept = set(db.scalars(select(runs.c.id).where(runs.c.id.in_(run_ids))))
    return [run_id for run_id in run_ids if run_id in kept]


def insert_call(run_id: str, key: str, call: Call) -> None:
    record = call.model_dump_json(exclude={"id"})
    with writing() as db:
        db.execute(calls.insert().values(run_id=run_id, key=key, state=call.state, record=record))


def may_reuse(db: Connection, run: Run, earlier: str) -> bool:
    """Say whether a run may show which seat said what in an earlier one."""
    return bool(db.scalar(select(runs.c.id).where(runs.c.id == earlier, _visible_to(run))))


def _visible_to(run: Run) -> ColumnElement[bool]:
    if run.gate == "open":
        return runs.c.gate == "open"
    # Under any other roster, or in a run that shows names, reuse would tell who said what.
    same_letters = and_(runs.c.gate == "anonymous", runs.c.roster == run.spec.roster_key)
    return or_(runs.c.gate == "open", same_letters)


def reusable_call(run: Run, key: str) -> Call | None:
    """Find the newest answer to the same question that this run may see."""
    query = (
        select(calls.c.run_id, calls.c.record)
        .join(runs)
        .where(calls.c.key == key, calls.c.state == "answered", _visible_to(run))
        .order_by(calls.c.id.desc())
        .limit(1)
    )
    with reading() as db:
        found = db.execute(query).first()
    return _call(found.record, reused_from=found.run_id) if found else None


def first_answers(db: Connection, run_id: str) -> dict[int, Call]:
    """Map the id of each of a run's calls to the call that paid for its answer, if it is stored."""
    paid = calls.alias()
    same = and_(paid.c.key == calls.c.key, paid.c.state == "answered", paid.c.id <= calls.c.id)
    query = select(calls.c.id, paid.c.record).join(paid, same).where(calls.c.run_id == run_id)
    made = ((number, _call(record)) for number, record in db.execute(query.order_by(paid.c.id)))
    return {number: call for number, call in made if not call.reused_from}


def billed_usage(seat: Seat) -> list[Usage]:
    """Return the usage of the newest calls that this seat, with this model, was billed for."""
    query = (
        select(calls.c.record, func.json_extract(runs.c.brief, "$.seats"))
        .join(runs)
        .where(func.json_extract(calls.c.record, "$.seat") == seat.name)
        .where(func.json_extract(calls.c.record, "$.usage.cost_usd") > 0)
        .order_by(calls.c.id.desc())
        .limit(_MOST_BILLS)
    )
    with reading() as db:
        bills = db.execute(query).all()
    return [
        _call(record).usage
        for record, seats in bills
        if seat_key(seat) in map(seat_key, _SEATS.validate_json(seats))
    ]


def _call(record: str, **changes: object) -> Call:
    return Call.model_validate_json(record).model_copy(update=changes)
