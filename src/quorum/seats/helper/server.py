"""Listens on the seat helper's socket, and runs the calls that the user's settings allow."""

import json
import math
import shutil
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

import anyio
from anyio.abc import SocketStream
from anyio.streams.buffered import BufferedByteReceiveStream
from anyio.streams.memory import MemoryObjectSendStream

import quorum
from quorum.core.errors import SeatError, UsageError, explain
from quorum.core.problem import Problem
from quorum.core.projects.allowed_roots import allowed_roots
from quorum.core.replies.answers import helper_reply_kinds
from quorum.core.settings import Settings, load_settings, settings_path
from quorum.core.system.locks import try_lock
from quorum.core.system.paths import cache_folder, is_under, make_private
from quorum.core.system.signals import until_signal
from quorum.core.system.threads import run_quick, run_slow
from quorum.sandbox.policy import real
from quorum.sandbox.supervisor import process_slot
from quorum.seats import roster
from quorum.seats.ask import obtain
from quorum.seats.helper import protocol
from quorum.seats.helper.protocol import (
    INSTALL,
    About,
    HelperCall,
    HelperEvent,
    HelperQuery,
    HelperResult,
    helper_folder,
    refusal,
)
from quorum.seats.helper.snapshot import copy_snapshot, project_of
from quorum.seats.model import CallProgress, Request, Seat
from quorum.seats.redaction import scrub
from quorum.seats.registry import adapter_for

MAX_CLIENTS = 32
_PATIENCE_SECONDS = 30


def calls_folder() -> Path:
    return real(helper_folder()) / "calls"


def roots_in_force(given: Sequence[Path], settings: Settings) -> list[Path]:
    return [real(root) for root in given] or allowed_roots(settings)


async def serve(roots: Sequence[Path], on_ready: Callable[[], None]) -> None:
    """Serve until a signal stops it. With no `roots`, those of the settings apply."""
    places = anyio.Semaphore(MAX_CLIENTS)

    async def attend(stream: SocketStream) -> None:
        async with stream:
            # Past the limit a client is turned away, or open files would run out.
            with suppress(Exception):
                places.acquire_nowait()
                try:
                    await _attend(stream, roots)
                finally:
                    places.release()

    with _only_instance():
        with protocol.socket_address() as address:
            listener = await anyio.create_unix_listener(address, mode=0o700)
        async with listener, until_signal():
            on_ready()
            await listener.serve(attend)


@contextmanager
def _only_instance() -> Iterator[None]:
    make_private(cache_folder())
    sole = try_lock(make_private(protocol.helper_folder()))
    if not sole:
        remedy = "`quorum seat-helper-status` describes it"
        raise UsageError("A seat helper is already running", remedy=remedy)
    with sole:
        try:
            # A helper that was killed may have left copies behind.
            shutil.rmtree(calls_folder(), ignore_errors=True)
            make_private(calls_folder())
            yield
        finally:
            protocol.socket_path().unlink(missing_ok=True)


async def _attend(stream: SocketStream, roots: Sequence[Path]) -> None:
    # It cannot grow far, since a call is stopped after a few hundred tool calls.
    outbox, unsent = anyio.create_memory_object_stream[HelperEvent](math.inf)
    with outbox, unsent:
        async with anyio.create_task_group() as tasks:
            tasks.start_soon(_respond, stream, roots, outbox)
            async for event in unsent:
                with anyio.fail_after(_PATIENCE_SECONDS):
                    await stream.send(protocol.encode(event))


async def _respond(
    stream: SocketStream, roots: Sequence[Path], outbox: MemoryObjectSendStream[HelperEvent]
) -> None:
    progress = CallProgress()
    progress.on_activity = lambda text: outbox.send_nowait(
        HelperEvent(activity=text, usage=progress.usage)
    )
    outcome = HelperEvent()
    try:
        protocol.require_same_user(stream)
        if call := (await _read_query(stream)).call:
            async with anyio.create_task_group() as tasks:
                tasks.start_soon(_fail_on_hang_up, stream)
                outcome.answered = await answer(call, roots, progress)
                tasks.cancel_scope.cancel()
        else:
            in_force = await run_quick(lambda: roots_in_force(roots, load_settings()))
            outcome.about = About(version=quorum.__version__, allowed_roots=[*map(str, in_force)])
    except Exception as error:  # noqa: BLE001 - the top-level handler of one client
        known = explain(error)
        outcome.failure = Problem.of(known)
    outcome.usage, outcome.unreadable = progress.usage, progress.unreadable
    outcome.opened = {file: sorted(lines) for file, lines in progress.opened.items()}
    outbox.send_nowait(outcome)
    outbox.close()


async def _fail_on_hang_up(stream: SocketStream) -> None:
    with suppress(anyio.EndOfStream, anyio.BrokenResourceError):
        await stream.receive(1)
    raise refusal("The seat helper's client hung up, or sent more than its one request")


async def _read_query(stream: SocketStream) -> HelperQuery:
    lines = BufferedByteReceiveStream(stream)
    try:
        with anyio.fail_after(_PATIENCE_SECONDS):
            sent = json.loads(await lines.receive_until(b"\n", protocol.MAX_QUERY_BYTES))
        if (version := int(sent["protocol"])) != protocol.VERSION:
            raise refusal(
                f"The seat helper speaks protocol {protocol.VERSION}, and its client {version}"
            )
        return HelperQuery.model_validate(sent)
    except anyio.DelimiterNotFound:
        raise refusal(
            f"The request is over the seat helper's limit of {protocol.MAX_QUERY_BYTES >> 20} MB",
            "Narrow the review with `--path`",
        ) from None
    except (ValueError, TypeError, KeyError, OverflowError, RecursionError, TimeoutError):
        raise refusal("The seat helper was not sent a request that it accepts") from None


async def answer(call: HelperCall, roots: Sequence[Path], progress: CallProgress) -> HelperResult:
    seat, project = await run_quick(_admit, call, roots)
    if (left := call.dollars_left) is not None:
        progress.dollars_left = lambda: left - (progress.usage.cost_usd or 0)
    try:
        with anyio.move_on_after(call.timeout):
            async with process_slot(shared=False):
                return await _ask_on_a_copy(call, seat, project, progress)
    except Exception as error:  # noqa: BLE001 - the client must not learn the helper's keys
        known = explain(error)
        raise SeatError(scrub(seat, known.cause), remedy=known.remedy, code=known.code) from None
    cause = f"It gave no answer within {call.timeout:g} s"
    raise SeatError(cause, remedy="Allow more time with `--timeout SECONDS`", code="timeout")


def _admit(call: HelperCall, roots: Sequence[Path]) -> tuple[Seat, Path]:
    settings = load_settings()
    seat = next((seat for seat in roster.configured(settings) if seat.name == call.seat), None)
    if seat is None or not adapter_for(seat).served_by_helper:
        raise refusal(
            f"The seat helper runs only claude and gemini seats, and {call.seat!r} is not one in "
            f"{settings_path()}",
            "Start the review from a terminal",
        )
    project, allowed = project_of(call.run), roots_in_force(roots, settings)
    if not any(is_under(project, root) for root in allowed):
        listed = ", ".join(map(str, allowed)) or "none is set"
        raise SeatError(
            f"{project} is not under one of the seat helper's allowed roots ({listed})",
            remedy=f"Ask the user to run {INSTALL} with an `--allowed-root` that holds it",
            code="not_allowed",
        )
    seat = seat.model_copy(update={"model": call.model, "effort": call.effort})
    if problem := roster.recheck([seat], settings).get(seat.name):
        cause = f"In the seat helper, which has its own environment: {problem.cause}"
        raise SeatError(cause, remedy=problem.remedy, code=problem.code)
    return seat, project


async def _ask_on_a_copy(
    call: HelperCall, seat: Seat, project: Path, progress: CallProgress
) -> HelperResult:
    with anyio.CancelScope(shield=True):
        folder = await run_quick(lambda: tempfile.mkdtemp(dir=calls_folder()))
    try:
        snapshot = Path(folder, "snapshot")
        await run_slow(copy_snapshot, call.run, snapshot)
        request = Request(seat, call.prompt, snapshot, call.timeout, project, progress=progress)
        parsed, replies = await obtain(request, helper_reply_kinds[call.shape])
    finally:
        with anyio.CancelScope(shield=True):
            await run_slow(shutil.rmtree, folder, ignore_errors=True)
    return HelperResult(
        answer=parsed.model_dump(),
        reads_tried=sum(reply.reads_tried for reply in replies),
        reads_done=sum(reply.reads_done for reply in replies),
    )
