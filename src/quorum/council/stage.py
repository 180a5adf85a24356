"""Defines a stage of a run. `run/stages.py` lists the stages of each workflow."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

from quorum.core.replies.answers import ReplyKind
from quorum.core.settings import Settings
from quorum.council.records import Call, Run
from quorum.material.model import Diffs
from quorum.seats.ask import ask
from quorum.seats.model import Request, Seat


@dataclass(frozen=True)
class Question:
    seat: Seat
    covers: list[str]
    """Names what is asked, uniquely within the stage and the seat."""
    prompt: str
    round: int = 1
    """This number is only for display."""
    essence: str | None = None
    """The prompt without what may differ between two askings of one question, such as a branch."""


class Stage:
    """One step of a workflow. The engine repeats `prepare`, `due` and `absorb` while it asks."""

    name: ClassVar[str]
    reply: ClassVar[type[ReplyKind]]
    is_optional: ClassVar[bool] = False
    """The result stands without these replies, so `--grace` starts counting at once."""
    runs_alongside: ClassVar[bool] = False
    """Its questions go out together with those of the stage before it."""

    async def prepare(self, run: Run, diffs: Diffs, settings: Settings) -> bool:
        """Do the work that is no question, such as running a script. Say if the run has changed."""
        return False

    def due(self, run: Run, diffs: Diffs) -> list[Question]:
        """Return what is still to be asked. Being pure, it serves to start and to resume."""
        raise NotImplementedError

    def unasked(self, run: Run, diffs: Diffs) -> list[Question]:
        """Leave out what has been asked, so that no stage pays twice or repeats a failure."""
        asked = {seat.name: run.asked(seat.name, self.name) for seat in run.spec.seats}
        due = self.due(run, diffs)
        return [each for each in due if not asked[each.seat.name].issuperset(each.covers)]

    async def ask(self, run: Run, request: Request, call: Call) -> None:
        """Put the seat's reply into the call."""
        call.reply = (await ask(request, self.reply)).model_dump()

    def absorb(self, run: Run, calls: Sequence[Call]) -> None:
        """Bring the matrix up to date with all of the stage's calls, and store nothing.

        The findings in any stage's replies have joined their rows by then.
        """
