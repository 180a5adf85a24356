"""Builds the entry that `setup-agy` writes for the gemini seat."""

from collections.abc import Sequence

from quorum.core.errors import UsageError
from quorum.core.settings import SeatSettings, Settings, settings_path
from quorum.seats.cli.agy import ADAPTER
from quorum.seats.model import Seat
from quorum.setup.seat_settings import seat_named

_SEAT = "gemini"


def candidate(settings: Settings) -> tuple[Seat, Settings]:
    """Return the gemini seat and the settings as they would be after the opt-in."""
    current = settings.seats.get(_SEAT, SeatSettings())
    if current.adapter not in (None, _SEAT):
        cause = f"The seat `{_SEAT}` has the adapter `{current.adapter}`"
        raise UsageError(cause, remedy=f"Rename that seat in {settings_path()}")
    on_agy = current.model_copy(update={"backend": "agy", "effort": None, "disabled": False})
    opted_in = settings.model_copy(update={"seats": {_SEAT: on_agy}})
    return seat_named(opted_in, _SEAT), opted_in


def entry(seat: Seat, wanted: str | None, offered: Sequence[str]) -> dict[str, object]:
    # agy offers other vendors' models too, which may be the host's own.
    googles = (model for model in offered if model.startswith("gemini"))
    choices = (wanted, seat.model, ADAPTER.default_model, *googles, *offered)
    model = next(model for model in choices if model in offered)
    # The effort is part of the model's name.
    return {"backend": "agy", "model": model, "effort": None, "disabled": False}
