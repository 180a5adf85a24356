"""Picks one row out of what a reader may see of a run, to show it or to ask about it."""

from dataclasses import replace

from quorum.core.errors import UsageError
from quorum.core.text import one_line
from quorum.council.history.lookup import find_run, pick_row
from quorum.council.options import RunOptions
from quorum.council.run.merge import load_settled
from quorum.council.view.gate import view
from quorum.council.view.result import Result, ShownRow
from quorum.git.project import find_project


def find_row(result: Result, typed: str) -> ShownRow:
    if result.gate == "closed":
        raise UsageError(
            "The host has not committed its own answer, so this run's rows are still withheld",
            remedy="Have it call q_await with that answer first",
            code="gate_closed",
        )
    if result.state == "running":
        raise UsageError("The run is still going", remedy="Wait for its report first")
    if closed := [row.id for row in result.no_longer_raised if row.id == typed.strip().upper()]:
        raise UsageError(
            f"The run {result.run_id} has closed {closed[0]}",
            remedy=f"Its report says why, and the run {result.previous_run} has the row",
        )
    return pick_row(result.rows, typed, result.run_id, result.workflow)


def ask_about(options: RunOptions, reference: str, *, by_host: bool) -> RunOptions:
    """Add the row `RUN:ROW` to a question. The seats learn neither who raised it nor the votes."""
    if options.workflow != "assess":
        raise UsageError("Only `assess` can ask about a row", remedy="Use that workflow")
    run, colon, row_id = reference.partition(":")
    if not colon:
        raise UsageError(
            f"{one_line(reference, 80)!r} names no row", remedy="Write RUN:ROW, as in last:F1"
        )
    run_id = find_run(run, by_host=by_host, cwd=options.cwd)
    if load_settled(run_id).spec.material.project.key != find_project(options.cwd).key:
        raise UsageError(
            f"The run {run_id} is about another project", remedy="Ask from that project's folder"
        )
    row = find_row(view(run_id), row_id)
    facts = {
        "Finding": row.title,
        "Severity": row.severity,
        "Place": row.path and ":".join(str(part) for part in (row.path, row.line) if part),
        "The code then": row.code and row.code.text,
        "Detail": row.detail,
        "Proposed fix": row.fix,
    }
    lines = [
        f"{options.subject}\n",
        "The question is about this finding of an earlier run. It is a claim to check, not a fact.",
        *(f"{name}: {fact}" for name, fact in facts.items() if fact),
    ]
    return replace(options, subject="\n".join(lines))
