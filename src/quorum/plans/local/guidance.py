"""Collects the rulings and notes that a council is given about a repository."""

from quorum.core.projects.project import Project
from quorum.core.text import one_line
from quorum.council.options import RunOptions
from quorum.council.records import Guidance
from quorum.council.workflows import WORKFLOWS
from quorum.plans.local.checkout import Checkout
from quorum.plans.local.membership import joined
from quorum.plans.service import memory, rulings
from quorum.plans.validation import LONGEST_PLAN
from quorum.store.database import database_path

_MOST_RULINGS = 50
_MOST_NOTES = 5
_LONGEST = 600


def guidance(options: RunOptions, project: Project) -> Guidance:
    """Return the rulings in force, and the notes that match what is asked."""
    # A dry run must not be what creates the store.
    if not (database_path().exists() or joined(project)):
        return Guidance()
    is_prose = WORKFLOWS[options.workflow].subject not in ("target", "plan path")
    asked = f"{options.focus or ''} {(options.subject or '') if is_prose else ''}"
    in_force = [r for r in Checkout(project).client.call(rulings.in_force) if r.choice != "same"]
    return Guidance(
        rulings=[one_line(ruling.sentence, _LONGEST) for ruling in in_force[-_MOST_RULINGS:]],
        notes=matching_notes(project, asked),
    )


def matching_notes(project: Project, text: str) -> list[str]:
    """Return the memory that clearly bears on a text, one line each. It is untrusted."""
    notes = Checkout(project).client.call(memory.matching, text[:LONGEST_PLAN], _MOST_NOTES)
    return [one_line(f"{note.type}: {note.content}", _LONGEST) for note in notes]
