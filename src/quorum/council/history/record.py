"""Keeps the one record of a repository's rows, which all its reviews read and write."""

import json
import time
from collections.abc import Callable
from contextlib import suppress

from pydantic import BaseModel, ValidationError
from sqlalchemy import Connection, func, select

from quorum.core.errors import QuorumError
from quorum.council import repository
from quorum.council.anonymity import redactor
from quorum.council.history.lineage import Present, Reviewed, marks_of
from quorum.council.records import Run
from quorum.council.rows.matrix import EARLIER, EARLIER_HOST, HOST, Carried, CastVote, Member, Row
from quorum.council.rows.standing import ending_of, judge
from quorum.council.verdict import bench_of
from quorum.material.model import Diff
from quorum.store.database import damaged, database_path, reading, writing
from quorum.store.tables.council import record, record_terms


class RecordEntry(BaseModel):
    """Holds how one review left its rows. This is a stored format."""

    reviewed: Reviewed
    rows: list[Row]


def remember(db: Connection, run: Run, diff: Diff) -> None:
    """Write the run's entry, in place of the one that it had."""
    db.execute(record.delete().where(record.c.run_id == run.id))
    material, matrix = run.spec.material, run.matrix
    if run.spec.options.workflow != "review" or run.spec.options.for_eval or material.empty:
        return
    reviewed, redact = Reviewed.of(run, diff), redactor(run)
    rows = [row for row in matrix.rows + matrix.hidden if not row.is_ours]
    rows = [_for_later(run, row, reviewed, diff, redact) for row in rows]
    db.execute(
        record.insert().values(
            run_id=run.id,
            project=material.project.key,
            created_at=run.created_at,
            lasts=any(row.serious for row in rows),
            entry=RecordEntry(reviewed=reviewed, rows=rows).model_dump_json(),
        )
    )
    marks = reviewed.marks + [mark for row in rows if row.carried for mark in row.carried.marks]
    terms = {reviewed.content, reviewed.line, reviewed.head, *(line for _, line in marks)} - {None}
    db.execute(record_terms.insert(), [{"term": term, "run_id": run.id} for term in terms])


def enter_waiting_runs() -> None:
    """Enter the reviews that an earlier release stored, judged by today's rules."""
    with reading() as db:
        waiting = db.scalars(select(record.c.run_id).where(record.c.entry.is_(None))).all()
    for run_id in waiting:
        # One damaged run must not lock the user out of reviewing.
        with suppress(QuorumError), writing() as db:
            run = repository.load_run(db, run_id)
            for row in run.matrix.rows + run.matrix.hidden:
                judge(row, bench_of(run))
            remember(db, run, repository.load_diffs(db, run_id).whole)


def has_serious_rows(project: str) -> bool:
    query = select(record.c.run_id).where(record.c.project == project, record.c.lasts).limit(1)
    with reading() as db:
        return db.scalar(query) is not None


def recall(now: Present) -> list[RecordEntry]:
    """Return the entries that share anything with the change, the newest first."""
    # A dry run must not be what creates the store.
    if not database_path().exists():
        return []
    query = select(record).where(record.c.project == now.material.project.key)
    if not now.material.whole_project:
        wanted = func.json_each(json.dumps([*now.search_terms()])).table_valued("value")
        sharing = select(record_terms.c.run_id).where(record_terms.c.term.in_(select(wanted)))
        query = query.where(record.c.run_id.in_(sharing))
    with reading() as db:
        found = db.execute(query.order_by(record.c.created_at.desc())).all()
    try:
        return [RecordEntry.model_validate_json(stored.entry) for stored in found if stored.entry]
    except ValidationError:
        raise damaged("the record of open rows cannot be read") from None


def _without_names(member: Member, redact: Callable[[str], str]) -> Member:
    """A later run may show names, which must not unmask the letters of this one."""
    said = {name: getattr(member, name) for name in ("title", "detail", "fix", "quote")}
    seat = EARLIER_HOST if member.seat in (HOST, EARLIER_HOST) else EARLIER
    redacted = {name: words and redact(words) for name, words in said.items()}
    return member.model_copy(update=redacted | {"seat": seat, "unredacted": member.claim})


def _for_later(
    run: Run, row: Row, reviewed: Reviewed, diff: Diff, redact: Callable[[str], str]
) -> Row:
    carried = (row.carried or Carried(run_id="", digest=reviewed.content)).model_copy()
    # A row that only the host has raised has no votes, so that the next review examines it.
    lead, seats = row.lead, set() if row.raisers == {HOST} else row.raisers
    if row.raisers or not carried.marks:
        carried.code = lead.code if row.raisers else carried.code
        cited = marks_of(diff, lead.path, lead.code) if lead.code else []
        commit = [("", reviewed.head)] if reviewed.head else []
        carried.marks = cited or carried.marks or reviewed.marks + commit
        carried.code_changed &= not row.raisers
    if row.raisers or row.votes != carried.votes:
        carried.judged_at = time.time() if run.spec.resumed_after else run.created_at
    if row.supporters:
        carried.digest = reviewed.content
    votes = {seat: CastVote(seat=seat, round=1, vote="confirm", reason="") for seat in seats}
    votes |= {v.seat: v.model_copy(update={"reason": redact(v.reason)}) for v in row.votes}
    for seat in () if row.challenge else seats & row.supporters:
        # A raiser's doubt takes no support away, also where its finding is not heard again.
        votes[seat].vote = "confirm"
    reasons = sorted(vote.reason for vote in votes.values() if vote.vote == "refute")
    carried.run_id, carried.votes = run.id, sorted(votes.values(), key=lambda vote: vote.seat)
    carried.refutations = carried.refutations if row.is_dormant else reasons
    carried.rest = "gone" if ending_of(row, bench_of(run)) == "gone" else row.set_aside
    carried.raisers = sorted({*carried.raisers, *seats})
    carried.dismissal, carried.challenged = row.dismissed or row.resembles, bool(row.challenge)
    members = (_without_names(member, redact) for member in row.members)
    distinct = {(each.claim, each.severity, each.seat, each.out_of_scope): each for each in members}
    proof = row.proof and row.proof.rewritten(redact)
    return Row(id=row.id, key=row.key, members=[*distinct.values()], carried=carried, proof=proof)
