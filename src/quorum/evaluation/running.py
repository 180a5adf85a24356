"""Has each case reviewed and judged. Stored answers are reused, which is how an eval resumes."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import anyio

from quorum.core.errors import UsageError
from quorum.core.settings import Settings
from quorum.core.system.threads import run_quick, run_slow
from quorum.council import service
from quorum.council.options import RunOptions
from quorum.council.records import Guidance, Run
from quorum.council.stage import Stage
from quorum.evaluation.cases import PastBug, PastBugs, find_cases
from quorum.evaluation.judge import JudgeMatches
from quorum.evaluation.scores import CaseOutcome
from quorum.git.client import Git
from quorum.git.project import find_project
from quorum.seats import roster
from quorum.seats.model import Roster, Seat


@dataclass(frozen=True)
class EvalPlan:
    options: RunOptions
    found: PastBugs
    roster: Roster
    judge: Seat | None
    max_cost: float | None
    """This caps the whole eval. A saved cap, which is in `options`, holds for each run."""


def plan(
    settings: Settings,
    cwd: Path,
    *,
    agents: Sequence[str] | None,
    judge: str | None,
    limit: int,
    deep: bool | None,
    max_cost: float | None,
) -> EvalPlan:
    """Find the cases and choose the seats. Nothing is stored or called."""
    project = find_project(cwd)
    if not project.is_git:
        raise UsageError(
            f"{project.root} is in no git repository, so it has no past fixes",
            remedy="Start in a repository, or name one with `--cwd`",
        )
    saved = service.choose_options(
        settings, workflow="review", cwd=project.root, agents=agents, deep=deep, max_cost=max_cost
    )
    # A scope and a focus are today's words, and could give a bug away.
    options = replace(
        saved, scope_path=None, focus=None, base=None, prove=False, fresh=False, for_eval=True
    )
    chosen = roster.choose(settings, agents=options.agents, models=options.models)
    judges = roster.choose(settings, agents=[judge], models=options.models) if judge else chosen
    usable = [seat for seat in judges.seats if seat.name not in judges.unusable]
    if judge and not usable:
        problem = judges.unusable[judges.seats[0].name]
        raise UsageError(f"The judge cannot be asked. {problem.cause}", remedy=problem.remedy)
    found = find_cases(Git(project.root), limit, options.only or options.paths)
    return EvalPlan(
        options, found, chosen, min(usable, key=lambda s: s.metered, default=None), max_cost
    )


def require_seats(planned: EvalPlan) -> None:
    if len(planned.roster.unusable) == len(planned.roster.seats):
        problems = [f"{name}: {problem}" for name, problem in planned.roster.unusable.items()]
        raise roster.no_seats(Roster([], notes=planned.roster.notes + problems))


@dataclass
class Evaluation:
    """Keeps what it has so far, so that a stopped eval still has a result."""

    plan: EvalPlan
    settings: Settings
    outcomes: list[CaseOutcome] = field(default_factory=list)
    spent: float = 0
    """The dollars that were billed this time, as far as the providers tell."""
    is_capped: bool = False

    async def carry_out(self, tell: Callable[[int, PastBug, CaseOutcome | None], None]) -> None:
        """`tell` gets each case with its number when it starts, and again with its outcome."""
        for number, case in enumerate(self.plan.found.cases, start=1):
            tell(number, case, None)
            try:
                outcome = await self._try(case)
            except UsageError as error:
                # One old commit that cannot be read, or is over a limit, must not end the rest.
                outcome = CaseOutcome(case, problem=str(error))
            self.outcomes.append(outcome)
            tell(number, case, outcome)
            await run_slow(service.sweep)
            if self.is_capped and self.plan.max_cost is not None:
                return

    def shortfalls(self) -> list[str]:
        """Say once what went wrong with each seat and case, and whether a cap was reached."""
        calls = (call for each in self.outcomes if each.review for call in each.review.unanswered)
        said = [f"{c.seat}: {c.problem.cause}. {c.problem.remedy}." for c in calls if c.problem]
        said += [each.problem for each in self.outcomes if each.problem]
        return list(dict.fromkeys(said + ["The cost cap was reached."] * self.is_capped))

    async def _try(self, case: PastBug) -> CaseOutcome:
        review = await self._run(replace(self.plan.options, subject=case.commit))
        if review.state != "done":
            return CaseOutcome(case, review, problem="Its review stopped before the end.")
        if not any(call.state == "answered" for call in review.calls):
            return CaseOutcome(
                case, review, problem=_failure(review, "No seat reviewed the commit")
            )
        judge = JudgeMatches(review)
        if not judge.claims:
            return CaseOutcome(case, review, cured=set())
        judging = await self._run(self._options_to_judge(case), [judge])
        cured = judge.cured_rows(judging)
        problem = _failure(judging, "The judge did not vote") if cured is None else None
        return CaseOutcome(case, review, cured, problem)

    def _options_to_judge(self, case: PastBug) -> RunOptions:
        judge = (self.plan.judge.name,) if self.plan.judge else ()
        return replace(self.plan.options, subject=case.fix, agents=judge, roles=(), deep=False)

    async def _run(self, options: RunOptions, stages: Sequence[Stage] | None = None) -> Run:
        if self.plan.max_cost is not None:
            options = replace(options, max_cost=max(self.plan.max_cost - self.spent, 0))
        with await run_slow(service.start, options, self.settings, lambda *_: Guidance()) as opened:
            try:
                await service.run(opened, stages=stages)
            finally:
                with anyio.CancelScope(shield=True):
                    run = await run_quick(service.with_original_usage, opened.run.id)
                self.spent += sum(c.usage.cost_usd or 0 for c in run.calls if not c.reused_from)
        self.is_capped |= any(call.state == "capped" for call in run.calls)
        return run


def _failure(run: Run, what: str) -> str:
    problem = next((call.problem for call in run.calls if call.problem), None)
    return f"{what}. {problem.cause}. {problem.remedy}." if problem else f"{what}."
