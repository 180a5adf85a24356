"""Picks one row out of what a reader may see of a run, to show it or to ask about it."""

from quorum.core.errors import UsageError
from quorum.council.history.lookup import pick_row
from quorum.council.view.result import Result, ShownRow


def require_rows(result: Result) -> None:
    if result.gate == "closed":
        raise UsageError(
            "The host has not committed its own answer, so this run's rows are still withheld",
            remedy="Have it call q_await with that answer first",
            code="gate_closed",
        )
    if result.state == "running":
        raise UsageError("The run is still going", remedy="Wait for its report first")


def find_row(result: Result, typed: str) -> ShownRow:
    require_rows(result)
    if closed := [row.id for row in result.no_longer_raised if row.id == typed.strip().upper()]:
        raise UsageError(
            f"The run {result.run_id} has closed {closed[0]}",
            remedy=f"Its report says why, and the run {result.previous_run} has the row",
        )
    return pick_row(result.rows, typed, result.run_id, result.workflow)
