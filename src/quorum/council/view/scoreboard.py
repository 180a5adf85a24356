"""Counts each seat's results over the runs whose names are public."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from statistics import median

from pydantic import BaseModel
from sqlalchemy import select

from quorum.core.replies.answers import Usage
from quorum.council import repository
from quorum.council.records import BLIND, Call, Run
from quorum.council.rows.matrix import Decision
from quorum.council.view.seats import seconds_of, state_of, total_usage
from quorum.store.database import reading
from quorum.store.tables.council import runs


class Score(BaseModel):
    seat: str
    model: str | None
    runs: int
    failures: int
    findings: int
    accepted: int
    dismissed: int
    alone: int
    falsely_cited: int
    proved: int
    unshown: int
    median_seconds: float | None
    cost_usd: float | None
    """The total over `priced_runs`."""
    priced_runs: int


@dataclass
class _Raised:
    alone: bool
    falsely_cited: bool
    proved: bool = False
    unshown: bool = False
    decision: str | None = None


@dataclass
class _Record:
    runs: int = 0
    failures: int = 0
    seconds: list[float] = field(default_factory=list)
    costs: list[float] = field(default_factory=list)
    raised: dict[tuple[object, ...], _Raised] = field(default_factory=dict)

    def add_calls(self, calls: list[Call], state: str) -> None:
        self.runs += 1
        self.failures += state in ("failed", "partial")
        if state == "answered":
            self.seconds.append(seconds_of(calls))
        if (cost := total_usage(calls).cost_usd) is not None:
            self.costs.append(cost)

    def add_rows(self, run: Run, seat: str, decisions: dict[str, Decision]) -> None:
        for row in run.matrix.rows:
            if own := next((member for member in row.members if member.seat == seat), None):
                # A reused answer is one finding, however many runs show it.
                identity = (run.spec.material.receipt.digest, own.title, own.path, own.line)
                fresh = _Raised(alone=row.raisers == {seat}, falsely_cited=own.citation == "false")
                raised = self.raised.setdefault(identity, fresh)
                if row.proof:
                    raised.proved, raised.unshown = row.is_proved, row.is_unshown
                if row.id in decisions:
                    raised.decision = decisions[row.id].decision

    def score(self, seat: str, model: str | None) -> Score:
        raised = self.raised.values()
        return Score(
            seat=seat,
            model=model,
            runs=self.runs,
            failures=self.failures,
            findings=len(raised),
            accepted=sum(row.decision == "accept" for row in raised),
            dismissed=sum(row.decision == "dismiss" for row in raised),
            alone=sum(row.alone for row in raised),
            falsely_cited=sum(row.falsely_cited for row in raised),
            proved=sum(row.proved for row in raised),
            unshown=sum(row.unshown for row in raised),
            median_seconds=median(self.seconds) if self.seconds else None,
            cost_usd=sum(self.costs) if self.costs else None,
            priced_runs=len(self.costs),
        )


def scoreboard(project: str | None = None) -> list[Score]:
    """Give one score for each seat and model, from reviews and validations."""
    records: dict[tuple[str, str | None], _Record] = {}
    for run, decisions in _public_runs(project):
        for seat in run.spec.seats:
            record = records.setdefault((seat.name, seat.model), _Record())
            made = [call for call in run.calls if call.seat == seat.name and not call.reused_from]
            if any(call.stage in BLIND and call.state != "capped" for call in made):
                record.add_calls(made, state_of(run, seat.name))
            record.add_rows(run, seat.name, decisions)
    scores = [record.score(*key) for key, record in records.items() if record.runs or record.raised]
    return sorted(scores, key=lambda score: (-score.accepted, score.seat, score.model or ""))


def original_usage(run: Run) -> Run:
    """Give each reused call the time and usage of the call that first got its answer."""
    with reading() as db:
        paid = repository.first_answers(db, run.id)
    for call in (call for call in run.calls if call.reused_from):
        first = paid.get(call.id)
        call.usage, call.seconds = (first.usage, first.seconds) if first else (Usage(), 0)
    return run


def _public_runs(project: str | None) -> Iterator[tuple[Run, dict[str, Decision]]]:
    query = select(runs.c.id).where(
        runs.c.gate == "open",
        runs.c.state != "running",
        runs.c.workflow.in_(("review", "validate")),
        repository.NOT_FOR_EVAL,
    )
    if project:
        query = query.where(runs.c.project == project)
    with reading() as db:
        for run_id in db.scalars(query.order_by(runs.c.created_at)).all():
            yield repository.load_run(db, run_id), repository.decisions_in_force(db, run_id)
