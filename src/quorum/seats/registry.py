"""Finds a seat's adapter. A new one is a module that exports `ADAPTER`, and one line here."""

from importlib import import_module

from quorum.seats.adapter import Adapter
from quorum.seats.model import Seat

ADAPTERS = {
    "codex": "cli.codex",
    "claude": "cli.claude",
    "gemini": "cli.agy",
    "opencode": "cli.opencode",
    "api": "api.adapter",
    "command": "cli.command",
}
BUILT_IN_SEATS = ("codex", "claude", "gemini", "opencode")
_BACKENDS = {("gemini", "gemini-cli"): "cli.gemini"}


def adapter_for(seat: Seat) -> Adapter:
    """Return the seat's adapter. It is imported on first use, which keeps start-up quick."""
    module = _BACKENDS.get((seat.adapter, seat.backend or "")) or ADAPTERS[seat.adapter]
    adapter = import_module(f"quorum.seats.{module}").ADAPTER
    if not isinstance(adapter, Adapter):
        raise TypeError(f"quorum.seats.{module}.ADAPTER is not an Adapter")
    return adapter
