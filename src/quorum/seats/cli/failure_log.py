"""Keeps a private log of each failed call to a seat's program, to help find the cause."""

import json
import os
import re
import time
from collections import deque
from contextlib import suppress
from dataclasses import dataclass, field

from quorum.core.errors import SeatError
from quorum.core.system.paths import cache_folder, make_private
from quorum.core.text import one_line
from quorum.sandbox.supervisor import Output
from quorum.seats.cli.transcript import CliEvent
from quorum.seats.model import Request
from quorum.seats.redaction import scrub

_KEPT = 20
_STDERR_LINES = 40
_LABEL = re.compile(r"[\w.-]{1,40}")
_ANSWER_KEY = re.compile(r"""\b(?:summary|findings|title|votes|reason)\\*["']\s*:""")


@dataclass
class FailureLog:
    """Records only the kinds of the events, so that it holds no prompt and no answer."""

    request: Request
    events: deque[str] = field(default_factory=lambda: deque(maxlen=200))
    started: float = field(default_factory=time.monotonic)

    def note(self, event: CliEvent) -> None:
        labels = (str(event.get(key, "")) for key in ("type", "event", "subtype", "status"))
        kind = " ".join(filter(_LABEL.fullmatch, labels))
        self.events.append(f"{time.monotonic() - self.started:.1f}s {kind}")

    def save(self, output: Output, error: SeatError) -> None:
        seat = self.request.seat
        if os.environ.get(f"CODE_QUORUM_{seat.adapter.upper()}_DEBUG") == "0":
            return
        record = {
            "seat": seat.name,
            "model": seat.model,
            "code": error.code,
            "cause": scrub(seat, error.cause),
            "exit_code": output.exit_code,
            "seconds": round(time.monotonic() - self.started, 1),
            "output_bytes": output.size,
            "events": list(self.events),
            "stderr": diagnostics(self.request, output),
        }
        # An error in writing the log must not hide the failure that it describes.
        with suppress(OSError):
            folder = make_private(make_private(cache_folder()) / f"{seat.adapter}-debug")
            path = folder / f"{time.time_ns()}-{os.getpid()}.json"
            path.touch(mode=0o600)
            path.write_text(json.dumps(record, indent=2) + "\n")
            for old in sorted(folder.glob("*.json"))[:-_KEPT]:
                old.unlink(missing_ok=True)


def diagnostics(request: Request, output: Output) -> list[str]:
    """Return the end of stderr, masked, without lines that repeat the prompt or an answer."""
    text = _ANSWER_KEY.split(scrub(request.seat, output.stderr), maxsplit=1)[0]
    lines = [line.strip() for line in text.splitlines() if not line.startswith("    at ")]
    recent = [line for line in lines if line][-_STDERR_LINES:]
    return [one_line(line, 500) for line in recent if line not in request.prompt]
