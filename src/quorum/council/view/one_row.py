"""Picks one row out of what a reader may see of a run, to show it or to ask about it."""

from quorum.core.errors import UsageError
from quorum.council.history.lookup import pick_row, require_rows
from quorum.council.view.result import Result, ShownRow


def find_row(result: Result, typed: str) -> ShownRow:
    require_rows(result.gate, result.state)
    if closed := [row.id for row in result.no_longer_raised if row.id == typed.strip().upper()]:
        raise UsageError(
            f"The run {result.run_id} has closed {closed[0]}",
            remedy=f"Its report says why, and the run {result.previous_run} has the row",
        )
    return pick_row(result.rows, typed, result.run_id, result.workflow)
