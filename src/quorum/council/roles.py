"""Which stance each seat takes in each round. Their wording is in `prompts/stances.toml`."""

from collections.abc import Sequence
from typing import get_args

from quorum.core.errors import UsageError, suggest
from quorum.core.settings import Stance
from quorum.seats.model import Seat
from quorum.seats.registry import adapter_for

CRITICAL = ("skeptic", "architect", "security", "maintainer", "analyst")
STANCES: tuple[str, ...] = get_args(Stance)


def assign(seats: Sequence[Seat], roles: Sequence[str]) -> dict[str, str]:
    """Each seat's opening stance. A role is `STANCE:SEAT`, where `*` is every seat."""
    stances = {seat.name: seat.stance or adapter_for(seat).default_role for seat in seats}
    names = {name.lower(): name for name in stances}
    for role in roles:
        stance, seat = parse(role)
        if seat != "*" and seat not in names:
            remedy = suggest(seat, names) if names else "Add that seat first"
            raise UsageError(f"The role {role!r} is for a seat that is not asked", remedy=remedy)
        stances |= dict.fromkeys(stances if seat == "*" else [names[seat]], stance)
    return stances


def parse(role: str) -> tuple[str, str]:
    """Return the stance and the seat of `STANCE:SEAT`."""
    stance, colon, seat = (word.strip() for word in role.lower().partition(":"))
    if not colon:
        raise UsageError(f"The role {role!r} names no seat", remedy="Write it as STANCE:SEAT")
    if stance not in STANCES:
        raise UsageError(f"There is no stance {stance!r}", remedy=suggest(stance, STANCES))
    return stance, seat


def rotated(stance: str, steps: int, position: int) -> str:
    """The critical stance `steps` on. Seats that held none are spread by their `position`."""
    start = CRITICAL.index(stance) if stance in CRITICAL else position - 1
    return CRITICAL[(start + steps) % len(CRITICAL)]
