"""Decides where a result goes, and in which format."""

import os
import stat
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from quorum.core.errors import UsageError, suggest
from quorum.core.text import for_a_log, json_text, one_line
from quorum.report.formats import FORMATS, render

if TYPE_CHECKING:
    from quorum.council.view.result import Result, ShownRow


def _run_ids(incomplete: str) -> list[str]:
    from quorum.council import service

    return [run for run in ("last", *service.recent_runs(30)) if run.startswith(incomplete)]


RunId = Annotated[
    str,
    typer.Argument(
        metavar="RUN",
        help="A run's id, the start of it, or `last` for this project's newest.",
        autocompletion=_run_ids,
    ),
]
Quiet = Annotated[
    bool, typer.Option("--quiet", "-q", help="Print the verdict line alone, and no progress.")
]
Full = Annotated[bool, typer.Option("--full", help="Print every row, vote and seat in full.")]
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
    quiet: bool = False
    full: bool = False
    terse: bool = False
    """Whether a clean review says only its verdict, as befits a git hook."""
    advises: bool = True
    """Whether the report ends with the next command. That is no use if the run is not kept."""

    def deliver(self, result: "Result") -> None:
        from quorum.report import next_step, short, wording
        from quorum.report.formats import terminal

        verdict = one_line(wording.verdict_line(result))
        step = next_step.for_shell(result) if self.advises else ""
        if self.file:
            self.write(render(result, self.format))
            say(f"{verdict}. The report is in {self.file}.")
        elif self.format != "terminal":
            self.write(render(result, self.format))
        elif self.quiet or (self.terse and short.is_clean(result)):
            self.write(f"{verdict}\n")
        else:
            # Where there is no verdict, the seats' own words are the result.
            is_short = wording.judges(result) and not self.full
            if sys.stdout.isatty():
                from rich.console import Console

                (short.show if is_short else terminal.show)(result, Console())
            else:
                self.write((short.render if is_short else terminal.render)(result))
            if is_short and result.rows and self.advises:
                self.write(f"In full: quorum show {result.run_id} --full\n")
            self.write(step and f"{step}\n")

    def deliver_row(self, result: "Result", row: "ShownRow") -> None:
        from rich.console import Console

        from quorum.report.formats import markdown, terminal

        if self.format == "terminal" and not self.file and sys.stdout.isatty():
            terminal.show_row(result, row, Console())
        elif self.format == "terminal":
            self.write(terminal.render_row(result, row))
        elif self.format == "markdown":
            self.write(markdown.render_row(result, row))
        else:
            self.write(render(result.model_copy(update={"rows": [row]}), self.format))

    def write(self, text: str) -> None:
        if self.file:
            self.file.write_text(text, encoding="utf-8", errors="backslashreplace")
        else:
            _print(for_a_log(text) if self.format in ("terminal", "markdown") else text)


def destination(
    as_json: bool,
    format_name: str | None,
    file: Path | None,
    quiet: bool = False,
    *,
    full: bool = False,
) -> Destination:
    """Check the destination before a run starts, so that no paid result has nowhere to go."""
    chosen = format_name and format_name.lower()
    if chosen and chosen not in FORMATS:
        raise UsageError(f"There is no format {format_name!r}", remedy=suggest(chosen, FORMATS))
    if as_json and chosen not in (None, "json"):
        raise UsageError("--json and --format disagree", remedy="Give one of them")
    if file and not _is_writable(file):
        raise UsageError(f"{file} cannot be written", remedy="Name a file in a folder that exists")
    by_ending = (name for name, ending in FORMATS.items() if file and file.suffix == ending)
    name = "json" if as_json else chosen or next(by_ending, "terminal")
    return Destination(name, file, quiet, full)


def _is_writable(file: Path) -> bool:
    try:
        return not stat.S_ISDIR(file.stat().st_mode) and os.access(file, os.W_OK)
    except FileNotFoundError:
        return os.access(file.parent, os.W_OK)
    except OSError:
        return False


def print_json(value: object) -> None:
    _print(json_text(value))


def print_bytes(data: bytes) -> None:
    with _to_a_pipe():
        sys.stdout.buffer.write(data)


def _print(text: str) -> None:
    with _to_a_pipe():
        sys.stdout.write(text)


@contextmanager
def _to_a_pipe() -> Iterator[None]:
    try:
        yield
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


def print_table(headings: list[str], rows: list[list[str]], *, clip: Sequence[str] = ()) -> None:
    """Print aligned columns. Those named in `clip` may be cut to make the table fit."""
    from quorum.cli.table import lay_out

    typer.echo(lay_out(headings, rows, clip))
