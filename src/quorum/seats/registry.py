"""Which module drives which kind of seat. A new adapter is one file and one line here."""

from importlib import import_module
from typing import Protocol, cast

from quorum.core.settings import Effort
from quorum.seats.model import Reply, Request, Schema, Seat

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


class Adapter(Protocol):
    """What each of those modules holds."""

    DEFAULT_MODEL: str | None
    DEFAULT_EFFORT: Effort | None

    def check(self, seat: Seat) -> None:
        """Cheaply raise a SeatError: `not_installed`, `auth` or `unsupported`."""

    def route(self, seat: Seat) -> tuple[str, bool]:
        """Who receives the material and who pays, and whether each call is billed."""

    async def call(self, request: Request, schema: Schema) -> Reply:
        """One attempt, whose usage is added to `request.meter`."""


def adapter_for(seat: Seat) -> Adapter:
    module = _BACKENDS.get((seat.adapter, seat.backend or "")) or ADAPTERS[seat.adapter]
    return cast(Adapter, import_module(f"quorum.seats.{module}"))
