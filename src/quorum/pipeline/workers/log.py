"""Keeps each worker's recent output, masked, for `quorum tail`."""

import os
import re
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from quorum.core.system.paths import make_private
from quorum.core.text import inert, one_line
from quorum.pipeline.queue_dir import QueueDir
from quorum.pipeline.transitions import Refused
from quorum.seats.model import Seat
from quorum.seats.redaction import scrub

_MAX_BYTES = 1_000_000
_ENTRY_CHARACTERS = 4_000
_KEPT = 200
_POLL_SECONDS = 0.2


def agent_name(seat: str, task_id: int) -> str:
    return f"{_plain(seat)}-{task_id}"


@dataclass(frozen=True)
class WorkerLog:
    path: Path
    seat: Seat

    @classmethod
    def open(cls, queue_dir: QueueDir, agent: str, seat: Seat) -> "WorkerLog":
        path = make_private(queue_dir.folder / "output") / f"{agent}.log"
        path.touch(mode=0o600)
        for old in _oldest_first(queue_dir, "*")[:-_KEPT]:
            old.unlink(missing_ok=True)
        return cls(path, seat)

    def write(self, text: str) -> None:
        entry = inert(scrub(self.seat, text)[:_ENTRY_CHARACTERS]).rstrip()
        # A full disk must not end a turn that is being paid for.
        with suppress(OSError), self.path.open("r+b") as file:
            if file.seek(0, os.SEEK_END) > _MAX_BYTES:
                file.seek(-_MAX_BYTES // 2, os.SEEK_END)
                newer = file.read().partition(b"\n")[2]
                file.truncate(file.seek(0))
                file.write(newer)
            file.write(f"{entry}\n".encode())


def tail(queue_dir: QueueDir, name: str, lines: int, *, follow: bool) -> Iterator[str]:
    """Yield a worker's output. `name` is an agent, a seat (for its newest task) or `task-N`."""
    number = re.fullmatch(r"task[-#]([0-9]+)", name)
    patterns = [f"*-{number[1]}"] if number else [_plain(name), f"{_plain(name)}-*"]
    found = [path for pattern in patterns for path in _oldest_first(queue_dir, pattern)[-1:]]
    if not found:
        known = ", ".join(path.stem for path in _oldest_first(queue_dir, "*")[-8:])
        raise Refused(
            f"There is no output from {one_line(name, 80)!r}",
            remedy=f"These agents have recent output: {known}"
            if known
            else "No worker has run here yet",
            code="no_agent",
        )
    with found[0].open("rb") as file:
        yield b"".join(file.readlines()[-lines:]).decode(errors="replace")
        while follow:
            time.sleep(_POLL_SECONDS)
            file.seek(min(file.tell(), os.fstat(file.fileno()).st_size))
            yield file.read().decode(errors="replace")


def _oldest_first(queue_dir: QueueDir, pattern: str) -> list[Path]:
    return sorted((queue_dir.folder / "output").glob(f"{pattern}.log"), key=os.path.getmtime)


def _plain(name: str) -> str:
    return re.sub(r"[^\w.-]", "_", name.lower())
