"""`quorum ci` sets up the GitHub action, and does its work on the runner."""

import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from quorum.cli.council.exit_code import INCOMPLETE, INTERRUPTED
from quorum.cli.council.post_review import describe
from quorum.cli.output import Cwd, Destination, project_folder, say
from quorum.core.errors import QuorumError, UsageError
from quorum.core.text import one_line

if TYPE_CHECKING:
    from quorum.core.settings import Settings
    from quorum.council.options import RunOptions
    from quorum.council.view.result import Result

commands = typer.Typer(
    no_args_is_help=True, rich_markup_mode=None, help="Have GitHub Actions review pull requests."
)


@commands.command()
def init(
    source: Annotated[
        str | None,
        typer.Option(
            metavar="OWNER/REPO@REF",
            help="Code Quorum on GitHub. Default: what it was installed from.",
        ),
    ] = None,
    force: Annotated[bool, typer.Option("--force", help="Replace an existing workflow.")] = False,
    cwd: Cwd = Path(),
) -> None:
    """Write .github/workflows/quorum.yml."""
    from quorum.setup import ci_workflow

    path = ci_workflow.locate(project_folder(cwd))
    content = ci_workflow.workflow(source or ci_workflow.installed_source() or _ask_for_source())
    is_at_risk = path.exists() and path.read_bytes() != content and not force
    if is_at_risk and not (sys.stdin.isatty() and typer.confirm(f"Replace {path}?", err=True)):
        raise UsageError(f"{path} exists, and is left as it is", remedy="`--force` replaces it")
    ci_workflow.write(path, content)
    typer.echo(one_line(f"Wrote {path}."))
    typer.echo(f"Next: add the repository secret {ci_workflow.SECRET}, and commit the file.")
    typer.echo(f"  gh secret set {ci_workflow.SECRET}")


def _ask_for_source() -> str:
    if not sys.stdin.isatty():
        raise UsageError(
            "This copy of Code Quorum was not installed from GitHub",
            remedy="Say where the workflow can get it, with `--source OWNER/REPO@REF`",
        )
    return str(typer.prompt("Where is Code Quorum on GitHub (OWNER/REPO@REF)?", err=True))


@commands.command(hidden=True)
def run(
    seats: Annotated[str, typer.Option(envvar="INPUT_SEATS")] = "",
    max_cost: Annotated[float | None, typer.Option(envvar="INPUT_MAX_COST")] = None,
    deep: Annotated[bool, typer.Option(envvar="INPUT_DEEP")] = False,
    prove: Annotated[bool, typer.Option(envvar="INPUT_PROVE")] = False,
    fail: Annotated[bool, typer.Option(envvar="INPUT_FAIL")] = False,
) -> None:
    """Review the event's pull request, and post the result. The action calls this."""
    from quorum.cli.council.foreground import run_in_foreground
    from quorum.core.settings import load_settings
    from quorum.council import service
    from quorum.plans.local.guidance import guidance
    from quorum.publish import admission, posting
    from quorum.publish.recovery import recover
    from quorum.report import wording

    admitted, settings = admission.admit(), load_settings()
    if isinstance(admitted, admission.Declined):
        _warn(admitted.reason)
        raise typer.Exit(INCOMPLETE if fail and admitted.was_due else 0)
    options = service.choose_options(
        settings,
        workflow="review",
        cwd=project_folder(Path()),
        subject=f"pr:{admitted.number}",
        agents=seats.replace(",", " ").split() or None,
        max_cost=max_cost,
        deep=deep or None,
        prove=prove and admitted.may_run_code,
    )
    if admitted.fork_head:
        _require_api_seats(options, settings)
    opened = service.start(options, settings, guidance, recover=recover)
    if admitted.fork_head not in (None, opened.run.spec.receipt.head):
        with opened:
            raise admission.pushed_since_the_comment()
    if (code := run_in_foreground(opened, Destination(advises=False))) == INTERRUPTED:
        raise typer.Exit(code)
    _make_patches(service.view(opened.run.id), settings)
    result = service.view(opened.run.id)
    _append("GITHUB_OUTPUT", f"run={result.run_id}\nverdict={result.verdict}")
    describe(posting.post_review(result, settings, pr=None, dry_run=False, notify=say))
    if code:
        _warn(f"Code Quorum did not approve. Its verdict is {wording.outcome(result)}.")
    raise typer.Exit(code if fail else 0)


def _require_api_seats(options: "RunOptions", settings: "Settings") -> None:
    from quorum.seats import roster

    for seat in roster.choose(settings, agents=options.agents).seats:
        if seat.adapter != "api":
            raise UsageError(
                f"The seat {seat.name} is a program, which might run the fork's code",
                remedy="Name only `api` seats in the action's `seats`",
            )


def _make_patches(result: "Result", settings: "Settings") -> None:
    """Only a proved row's patch can be tested, and an untested one would not be posted."""
    import anyio

    from quorum.council import service

    proved = {row.id for row in result.rows if row.proof and row.proof.sees_defect}
    try:
        if proved and (rows := [row for row in service.rows_to_fix(result, []) if row in proved]):
            asked = anyio.run(service.make_patches, result.run_id, rows, settings)
            for row, why in asked.unanswered.items():
                say(f"{row} got no patch. {why}")
    except QuorumError as error:
        # The review is paid for, and is posted without the patches.
        say(f"No patch was made. {error}")


def _warn(own_words: str) -> None:
    typer.echo(f"::warning::{own_words}")
    _append("GITHUB_STEP_SUMMARY", own_words)


def _append(variable: str, lines: str) -> None:
    if path := os.environ.get(variable):
        with open(path, "a", encoding="utf-8") as file:
            file.write(f"{lines}\n")
