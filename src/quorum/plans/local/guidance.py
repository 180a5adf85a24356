"""Collects the rulings and notes that a council is given about a repository."""

from quorum.core.text import one_line
from quorum.council.options import RunOptions
from quorum.council.records import Guidance
from quorum.council.workflows import WORKFLOWS
from quorum.git.project import find_project
from quorum.plans.service import memory
from quorum.plans.storage.repository import rulings_in_force
from quorum.store.database import database_path, reading

_MOST_RULINGS = 50
_MOST_NOTES = 5
_LONGEST = 600


def guidance(options: RunOptions) -> Guidance:
    """Return the rulings in force, and the notes that match what is asked."""
    # A dry run must not be what creates the store.
    if not database_path().exists():
        return Guidance()
    project = find_project(options.cwd).key
    is_prose = WORKFLOWS[options.workflow].subject not in ("target", "plan path")
    asked = f"{options.focus or ''} {(options.subject or '') if is_prose else ''}"
    with reading() as db:
        rulings = [ruling for ruling in rulings_in_force(db, project) if ruling.choice != "same"]
        notes = memory.retrieve(db, project, memory.about_plan(asked, [], None), _MOST_NOTES)
    return Guidance(
        rulings=[one_line(ruling.sentence, _LONGEST) for ruling in rulings[-_MOST_RULINGS:]],
        notes=[one_line(f"{note.type}: {note.content}", _LONGEST) for note in notes],
    )
