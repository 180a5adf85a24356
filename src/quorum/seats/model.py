"""Defines what the council and the seats pass to each other."""

import math
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from quorum.core.errors import SeatError
from quorum.core.replies.answers import ReplyKind, Usage
from quorum.core.settings import SeatSettings
from quorum.sandbox.workspace import Reach


class Seat(SeatSettings):
    """A seat's settings after the model ladder. A run stores it without its credentials."""

    name: str
    adapter: str
    metered: bool = False
    """Whether each call is billed: false for a subscription login and for a local server."""
    route: str = ""
    """Who receives the material and who pays, such as "OpenAI, through the codex login"."""
    withheld: bool = False
    """The headers and the private parts of `base_url` are missing, since they are never stored."""


@dataclass(frozen=True)
class Roster:
    seats: list[Seat]
    """Every seat that is asked, those in `unusable` included."""
    unusable: dict[str, SeatError] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    """Why a seat that the user might expect was skipped."""


@dataclass
class CallProgress:
    """A running call fills this in, so that a failed or cancelled one is accounted for too."""

    usage: Usage = field(default_factory=Usage)
    on_activity: Callable[[str], None] = lambda activity: None
    """Takes a few words for the live view, such as "reading app.py"."""
    opened: dict[str, set[int]] = field(default_factory=dict)
    """Maps each file that the model has read, by its path in the snapshot, to the lines it got."""
    printed: Counter[str] = field(default_factory=Counter)
    """Counts the lines that a shell showed to the model, since their files cannot be named."""
    lost_tools: bool = False
    """The server refused the tools, so the model saw only its prompt."""
    unreadable: list[str] = field(default_factory=list)
    """The replies that could not be read, masked."""
    uncounted: ReplyKind | None = None
    """The reply of a seat that failed as `unread`. Findings in it still count."""
    dollars_left: Callable[[], float] = lambda: math.inf
    """Says how much of the cost cap is left, with this call's usage so far counted."""

    def saw(self, file: str, lines: Iterable[int]) -> None:
        self.opened.setdefault(file, set()).update(lines)

    def require_money(self) -> None:
        """Stop the call if the cap leaves nothing for another turn of its model."""
        if self.dollars_left() <= 0:
            raise cap_reached()


@dataclass(frozen=True)
class Request:
    """One call to one seat."""

    seat: Seat
    prompt: str
    snapshot: Path
    timeout: float
    project: Path | None = None
    """The real project, which stays hidden even where it lies inside something readable."""
    shows_form: bool = False
    """The prompt shows the reply's form, so it need not be followed by the schema."""
    must_read: bool = False
    """The prompt holds no code, so an answer given without reading the snapshot is refused."""
    without_tools: Callable[[int], str] = lambda room: ""
    """Returns what to add to the prompt, in so many bytes, if the server takes no tools."""
    local_only: bool = False
    progress: CallProgress = field(default_factory=CallProgress)

    @property
    def reach(self) -> Reach:
        return Reach(self.snapshot, self.project, self.seat.env, self.seat.read_paths)


@dataclass(frozen=True)
class Reply:
    """What an adapter got back, before it is parsed."""

    text: str
    reads_tried: int = 0
    reads_done: int = 0


Schema = dict[str, Any]


def cap_reached() -> SeatError:
    cause = "The cost cap was reached before it answered"
    return SeatError(cause, remedy="Raise the cap with `--max-cost USD`", code="capped")
