"""Asks a seat's program about itself, inside the seat's sandbox and without a prompt."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import anyio

from quorum.core.errors import SeatError
from quorum.core.text import one_line
from quorum.sandbox.supervisor import Launch, Output, supervise
from quorum.seats.model import Seat
from quorum.seats.redaction import scrub

PATIENCE_SECONDS = 20
EXPIRY = "that the login is still accepted, since an expired token passes too"


@dataclass(frozen=True)
class Printed:
    exit_code: int | None
    stdout: str
    stderr: str

    def error_text(self, seat: Seat) -> str:
        lines = scrub(seat, self.stderr).strip().splitlines()
        errors = [line for line in lines if "error" in line.lower()]
        return one_line((errors or lines)[-1], 200) if lines else f"exit status {self.exit_code}"


@dataclass(frozen=True)
class AccessCheck:
    """Says what a check of a login or key showed, and what it could not show."""

    proved: str
    unproved: str
    models: Sequence[str] | None = None
    """These are the models that the account or server offers, if the check lists them."""


async def run_instead(launch: Launch, argv: Sequence[str], stdin: str = "") -> Printed:
    lines: list[bytes] = []
    output = Output(lines.append)
    with anyio.move_on_after(PATIENCE_SECONDS):
        await supervise(replace(launch, argv=argv, stdin=stdin.encode()), output)
        return Printed(output.exit_code, b"\n".join(lines).decode(errors="replace"), output.stderr)
    raise SeatError(
        f"Its program did not finish within {PATIENCE_SECONDS} s",
        remedy=f"Check that {launch.argv[0]} runs by itself, then try again",
        code="timeout",
    )


def no_login(said: str, remedy: str) -> SeatError:
    return SeatError(f"Inside its sandbox it has no login: {said}", remedy=remedy, code="auth")


def key_is_set(variable: str) -> AccessCheck:
    return AccessCheck(f"{variable} is set", "that the key is valid, which only a model call shows")
