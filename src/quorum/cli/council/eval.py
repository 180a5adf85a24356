"""`quorum eval`: scores the seats on this repository's own past bugs."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from quorum.cli.council.exit_code import INCOMPLETE, INTERRUPTED
from quorum.cli.output import AsJson, Cwd, print_json, print_table, project_folder, say
from quorum.core.text import counted, for_a_log, one_line

if TYPE_CHECKING:
    from quorum.evaluation.cases import PastBug
    from quorum.evaluation.running import EvalPlan, Evaluation
    from quorum.evaluation.scores import CaseOutcome, EvalReport, ScoredCase


def evaluate(
    agent: Annotated[
        list[str] | None, typer.Option(metavar="SEAT", help="Score only this seat.")
    ] = None,
    judge: Annotated[
        str | None,
        typer.Option(metavar="SEAT", help="Matches findings to fixes. Default: one of the seats."),
    ] = None,
    limit: Annotated[int, typer.Option(metavar="N", min=1, help="The most cases to try.")] = 10,
    deep: Annotated[
        bool | None, typer.Option("--deep/--no-deep", help="Review with a second, deeper pass.")
    ] = None,
    max_cost: Annotated[
        float | None,
        typer.Option(metavar="USD", help="Start no metered call past this cost, and do not ask."),
    ] = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="List the cases and the seats, and send nothing.")
    ] = False,
    cwd: Cwd = Path(),
    as_json: AsJson = False,
) -> None:
    """Score the seats on bugs that this repository has fixed."""
    import anyio

    from quorum.core.settings import load_settings
    from quorum.evaluation import running

    settings = load_settings()
    plan = running.plan(
        settings,
        project_folder(cwd),
        agents=agent,
        judge=judge,
        limit=limit,
        deep=deep,
        max_cost=max_cost,
    )
    evaluation, cases, interrupted = running.Evaluation(plan, settings), plan.found.cases, False
    if cases and not dry_run:
        running.require_seats(plan)
        _announce(plan, asks=max_cost is None and bool(sys.stdin and sys.stdin.isatty()))
        interrupted = anyio.run(_run_until_signal, evaluation)
    report = _report(evaluation, dry_run=dry_run)
    if as_json:
        print_json(report.model_dump(mode="json"))
    else:
        _print(report, plan)
    if interrupted or not (dry_run or all(case.judged for case in report.cases)):
        raise typer.Exit(INTERRUPTED if interrupted else INCOMPLETE)


def _who(plan: "EvalPlan") -> list[str]:
    reviews = counted(len({case.commit for case in plan.found.cases}), "commit")
    lines = [f"Each seat reviews {reviews}{', with a deep pass' * plan.options.deep}:"]
    for seat in plan.roster.seats:
        facts = [seat.model, seat.route, str(plan.roster.unusable.get(seat.name, ""))]
        lines.append(f"{seat.name}: {' · '.join(filter(None, facts))}")
    if plan.judge:
        lines.append(f"The judge is {plan.judge.name}, which gets each fix: {plan.judge.route}")
    return lines if plan.roster.seats else ["There is no seat to ask. See `quorum doctor`."]


def _announce(plan: "EvalPlan", *, asks: bool) -> None:
    for line in _who(plan):
        say(line)
    if asks and not typer.confirm("Start? `--max-cost USD` would set a cap", err=True):
        say("Nothing was sent.")
        raise typer.Exit


async def _run_until_signal(evaluation: "Evaluation") -> bool:
    from quorum.core.system.signals import until_signal
    from quorum.evaluation.scores import scored_case

    def tell(number: int, case: "PastBug", outcome: "CaseOutcome | None") -> None:
        place = f"Case {number} of {len(evaluation.plan.found.cases)}"
        if outcome:
            say(f"{place}: {outcome.problem or _finders(scored_case(outcome), evaluation.plan)}")
        else:
            say(f"{place}: reviewing {case.commit[:10]}, {one_line(case.commit_subject, 60)}")

    async with until_signal() as block:
        await evaluation.carry_out(tell)
    return block.signalled


def _report(evaluation: "Evaluation", *, dry_run: bool) -> "EvalReport":
    from quorum.evaluation import scores

    plan = evaluation.plan
    report = scores.report(
        plan.found.cases,
        evaluation.outcomes,
        plan.roster.seats,
        judge=plan.judge.name if plan.judge else None,
        deep=plan.options.deep,
    )
    report.dry_run, report.spent_usd = dry_run, round(evaluation.spent, 6)
    report.notes = [plan.found.why_none] if not report.cases else evaluation.shortfalls()
    if not dry_run and (left := sum(not case.judged for case in report.cases)):
        report.notes.append(
            f"{left} of {counted(len(report.cases), 'case')} did not finish. The same command "
            "asks only for what is missing."
        )
    return report


def _finders(case: "ScoredCase", plan: "EvalPlan") -> str:
    if not case.judged:
        return "not finished"
    if len(case.found_by) == len(plan.roster.seats) > 1:
        return "found by all"
    return f"found by {', '.join(case.found_by)}" if case.found_by else "missed"


def _print(report: "EvalReport", plan: "EvalPlan") -> None:
    lines = report.notes
    if report.cases and report.dry_run:
        rows = [
            [c.commit[:10], c.fix[:10], "yes" if c.has_test else "no", c.fix_subject]
            for c in report.cases
        ]
        print_table(["COMMIT", "FIX", "TEST", "THE FIX SAYS"], rows)
        lines = ["", *_who(plan), "", report.caveats[0], "Dry run: nothing was sent."]
    elif report.cases:
        rows = [[c.commit[:10], c.fix[:10], c.fix_subject, _finders(c, plan)] for c in report.cases]
        print_table(["COMMIT", "FIX", "THE FIX SAYS", "RESULT"], rows, clip=["THE FIX SAYS"])
        typer.echo()
        _print_scores(report)
        lines = ["", *_advice(report), *report.notes, "", *report.caveats]
    for line in lines:
        typer.echo(for_a_log(one_line(line)))


def _print_scores(report: "EvalReport") -> None:
    from quorum.report.wording import dollars

    rows = [
        [
            score.name,
            f"{score.found} of {score.of}",
            str(score.blocked),
            "" if score.alone is None else str(score.alone),
            str(score.other_findings),
            f"{score.seconds:,.0f} s",
            "unknown" if score.cost_usd is None else dollars(score.cost_usd),
        ]
        for score in (*report.seats, report.council)
    ]
    print_table(["SEAT", "FOUND", "BLOCKED", "ALONE", "OTHER FINDINGS", "TIME", "COST"], rows)


def _advice(report: "EvalReport") -> list[str]:
    from quorum.report.wording import dollars

    lines = []
    if names := ", ".join(report.cheapest_roster):
        lines.append(f"The cheapest roster that finds as many: {names}.")
    if report.spent_usd:
        lines.append(f"Billed this time, with the judge: {dollars(report.spent_usd)}.")
    return lines
