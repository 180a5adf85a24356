"""The commands for runs that have started."""

from typing import Annotated

import typer

from quorum.cli.output import (
    AsJson,
    Format,
    OutputFile,
    RunId,
    destination,
    print_json,
    print_table,
    say,
)
from quorum.core.text import counted, one_line


def runs(
    limit: Annotated[
        int, typer.Option(metavar="N", min=1, max=10**9, help="How many to list.")
    ] = 30,
    as_json: AsJson = False,
) -> None:
    """List the newest runs."""
    from quorum.council import service
    from quorum.report import wording

    results = [service.view(run_id) for run_id in service.recent_runs(limit)]
    if as_json:
        print_json([result.model_dump(mode="json") for result in results])
    elif results:
        print_table(
            ["RUN", "STARTED", "STATE", "RESULT", "SEATS", "PROJECT", "SUBJECT"],
            [
                [
                    result.run_id,
                    f"{result.created_at.astimezone():%Y-%m-%d %H:%M}",
                    result.state,
                    wording.outcome(result),
                    f"{wording.answered(result)}/{len(result.seats)}",
                    result.project.name,
                    one_line(result.subject or result.receipt.target, 60),
                ]
                for result in results
            ],
        )
    else:
        say("No runs yet. Try `quorum demo`, or `quorum q-review` in a repository.")


def show(
    run: RunId, as_json: AsJson = False, format_name: Format = None, output: OutputFile = None
) -> None:
    """Print a run's report."""
    from quorum.council import service

    destination(as_json, format_name, output).deliver(service.view(service.find_run(run)))


def resume(
    run: RunId,
    max_cost: Annotated[
        float | None, typer.Option(metavar="USD", help="A new cost cap. Default: no cap.")
    ] = None,
    as_json: AsJson = False,
    format_name: Format = None,
    output: OutputFile = None,
) -> None:
    """Ask only the seats that have not answered, on the same material."""
    from quorum.cli.council.foreground import report, run_in_foreground
    from quorum.core.settings import load_settings
    from quorum.council import service

    target, run_id = destination(as_json, format_name, output), service.find_run(run)
    if opened := service.resume(run_id, load_settings(), max_cost=max_cost):
        raise typer.Exit(run_in_foreground(opened, target))
    say("Every seat has answered, so nothing was asked.")
    raise typer.Exit(report(service.view(run_id), target))


def cancel(run: RunId) -> None:
    """Stop a run, and keep the answers that have arrived."""
    import anyio

    from quorum.council import service

    typer.echo(anyio.run(service.cancel, service.find_run(run)))


def prune(
    keep: Annotated[
        int, typer.Option(metavar="N", min=0, help="Keep at most this many, the newest.")
    ] = 200,
    older_than: Annotated[
        float | None, typer.Option(metavar="DAYS", min=0, help="Also remove runs this old.")
    ] = None,
) -> None:
    """Remove old runs, and snapshots over a day old. Decisions stay."""
    from quorum.council import service

    pruned = service.prune(keep=keep, older_than_days=older_than)
    typer.echo(
        f"Removed {counted(pruned.runs, 'run')} and {counted(pruned.snapshots, 'snapshot')}."
    )
