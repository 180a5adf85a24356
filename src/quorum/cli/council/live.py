"""Shows progress on stderr: a live line for each seat at a terminal, and plain lines elsewhere."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.live import Live
from rich.spinner import Spinner
from rich.table import Table
from rich.text import Text

from quorum.cli.output import say
from quorum.core.text import counted, one_line
from quorum.council.records import Run
from quorum.council.service import Update


@contextmanager
def live_view(run: Run, *, leaves_lines: bool = True) -> Iterator[Callable[[Update], None]]:
    spec, console = run.spec, Console(stderr=True)
    if spec.has_blind_questions and leaves_lines:
        seats = counted(len(spec.seats), "seat")
        what = spec.material.receipt.target
        if spec.since and (spec.since.was_deep or not spec.deep):
            what = f"what is new in {what} since run {spec.since.run_id}"
        say(f"Run {run.id}: asking {seats} about {what}.")
    if run.gate != "open":
        # Who read what, and when, would tell which letter is whom.
        yield lambda update: None
    elif console.is_interactive:
        board = _Board(run)
        with Live(board, console=console, transient=True, refresh_per_second=10):
            yield board.update
    else:
        yield _log if leaves_lines else lambda update: None


def _log(update: Update) -> None:
    if update.state != "working":
        say(f"{update.seat}: {_describe(update)}")


def _describe(update: Update) -> str:
    words = [update.text] if update.state == "working" else [update.state, update.text]
    return (update.step and f"{update.step}: ") + ", ".join(filter(None, words))


class _Board:
    def __init__(self, run: Run) -> None:
        self._models = {seat.name: seat.model or "" for seat in run.spec.seats}
        self._started = time.monotonic()
        self._latest: dict[str, tuple[Update, float]] = {}
        self._spinner = Spinner("dots", style="cyan")

    def update(self, update: Update) -> None:
        self._latest[update.seat] = update, time.monotonic()

    def __rich__(self) -> Table:
        table = Table.grid(padding=(0, 2))
        for justify in ("left", "left", "left", "right"):
            table.add_column(justify=justify, no_wrap=True)
        table.add_column(overflow="ellipsis")
        for seat, model in self._models.items():
            if seat not in self._latest:
                continue
            update, at = self._latest[seat]
            sign: Spinner | Text = Text("✓", "green")
            if update.state == "working":
                sign, at = self._spinner, time.monotonic()
            elif update.state != "answered":
                sign = Text("✗", "red")
            table.add_row(
                sign,
                Text(one_line(seat), "bold"),
                Text(one_line(model, 32), "dim"),
                f"{at - self._started:.0f} s",
                Text(one_line(_describe(update), 100), no_wrap=True),
            )
        return table
