"""Collects the answer, the reads and the usage from a vendor CLI's events."""

import json
import os
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from quorum.core.errors import SeatError
from quorum.core.replies.answers import Usage
from quorum.core.system.paths import resolve_inside
from quorum.core.text import one_line
from quorum.seats.model import Request

CliEvent = dict[str, Any]
Action = Literal["reading", "searching", "listing"]

MAX_TOOL_CALLS = 300
_MAX_REPEATS = 12
ANOTHER_MODEL = "Try again, or give the seat another model with `--model SEAT=ID`"


@dataclass
class Transcript:
    request: Request
    text: str = ""
    finished: bool = False
    """The CLI said that the answer is whole."""
    error_text: str | None = None
    """This holds the CLI's or the provider's error message, and never the model's text."""
    status: int | None = None
    reads_asked: int = 0
    reads_tried: int = 0
    """A read of a file that the snapshot lacks says nothing of the tools, and is not counted."""
    reads_done: int = 0
    broken_steps: int = 0
    first_input_tokens: int | None = None
    """The first count is the one that shows whether the server took in the whole prompt."""
    _calls: list[int] = field(default_factory=list)
    _open_reads: dict[object, str | None] = field(default_factory=dict)
    """Maps each unfinished read to the file that it opens, or to None for a search."""
    arguments: dict[object, CliEvent] = field(default_factory=dict)
    """Keeps the arguments of unfinished tool calls, for a CLI that does not repeat them."""

    def step(self, call: object) -> None:
        """Count one tool call, and stop a model that goes round in circles at the user's cost."""
        self.request.progress.require_money()
        self._calls.append(hash(json.dumps(call)))
        if self._calls[-_MAX_REPEATS:] == [self._calls[-1]] * _MAX_REPEATS:
            cause = f"It made the same tool call {_MAX_REPEATS} times in a row"
        elif len(self._calls) > MAX_TOOL_CALLS:
            cause = f"It made {MAX_TOOL_CALLS} tool calls without answering"
        else:
            return
        raise SeatError(cause, remedy=ANOTHER_MODEL, code="looping")

    def began(self, call_id: object, action: Action, path: object, *, opens: bool = True) -> None:
        """Record the start of a tool call on `path`. Listing a folder does not count as a read.

        With `opens` false, the call's lines are not known to come from that file.
        """
        name, file = self._in_snapshot(path), self._file(path)
        # The path is the model's text, and is shown only if it names a file that exists.
        self.request.progress.on_activity(one_line(f"{action} {file}", 80) if file else action)
        self.reads_asked += action != "listing"
        # A relative path usually misses the snapshot, but was meant for it.
        if action != "listing" and self.has(path or "."):
            self.reads_tried += 1
            if action == "reading" and file and opens:
                self._open_reads[call_id] = file
            elif name is not None:
                self._open_reads[call_id] = None

    def ended(self, call_id: object, *, succeeded: bool, lines: Iterable[int] = ()) -> None:
        """Record the end of a tool call, with the numbers of the lines that a read gave."""
        if succeeded and call_id in self._open_reads:
            self.reads_done += 1
            if file := self._open_reads[call_id]:
                self.request.progress.saw(file, lines)
        self._open_reads.pop(call_id, None)

    def add_usage(
        self,
        inputs: int | None,
        outputs: int | None,
        cost: object = None,
        *,
        cached: int | None = None,
    ) -> None:
        self.first_input_tokens = self.first_input_tokens or inputs
        dollars = cost if isinstance(cost, int | float) else None
        self.request.progress.usage += Usage(
            input_tokens=inputs, output_tokens=outputs, cost_usd=dollars, cached_tokens=cached
        )

    def has(self, path: object) -> bool:
        """Say whether the snapshot has this file or folder. A relative path starts at its root."""
        name = self._in_snapshot(self.request.snapshot / str(path))
        return name is not None and os.path.exists(self.request.snapshot / name)

    def _file(self, path: object) -> str | None:
        """Return the snapshot's own name for the file at `path`, after links."""
        snapshot = self.request.snapshot
        name = self._in_snapshot(snapshot / str(path))
        found = resolve_inside(snapshot, name) if name else None
        return self._in_snapshot(found) if found and os.path.isfile(found) else None

    def _in_snapshot(self, path: object) -> str | None:
        named = Path(os.path.normpath(str(path)))
        for root in (self.request.snapshot, os.path.realpath(self.request.snapshot)):
            if named.is_relative_to(root):
                return str(named.relative_to(root))
        return None


def total(counts: object, *names: str) -> int | None:
    """Sum the named counts that a CLI reported. Return None if it reported none of them."""
    known = [counts.get(name) for name in names] if isinstance(counts, dict) else []
    numbers = [count for count in known if isinstance(count, int)]
    return sum(numbers) if numbers else None


def cut_off(how: str = "Its output ended before its answer was finished") -> SeatError:
    return SeatError(how, remedy=ANOTHER_MODEL, code="cut_off")
