"""Turns a row of an earlier run into part of a new question."""

from dataclasses import replace

from quorum.core.errors import UsageError
from quorum.core.text import one_line
from quorum.council.history.lookup import find_run
from quorum.council.options import RunOptions
from quorum.council.run.merge import load_settled
from quorum.council.view.gate import view
from quorum.council.view.one_row import find_row
from quorum.git.project import find_project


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
    earlier = load_settled(run_id)
    if earlier.spec.material.project.key != find_project(options.cwd).key:
        raise UsageError(
            f"The run {run_id} is about another project", remedy="Ask from that project's folder"
        )
    row = find_row(view(earlier), row_id)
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
