"""Puts a board's questions to one of the user's seats, which is shown no code."""

import os
from dataclasses import dataclass
from pathlib import Path

from quorum.core.errors import UsageError
from quorum.core.settings import Settings
from quorum.core.system.threads import run_quick
from quorum.plans.models.interfaces import ModelCall, Reply
from quorum.sandbox.workspace import SEAT_VARIABLE
from quorum.seats import roster
from quorum.seats.ask import ask
from quorum.seats.model import Request, Seat
from quorum.store.run_folder import scratch_folder


@dataclass(frozen=True)
class SeatModel:
    """It asks `[plans] seat`, or else the first usable seat other than the host's own."""

    settings: Settings
    root: Path
    host: str | None = None

    @property
    def name(self) -> str:
        seat = self.settings.plans.seat or ""
        entry = self.settings.seats.get(seat)
        return f"{seat}/{entry.model}" if entry and entry.model else seat

    async def ask(self, call: ModelCall, shape: type[Reply]) -> Reply:
        seat = await run_quick(self._choose)
        with scratch_folder("plans") as folder:
            folder.snapshot.mkdir()
            request = Request(
                seat,
                call.prompt,
                folder.snapshot,
                call.seconds,
                self.root,
                local_only=self.settings.local_only,
            )
            call.seat, call.route = seat.name, seat.route
            try:
                return await ask(request, shape)
            finally:
                call.usage = request.progress.usage

    def _choose(self) -> Seat:
        if os.environ.get(SEAT_VARIABLE):
            raise UsageError("A seat cannot ask another seat", remedy="Give the stance yourself")
        named = [self.settings.plans.seat] if self.settings.plans.seat else []
        chosen = roster.choose(self.settings, agents=named, host=self.host)
        if usable := [seat for seat in chosen.seats if seat.name not in chosen.unusable]:
            return min(usable, key=lambda seat: seat.metered)
        for problem in chosen.unusable.values():
            raise problem
        cause = " ".join(["There is no seat to ask.", *chosen.notes])
        raise UsageError(cause, remedy="A person can add one with `quorum setup-models`")
