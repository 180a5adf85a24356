"""Gives boards what the operator provides: one `api` seat, and the model for vector search."""

from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

from quorum.core.errors import SeatError, UsageError
from quorum.core.settings import SeatSettings, Settings
from quorum.core.system.threads import run_quick
from quorum.plans.board import Board
from quorum.plans.models import embedding
from quorum.plans.models.interfaces import ModelCall, Reply
from quorum.team.accounts.tokens import DAY
from quorum.team.context import Team, TeamBoard
from quorum.team.operation.metrics import SEAT_CALLS
from quorum.team.requests import limits
from quorum.team.requests.refusals import log
from quorum.team.settings import PREFIX, TeamSettings

if TYPE_CHECKING:
    from quorum.seats.model import Seat

_SEAT = "team"
_GET_A_JUDGE = "For a judge that reads both plans, the server's operator can give it a seat."


@dataclass(frozen=True)
class OperatorSeat:
    """Extracts stances and judges plans for one organisation, within its quota."""

    team: Team
    organisation_id: str

    @property
    def name(self) -> str:
        return f"{_SEAT}/{self.team.settings.seat_model}"

    async def ask(self, call: ModelCall, shape: type[Reply]) -> Reply:
        from quorum.seats.ask import ask
        from quorum.seats.model import Request

        quota = self.team.settings.seat_calls_per_day
        refusal = f"This organisation has used its {quota:,} calls a day to the server's seat"
        await run_quick(
            limits.spend, self.team, f"seat {self.organisation_id}", quota, DAY, refusal
        )
        # The model's file tools get an empty folder, so they reach nothing of the server's.
        with TemporaryDirectory(prefix="quorum-seat-") as empty:
            request = Request(_seat(self.team.settings), call.prompt, Path(empty), call.seconds)
            call.seat, call.route = _SEAT, "the team server's"
            try:
                reply = await ask(request, shape)
            except SeatError as error:
                # Its words can name the operator's address and account.
                log.warning("The seat failed: %s.", error.cause)
                SEAT_CALLS.labels(error.code).inc()
                cause = f"The server's seat gave no answer ({error.code})"
                raise SeatError(cause, remedy="Its operator has the log", code=error.code) from None
            finally:
                call.usage = request.progress.usage
        SEAT_CALLS.labels("ok").inc()
        return reply


def with_models(team: Team, record: TeamBoard, board: Board) -> Board:
    seat = OperatorSeat(team, record.organisation_id) if team.settings.seat_model else None
    embedder = embedding.LocalEmbedder() if team.settings.vector_search else None
    return replace(
        board, extractor=seat, judge=seat, embedder=embedder, how_to_get_a_judge=_GET_A_JUDGE
    )


def check(settings: TeamSettings) -> None:
    """Refuse to start with a model that cannot work, since agents would only get notes of it."""
    if settings.vector_search:
        embedding.require_model()
    if settings.seat_model:
        _seat(settings)


def _seat(settings: TeamSettings) -> "Seat":
    from quorum.seats import roster

    entry = SeatSettings(
        adapter="api",
        model=settings.seat_model,
        base_url=settings.seat_base_url,
        api_key_env=f"{PREFIX}SEAT_API_KEY" if settings.seat_api_key else None,
    )
    chosen = roster.choose(Settings(seats={_SEAT: entry}), agents=[_SEAT])
    for problem in chosen.unusable.values():
        cause = f"The server's seat cannot be used. {problem.cause}"
        raise UsageError(cause, remedy=f"Check {PREFIX}SEAT_BASE_URL and {PREFIX}SEAT_API_KEY")
    return chosen.seats[0]
