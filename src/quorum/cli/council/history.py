"""The commands for runs that have started."""

import os
import shlex
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from quorum.cli.council.exit_code import AllowIncomplete, FailOn, exit_rule
from quorum.cli.council.flags import Background
from quorum.cli.output import (
    AsJson,
    Destination,
    Format,
    Full,
    OutputFile,
    Quiet,
    RunId,
    destination,
    print_bytes,
    print_json,
    print_table,
    say,
)
from quorum.core.errors import UsageError
from quorum.core.text import counted, inert, json_text, one_line

if TYPE_CHECKING:
    from quorum.council.view.result import Result, ShownRow, UnreadableReply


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
            ["RUN", "AGE", "RESULT", "SEATS", "PROJECT", "SUBJECT"],
            [
                [
                    result.run_id,
                    _age(result.created_at),
                    wording.outcome(result) if result.state == "done" else result.state,
                    _seats(result),
                    result.project.name,
                    one_line(_subject(result), 200),
                ]
                for result in results
            ],
            clip=("PROJECT", "SUBJECT"),
        )
    else:
        say("No runs yet. Try `quorum demo`, or `quorum q-review` in a repository.")


def _seats(result: "Result") -> str:
    from quorum.report import wording

    none_asked = all(seat.state == "idle" for seat in result.seats)
    return "-" if none_asked else f"{wording.answered(result)}/{len(result.seats)}"


def _subject(result: "Result") -> str:
    if result.workflow == "review":
        return result.receipt.target
    return result.subject or "a plan given as text"


def _age(started: datetime) -> str:
    seconds = max(0, (datetime.now(UTC) - started).total_seconds())
    for unit, length in (("d", 86_400), ("h", 3600), ("m", 60)):
        if seconds >= length:
            return f"{seconds // length:.0f}{unit}"
    return f"{seconds:.0f}s"


def show(
    run: RunId,
    row: Annotated[
        str | None, typer.Option("--row", metavar="ROW", help="Print only this row, in full.")
    ] = None,
    proof: Annotated[
        bool, typer.Option("--proof", help="With --row: print its proof's script alone.")
    ] = False,
    raw: Annotated[
        bool, typer.Option("--raw", help="Print the replies that could not be read.")
    ] = False,
    full: Full = False,
    as_json: AsJson = False,
    format_name: Format = None,
    output: OutputFile = None,
) -> None:
    """Print a run's report."""
    from quorum.council import service

    target = destination(as_json, format_name, output, full=full)
    run_id = service.find_run(run)
    if proof:
        if row is None or raw or as_json or format_name:
            raise UsageError(
                "`--proof` prints one row's script as it is",
                remedy="Give `--row`, and leave `--raw`, `--json` and `--format` out",
            )
        _show_proof(service.find_row(service.view(run_id), row), output)
    elif raw:
        if row or target.format not in ("terminal", "json"):
            raise UsageError(
                "`--raw` prints whole replies, as text or JSON",
                remedy="Leave `--row` and `--format` out",
            )
        _show_raw(service.unreadable_replies(run_id), target)
    elif row is None:
        target.deliver(service.view(run_id))
    else:
        result = service.view(run_id)
        target.deliver_row(result, service.find_row(result, row))


def _show_proof(row: "ShownRow", file: Path | None) -> None:
    if row.proof is None:
        raise UsageError(f"{row.id} has no proof", remedy="Review with `--prove` to ask for one")
    script = inert(row.proof.content).removesuffix("\n") + "\n"
    if file:
        file.write_text(script, encoding="utf-8")
    else:
        print_bytes(script.encode())
    command = shlex.join(row.proof.command)
    say(f"It ran as {row.proof.path}, with `{command}`. Read it before you run it yourself.")


def _show_raw(replies: "list[UnreadableReply]", target: Destination) -> None:
    if target.format == "json":
        target.write(json_text([reply.model_dump() for reply in replies]))
        return
    if not replies:
        say("This run has no unreadable reply.")
    lines = []
    for reply in replies:
        lines.append(f"{one_line(reply.seat)}, round {reply.round}:")
        lines += [f"│ {line}".rstrip() for line in inert(reply.text).split("\n")]
    target.write("".join(f"{line}\n" for line in lines))


def wait(
    run: RunId,
    fail_on: FailOn = None,
    allow_incomplete: AllowIncomplete = False,
    quiet: Quiet = False,
    full: Full = False,
    as_json: AsJson = False,
    format_name: Format = None,
    output: OutputFile = None,
) -> None:
    """Wait for a run, then report and exit as the review would."""
    from quorum.cli.council.foreground import wait_for
    from quorum.council import service

    target = destination(as_json, format_name, output, quiet, full=full)
    raise typer.Exit(wait_for(service.find_run(run), target, exit_rule(fail_on, allow_incomplete)))


def reveal(
    run: RunId,
    full: Full = False,
    as_json: AsJson = False,
    format_name: Format = None,
    output: OutputFile = None,
) -> None:
    """Open the report of a run that its host abandoned. The host is then not blind."""
    from quorum.council import service

    target = destination(as_json, format_name, output, full=full)
    run_id = service.find_run(run)
    if not os.isatty(0):
        raise UsageError(
            "Only a person can reveal a run, and this is not a terminal",
            remedy="Run it yourself in one. A host gets the report with q_await and its own answer",
        )
    service.reveal(run_id)
    target.deliver(service.view(run_id))


def resume(
    run: RunId,
    max_cost: Annotated[
        float | None, typer.Option(metavar="USD", help="A new cost cap. Default: no cap.")
    ] = None,
    background: Background = False,
    fail_on: FailOn = None,
    allow_incomplete: AllowIncomplete = False,
    quiet: Quiet = False,
    full: Full = False,
    as_json: AsJson = False,
    format_name: Format = None,
    output: OutputFile = None,
) -> None:
    """Ask the seats that have not answered, on the same material."""
    from quorum.cli.council.foreground import carry_out, check_background, report
    from quorum.core.settings import load_settings
    from quorum.council import service

    target = destination(as_json, format_name, output, quiet, full=full)
    run_id = service.find_run(run)
    rule = exit_rule(fail_on, allow_incomplete)
    if background:
        check_background(target, rule)
    if opened := service.resume(run_id, load_settings(), max_cost=max_cost):
        raise typer.Exit(carry_out(opened, target, rule, background=background))
    if not quiet:
        say("Every seat has answered, so nothing was asked.")
    raise typer.Exit(report(service.view(run_id), target, rule))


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
