"""The commands that record decisions and add them up."""

from pathlib import Path
from typing import Annotated

import typer

from quorum.cli.output import AsJson, RunId, print_json, print_table, project_folder, say
from quorum.core.errors import UsageError


def resolve(
    run: RunId,
    row: Annotated[list[str], typer.Argument(metavar="ROW", help="Row ids, such as F1 F3.")],
    accept: Annotated[bool, typer.Option("--accept", help="The finding is right.")] = False,
    dismiss: Annotated[
        bool, typer.Option("--dismiss", help="It is no problem, now or in later reviews.")
    ] = False,
    undo: Annotated[bool, typer.Option("--undo", help="Take the decision back.")] = False,
    reason: Annotated[
        str, typer.Option(metavar="TEXT", help="Why. Leave it out to confirm the host's reason.")
    ] = "",
) -> None:
    """Record your decision on rows. This also shows who each letter was."""
    from quorum.council import service
    from quorum.council.rows.matrix import PERSON, Decision
    from quorum.report.wording import who_was_who

    if accept + dismiss + undo != 1:
        raise UsageError(
            "No single decision was given", remedy="Give --accept, --dismiss or --undo"
        )
    run_id = service.find_run(run)
    ids = list(dict.fromkeys(" ".join(row).replace(",", " ").upper().split()))
    if not ids:
        raise UsageError("No row was named", remedy="Give row ids, such as F1 F3")
    if undo:
        for each in ids:
            origin, row_id = service.undo(run_id, each)
            typer.echo(f"The decision on {row_id} of run {origin} is undone.")
        return
    made = [
        Decision(row=each, decision="accept" if accept else "dismiss", reason=reason, by=PERSON)
        for each in ids
    ]
    service.resolve(run_id, made, by=PERSON)
    verb = "is" if len(ids) == 1 else "are"
    typer.echo(f"{', '.join(ids)} of run {run_id} {verb} {'accepted' if accept else 'dismissed'}.")
    result = service.view(run_id)
    for shown in result.rows:
        if dismiss and shown.id in ids and not shown.checked:
            say(f"{shown.id} has no verified quote, so a later review may raise it again.")
    for line in who_was_who(result):
        say(line)


def scoreboard(
    cwd: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Count only this repository's runs.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Show which seats earn their place on your code."""
    from quorum.council import service
    from quorum.git.project import find_project
    from quorum.report.wording import dollars

    scores = service.scoreboard(find_project(project_folder(cwd)).key if cwd else None)
    if as_json:
        print_json([score.model_dump() for score in scores])
        return
    if not scores:
        say("Nothing to count yet. A review counts once it has ended and its names are public.")
        return
    has_proofs = any(score.proved or score.unshown for score in scores)
    rows = [
        [
            score.seat,
            score.model or "",
            str(score.findings),
            _rate(score.accepted, score.accepted + score.dismissed),
            _rate(score.dismissed, score.accepted + score.dismissed),
            _rate(score.alone, score.findings),
            _rate(score.falsely_cited, score.findings),
            *([str(score.proved), str(score.unshown)] if has_proofs else []),
            _rate(score.failures, score.runs),
            "unknown" if score.median_seconds is None else f"{score.median_seconds:.1f} s",
            f"{dollars(score.cost_usd)} in {score.priced_runs}/{score.runs} runs"
            if score.priced_runs
            else "unknown",
        ]
        for score in scores
    ]
    proofs = "PROVED,UNSHOWN," if has_proofs else ""
    headings = f"SEAT,MODEL,FOUND,ACCEPTED,DISMISSED,ALONE,FALSELY CITED,{proofs}FAILED,MEDIAN,COST"
    print_table(headings.split(","), rows)


def _rate(count: int, total: int) -> str:
    return f"{count}/{total} ({count / total:.0%})" if total else "0/0"
