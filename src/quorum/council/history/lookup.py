"""Finds the run that a caller means, by its id or by the word `last`, and a row in it."""

from collections.abc import Sequence
from pathlib import Path
from typing import Protocol, TypeVar

from sqlalchemy import select

from quorum.core.errors import UsageError
from quorum.core.text import one_line
from quorum.council import repository
from quorum.council.records import Gate, State
from quorum.git.project import find_project
from quorum.store.database import reading
from quorum.store.tables.council import runs


class _HasId(Protocol):
    id: str


AnyRow = TypeVar("AnyRow", bound=_HasId)


def find_run(typed: str, *, by_host: bool = False, cwd: Path | None = Path()) -> str:
    """Return a run's id. `last` is the newest run of the project that holds `cwd`.

    A host gives whole ids only: by guessing at their starts, it could read any project's reports.
    """
    if typed.strip().lower() != "last":
        return repository.find_run(typed, whole=by_host)
    if cwd is None:
        raise UsageError("`last` needs a known project", remedy="Give the run's id", code="no_run")
    project = find_project(cwd)
    # Other agents may be at work in the repository's other worktrees.
    places = [runs.c.root == str(project.root), runs.c.project == project.key]
    if not (project.is_git or by_host):
        places.append(runs.c.id.is_not(None))
    newest = select(runs.c.id).order_by(runs.c.created_at.desc()).limit(1)
    with reading() as db:
        for place in places:
            if found := db.scalar(newest.where(place, repository.NOT_FOR_EVAL)):
                return str(found)
    raise UsageError(
        f"There is no run of {project.root}", remedy="`quorum runs` lists all runs", code="no_run"
    )


def require_rows(gate: Gate, state: State) -> None:
    if gate == "closed":
        raise UsageError(
            "The host has not committed its own answer, so this run's rows are still withheld",
            remedy="The host must call q_await with that answer first",
            code="gate_closed",
        )
    if state == "running":
        raise UsageError("The run is still going", remedy="Wait for its report first")


def pick_row(rows: Sequence[AnyRow], typed: str, run_id: str, workflow: str) -> AnyRow:
    for row in rows:
        if row.id == typed.strip().upper():
            return row
    ids = one_line(", ".join(row.id for row in rows), 200)
    # The run is named, since `last` may not be the one that the caller had in mind.
    raise UsageError(
        f"The {workflow} run {run_id} has no row {one_line(typed, 40)!r}",
        remedy=f"Its rows are {ids}" if ids else "It has no rows at all",
    )
