"""Counts what each seat and the council found. The JSON is public: add fields, never rename."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations

from pydantic import BaseModel, ConfigDict, Field

from quorum.council.records import Run
from quorum.council.rows.matrix import Row
from quorum.council.view.seats import seconds_of, state_of, total_usage
from quorum.evaluation.cases import PastBug
from quorum.seats.model import Seat

CAVEATS = (
    "Blame over-counts: a commit that last touched a line may not have brought its bug in.",
    "A model judged which findings match each fix.",
    "Public code, with its fixes, may be in a model's training.",
)


@dataclass(frozen=True)
class CaseOutcome:
    case: PastBug
    review: Run | None = None
    cured: set[str] | None = None
    """The rows that the fix cures. Without the judge's word it is None, and nothing counts."""
    problem: str | None = None

    def rows(self, seats: set[str]) -> list[Row]:
        return (
            [row for row in self.review.matrix.rows if row.raisers & seats] if self.review else []
        )

    def matches(self, seats: set[str]) -> list[Row]:
        return [row for row in self.rows(seats) if row.id in (self.cured or ())]

    def is_blocked_by(self, seats: set[str]) -> bool:
        blockers = (row for row in self.matches(seats) if row.blocks)
        return any(each.serious and each.seat in seats for row in blockers for each in row.members)

    def counts_for(self, seats: set[str]) -> bool:
        """A seat that failed has not missed the bug, so the case is left out of its score."""
        if self.review is None or self.cured is None:
            return False
        return any(state_of(self.review, s) == "answered" for s in seats) or bool(
            self.matches(seats)
        )


class ScoredCase(PastBug):
    found_by: list[str]
    blocked: bool
    judged: bool
    run_id: str | None
    rows: list[str]
    """The rows of that run that the fix cures."""
    problem: str | None


class EvalScore(BaseModel):
    name: str
    model: str | None = None
    found: int
    of: int
    blocked: int
    alone: int | None
    other_findings: int
    seconds: float
    cost_usd: float | None
    """This is 0 for a seat that is not metered, and None if a price is unknown."""


class EvalReport(BaseModel):
    model_config = ConfigDict(serialize_by_alias=True)

    schema_version: int = Field(default=1, serialization_alias="schema")
    dry_run: bool = False
    deep: bool
    judge: str | None
    cases: list[ScoredCase]
    seats: list[EvalScore]
    council: EvalScore
    cheapest_roster: list[str]
    spent_usd: float = 0
    notes: list[str] = []
    caveats: tuple[str, ...] = CAVEATS


def report(
    cases: Sequence[PastBug],
    outcomes: Sequence[CaseOutcome],
    seats: Sequence[Seat],
    *,
    judge: str | None,
    deep: bool,
) -> EvalReport:
    reached = {each.case.fix: each for each in outcomes}
    scored = [scored_case(reached.get(case.fix) or CaseOutcome(case)) for case in cases]
    scores = [_score(seat.name, [seat], outcomes) for seat in seats]
    for seat, score in zip(seats, scores, strict=True):
        score.model = seat.model
        score.alone = sum(case.found_by == [seat.name] for case in scored)
    return EvalReport(
        deep=deep,
        judge=judge,
        cases=scored,
        seats=scores,
        council=_score("council", seats, outcomes),
        cheapest_roster=_cheapest(scores, [set(case.found_by) for case in scored if case.found_by]),
    )


def scored_case(outcome: CaseOutcome) -> ScoredCase:
    review = outcome.review
    names = {seat.name for seat in review.spec.seats} if review else set()
    return ScoredCase(
        **dict(outcome.case),
        found_by=sorted(name for name in names if outcome.matches({name})),
        blocked=outcome.is_blocked_by(names),
        judged=outcome.cured is not None,
        run_id=review.id if review else None,
        rows=[row.id for row in outcome.matches(names)],
        problem=outcome.problem,
    )


def _score(name: str, seats: Sequence[Seat], outcomes: Sequence[CaseOutcome]) -> EvalScore:
    names, metered = {seat.name for seat in seats}, {seat.name for seat in seats if seat.metered}
    counted = [each for each in outcomes if each.counts_for(names)]
    # Two fixes may blame one commit, whose review then counts once.
    once = {each.case.commit: each for each in counted}.values()
    cured = {(each.case.commit, row.id) for each in counted for row in each.matches(names)}
    calls = [[c for c in each.review.calls if c.seat in names] for each in once if each.review]
    billed = [call for own in calls for call in own if call.seat in metered or call.usage.cost_usd]
    return EvalScore(
        name=name,
        found=sum(bool(each.matches(names)) for each in counted),
        of=len(counted),
        blocked=sum(each.is_blocked_by(names) for each in counted),
        alone=None,
        other_findings=sum(len(each.rows(names)) for each in once) - len(cured),
        seconds=round(sum(map(seconds_of, calls)), 1),
        cost_usd=total_usage(billed).cost_usd if billed else 0,
    )


def _cheapest(scores: Sequence[EvalScore], finders: Sequence[set[str]]) -> list[str]:
    """Return the seats that find every found bug for the least money, and then the fewest."""

    def expense(roster: Sequence[EvalScore]) -> tuple[float, ...]:
        unpriced = sum(score.cost_usd is None for score in roster)
        cost = sum((score.cost_usd or 0) / score.of for score in roster)
        return unpriced, round(cost, 6), len(roster), max(s.seconds / s.of for s in roster)

    useful = [score for score in scores if score.found]
    rosters = (
        roster
        for size in range(1, len(useful) + 1)
        for roster in combinations(useful, size)
        if all(any(score.name in found_by for score in roster) for found_by in finders)
    )
    return [score.name for score in min(rosters, key=expense, default=())]
