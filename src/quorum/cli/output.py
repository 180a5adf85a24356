"""Decides where a result goes, and in which format."""

import os
import stat
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from quorum.core.errors import UsageError, suggest
from quorum.core.text import for_a_log, json_text, one_line
from quorum.report.formats import FORMATS, render

if TYPE_CHECKING:
    from quorum.council.view.result import Result

RunId = Annotated[str, typer.Argument(metavar="RUN", help="A run's id, or the start of it.")]
Cwd = Annotated[Path, typer.Option(metavar="DIR", help="A folder of the project.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]
Format = Annotated[
    str | None,
    typer.Option("--format", metavar="|".join(FORMATS), help="Default: by --output, or terminal."),
]
OutputFile = Annotated[
    Path | None, typer.Option("--output", metavar="FILE", help="Write the report to this file.")
]


@dataclass(frozen=True)
class Destination:
    format: str = "terminal"
    file: Path | None = None

    def deliver(self, result: "Result") -> None:
        from quorum.report import wording
        from quorum.report.formats import terminal

        if self.format == "terminal" and not self.file and sys.stdout.isatty():
            from rich.console import Console

            terminal.show(result, Console())
            return
        self.write(render(result, self.format))
        if self.file:
            say(f"{wording.verdict_line(result)}. The report is in {self.file}.")

    def write(self, text: str) -> None:
        if self.file:
            self.file.write_text(text, encoding="utf-8", errors="backslashreplace")
        else:
            _print(for_a_log(text) if self.format in ("terminal", "markdown") else text)


def destination(as_json: bool, format_name: str | None, file: Path | None) -> Destination:
    """Check the destination before a run starts, so that no paid result has nowhere to go."""
    chosen = format_name and format_name.lower()
    if chosen and chosen not in FORMATS:
        raise UsageError(f"There is no format {format_name!r}", remedy=suggest(chosen, FORMATS))
    if as_json and chosen not in (None, "json"):
        raise UsageError("--json and --format disagree", remedy="Give one of them")
    if file and not _is_writable(file):
        raise UsageError(f"{file} cannot be written", remedy="Name a file in a folder that exists")
    by_ending = (name for name, ending in FORMATS.items() if file and file.suffix == ending)
    return Destination("json" if as_json else chosen or next(by_ending, "terminal"), file)


def _is_writable(file: Path) -> bool:
    try:
        return not stat.S_ISDIR(file.stat().st_mode) and os.access(file, os.W_OK)
    except FileNotFoundError:
        return os.access(file.parent, os.W_OK)
    except OSError:
        return False


def print_json(value: object) -> None:
    _print(json_text(value))


def _print(text: str) -> None:
    try:
        sys.stdout.write(text)
        sys.stdout.flush()
    except BrokenPipeError:
        # A reader that left early, as `head` does, must not change the verdict's exit code.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def project_folder(cwd: Path) -> Path:
    try:
        return Path(os.path.realpath(cwd))
    except FileNotFoundError:
        raise UsageError(
            "The current folder has been deleted", remedy="Change to the project's folder"
        ) from None


def say(message: str) -> None:
    """Progress and confirmations go to stderr, which leaves stdout to the result."""
    typer.echo(for_a_log(one_line(message)), err=True)


def print_table(headings: list[str], rows: list[list[str]]) -> None:
    """Print plain aligned columns, so that each record stays on one line for `grep`."""
    cells = [headings, *([one_line(cell) for cell in row] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for row in cells:
        line = "  ".join(
            cell.ljust(width) for cell, width in zip(row, widths, strict=True)
        ).rstrip()
        typer.echo(line)
