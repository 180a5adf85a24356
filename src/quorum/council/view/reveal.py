"""Lets a person open the gate of a run that its host has abandoned."""

from quorum.core.errors import UsageError
from quorum.council import repository
from quorum.store.database import writing


def open_gate(run_id: str) -> None:
    """Show the answers and the names. A host that has not answered is then no longer blind."""
    with writing() as db:
        run = repository.load_run(db, run_id)
        if run.gate == "open":
            return
        if run.state == "running":
            raise UsageError(
                f"The run {run_id} is still going, and its host may still answer",
                remedy=f"Wait for it with `quorum wait {run_id}`, then try again",
                code="running",
            )
        run.gate = "open"
        repository.save_run(db, run)
