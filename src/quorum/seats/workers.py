"""Knows which `command` seats are the pipeline's workers, and so review only when named.

Such a program edits files and prints no findings, and nothing in its entry shows that.
"""

from pathlib import Path

from quorum.core.settings import Settings
from quorum.core.system.paths import make_private, state_folder
from quorum.core.text import key_of
from quorum.seats.model import Seat


def is_worker(seat: Seat, settings: Settings, named: str | None) -> bool:
    """Tell whether this `command` seat is `named` or saved as a worker, or `serve` has used it."""
    saved = {(project.serve.worker or "").lower() for project in settings.projects.values()}
    return seat.adapter == "command" and (seat.name in {named, *saved} or _mark(seat).exists())


def remember_worker(seat: Seat) -> None:
    if seat.adapter == "command":
        make_private(_mark(seat).parent)
        _mark(seat).touch()


def _mark(seat: Seat) -> Path:
    # A seat that keeps its name but gets another program starts afresh.
    name = key_of(ascii((seat.name, seat.command)))[:16]
    return state_folder() / "workers" / name
