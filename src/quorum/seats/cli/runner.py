"""Runs a seat's program and turns what it printed into a reply or a named failure."""

import json
import os
import re
from collections.abc import Callable
from contextlib import suppress
from urllib.parse import urlsplit

import anyio

from quorum.core.errors import SeatError
from quorum.core.system.threads import run_quick
from quorum.sandbox.supervisor import Output, supervise
from quorum.sandbox.workspace import Invocation, Workspace, prepare_launch
from quorum.seats.cli.failure_log import FailureLog, diagnostics
from quorum.seats.cli.transcript import ANOTHER_MODEL, CliEvent, Transcript, cut_off
from quorum.seats.cut_prompt import require_whole
from quorum.seats.errors import classify
from quorum.seats.model import Reply, Request, Seat
from quorum.seats.unreadable import keep_unreadable

# A search of the empty start folder succeeds, and would persuade a model that there is no match.
WORKDIR_HINT = (
    "Your working folder is empty. Give every read and search an absolute path under the folder "
    "that the last `Project files:` line names."
)

_MODEL_ID = re.compile(r"\w[\w.:/@+~\[\]-]*")
# Google's CLIs give the HTTP status on stderr only.
_LOGGED_STATUS = re.compile(r'"(?:error_)?code": ?([45]\d\d)\b')
_OVERRIDING_KEYS = frozenset(("CODEX_API_KEY", "ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"))
_ADDRESS_VARIABLE = re.compile(r"(?:ANTHROPIC|GOOGLE)\w*_BASE_URL")
_NOISE = re.compile(r"warning\b", re.IGNORECASE)


async def run(
    failure_log: FailureLog,
    invoke: Callable[[Workspace], Invocation],
    on_line: Callable[[bytes], None],
    conclude: Callable[[Output], Reply],
) -> Reply:
    output = Output(on_line)
    failure: SeatError | None = None
    try:
        async with prepare_launch(failure_log.request.reach, invoke) as launch:
            await supervise(launch, output)
        reply = conclude(output)
        if not reply.text.strip():
            raise SeatError("Its reply was empty", remedy=ANOTHER_MODEL, code="empty")
        return reply
    except SeatError as error:
        failure = error
        raise
    except anyio.get_cancelled_exc_class():
        failure = SeatError("It was timed out or cancelled", remedy=ANOTHER_MODEL, code="stopped")
        raise
    finally:
        if failure:
            with anyio.CancelScope(shield=True):
                await run_quick(failure_log.save, output, failure)


async def run_json_cli(
    request: Request,
    invoke: Callable[[Workspace], Invocation],
    on_event: Callable[[CliEvent, Transcript], None],
    login: str,
) -> Reply:
    """Run a CLI that prints one JSON event a line. `login` is the remedy for a refused login."""
    transcript, failure_log = Transcript(request), FailureLog(request)
    if variable := request.seat.api_key_env:
        login = f"Check the key in {variable}"

    def on_line(line: bytes) -> None:
        try:
            event = json.loads(line.decode(errors="replace"))
        except (ValueError, RecursionError):
            return
        if isinstance(event, dict):
            failure_log.note(event)
            on_event(event, transcript)

    def conclude(output: Output) -> Reply:
        if transcript.error_text is not None:
            logged = _LOGGED_STATUS.findall(output.stderr)
            status = transcript.status or (int(logged[-1]) if logged else None)
            raise classify(request.seat, transcript.error_text, status=status, login=login)
        if transcript.finished:
            return Reply(transcript.text, transcript.reads_tried, transcript.reads_done)
        if output.exit_code and not failure_log.events:
            raise crash(request, output, login)
        raise cut_off()

    try:
        reply = await run(failure_log, invoke, on_line, conclude)
        if request.seat.base_url:
            await run_quick(require_whole, request, transcript.first_input_tokens)
    except SeatError:
        keep_unreadable(request, transcript.text)
        raise
    return reply


def crash(request: Request, output: Output, login: str, *, quote: bool = True) -> SeatError:
    """Explain why a program exited with an error before it printed any event."""
    lines = [line for line in diagnostics(request, output) if quote and not _NOISE.match(line)]
    said = " ".join(lines[-3:])
    error = classify(request.seat, said, login=login)
    if error.code != "provider":
        return error
    return SeatError(
        f"Its program exited with status {output.exit_code}" + (f": {said[-300:]}" if said else ""),
        remedy="Check that it runs by itself and is up to date; if it needs more files or "
        "variables, list them in the seat's `read_paths` or `env`",
        code="crashed",
    )


def check_choices(seat: Seat, efforts: tuple[str, ...]) -> None:
    """Refuse settings that the CLI cannot honour, would misread, or would bill silently."""
    if keys := sorted(_OVERRIDING_KEYS.intersection(seat.env)):
        raise SeatError(
            f"Its `env` passes {keys[0]}, which would be billed while its route shows a login",
            remedy="Name that variable in `api_key_env` instead",
            code="unsupported",
        )
    if seat.model and not _MODEL_ID.fullmatch(seat.model):
        raise SeatError(
            f"{seat.model!r} is not a model id",
            remedy=f"Choose one with `--model {seat.name}=ID`",
            code="unsupported",
        )
    if seat.effort and seat.effort not in efforts:
        raise SeatError(
            f"Its program cannot run at the effort `{seat.effort}`",
            remedy=f"Use one of: {', '.join(efforts)}" if efforts else "Remove the seat's `effort`",
            code="unsupported",
        )


def key_of(seat: Seat, usual: str | None = None) -> str:
    """Return the key in the seat's `api_key_env`, or else in the `usual` variable."""
    variable = seat.api_key_env or usual or ""
    if key := os.environ.get(variable, "").strip():
        return key
    if seat.base_url and not seat.api_key_env:
        # A gateway may want no key, while the CLI insists on one.
        return "none"
    raise SeatError(f"{variable} is not set", remedy=f"Set {variable} to the key", code="auth")


def key_route(seat: Seat, vendor: str, usual: str | None = None) -> tuple[str, bool]:
    return f"{recipient(seat, vendor)}, billed to {seat.api_key_env or usual}", True


def recipient(seat: Seat, vendor: str) -> str:
    passed = (os.environ.get(name) for name in seat.env if _ADDRESS_VARIABLE.fullmatch(name))
    with suppress(ValueError):
        return urlsplit(seat.base_url or next(filter(None, passed), "")).hostname or vendor
    return vendor
