"""Gives the pipeline's commands errors as JSON, and reads their text from stdin or a file."""

import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any

import typer
from typer.core import TyperCommand

from quorum.core.errors import UsageError, explain
from quorum.core.text import json_text
from quorum.core.text.decoding import decode

MAX_BODY_BYTES = 1_000_000
_CONTROL = re.compile("[\x01-\x07\x0e-\x19\x80-\x9f\ufffd]")

BodyStdin = Annotated[bool, typer.Option("--body-stdin", help="Read the text from stdin.")]
BodyFile = Annotated[Path | None, typer.Option(metavar="FILE", help="Read the text from a file.")]


class JsonCommand(TyperCommand):
    """Prints every error, including a bad option, as JSON on stderr for programs to read."""

    def make_context(self, *args: Any, **options: Any) -> Any:
        with self._errors_as_json():
            return super().make_context(*args, **options)

    def invoke(self, ctx: Any) -> Any:
        with self._errors_as_json():
            return super().invoke(ctx)

    @contextmanager
    def _errors_as_json(self) -> Iterator[None]:
        try:
            yield
        except (typer.Exit, typer.Abort, BrokenPipeError):
            raise
        except Exception as error:  # noqa: BLE001 - the top-level handler
            problem = explain(error)
            if isinstance(error, typer.TyperException):
                problem = UsageError(error.format_message(), remedy=f"See `quorum {self.name} -h`")
            said = {"code": problem.code, "cause": problem.cause, "remedy": problem.remedy}
            sys.stderr.write(json_text({"error": said}))
            raise typer.Exit(problem.exit_code) from None


def read_body(from_stdin: bool, file: Path | None, *, required: bool = True) -> str:
    if (from_stdin and file) or (required and not from_stdin and not file):
        raise UsageError(
            "The text must come from one place", remedy="Give --body-stdin or --body-file FILE"
        )
    try:
        if file:
            with file.open("rb") as source:
                data = source.read(MAX_BODY_BYTES + 1)
        else:
            data = sys.stdin.buffer.read(MAX_BODY_BYTES + 1) if from_stdin else b""
        if len(data) > MAX_BODY_BYTES:
            raise UsageError("The text is over the limit of 1 MB", remedy="Shorten it")
    except OSError as error:
        raise UsageError(
            f"{file} cannot be read: {error.strerror}", remedy="Name a readable file"
        ) from None
    read = decode(data)
    # Any bytes can be decoded somehow, so control characters are what gives binary data away.
    if "\0" in read.text or (read.encoding != "utf-8" and _CONTROL.search(read.text)):
        raise UsageError(
            "The text holds a NUL or other binary data", remedy="Save it as plain text in UTF-8"
        )
    if required and not read.text.strip():
        raise UsageError(
            f"The text {f'in {file}' if file else 'on stdin'} is empty",
            remedy="Write it and save it first, then try again",
        )
    return read.text
