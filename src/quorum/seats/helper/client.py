"""Hands a call to the seat helper when our own sandbox cannot start."""

import json
import math
import os
import sys
from contextlib import suppress

import anyio
from anyio.abc import SocketStream
from anyio.streams.buffered import BufferedByteReceiveStream

from quorum.core.errors import SeatError
from quorum.core.replies.parser import Shape
from quorum.sandbox.backends.choose import AlreadySandboxed, NoSandbox
from quorum.seats.helper import protocol
from quorum.seats.helper.protocol import (
    INSTALL,
    About,
    HelperCall,
    HelperEvent,
    HelperQuery,
    refusal,
)
from quorum.seats.model import CallProgress, Reply, Request

_MAX_EVENT_BYTES = 256 * 1024 * 1024
_ABOUT_SECONDS = 5
_GARBLED = "The seat helper's reply cannot be understood"
_START = (
    f"Run {INSTALL} in a terminal"
    if sys.platform == "darwin"
    else "Run `quorum seat-helper` in a terminal"
)


async def delegate(
    request: Request, shape: type[Shape], blocked: NoSandbox
) -> tuple[Shape, list[Reply]]:
    """Have the helper make the call. Raise `blocked` if this is no case for the helper."""
    nested, present = isinstance(blocked, AlreadySandboxed), _has_socket()
    # Linux does not say why a sandbox cannot start, so there the user decides by running a helper.
    wanted = nested or (sys.platform == "linux" and present)
    if not wanted:
        raise blocked
    if not present:
        remedy = f"Run {INSTALL} in a terminal, or start the review from one"
        raise SeatError(blocked.cause, remedy=remedy, code=blocked.code)
    left = request.progress.dollars_left()
    call = {
        "seat": request.seat.name,
        "model": request.seat.model,
        "effort": request.seat.effort,
        "prompt": request.prompt.encode(errors="replace").decode(),
        "shape": shape.__name__,
        "timeout": min(request.timeout, protocol.MAX_SECONDS),
        "dollars_left": left if left < math.inf else None,
        "run": request.snapshot.parent.name,
    }
    event = await _exchange(HelperQuery(call=HelperCall.model_validate(call)), request.progress)
    if not (got := event.answered):
        raise refusal(_GARBLED)
    return shape.model_validate(got.answer), [Reply("", got.reads_tried, got.reads_done)]


async def describe() -> About:
    """Ask the running helper about itself. A SeatError says why there is none to use."""
    with anyio.move_on_after(_ABOUT_SECONDS):
        if about := (await _exchange(HelperQuery(), CallProgress())).about:
            return about
    raise refusal("The seat helper does not answer", _START)


def _has_socket() -> bool:
    return os.path.exists(protocol.socket_path())


async def _exchange(query: HelperQuery, progress: CallProgress) -> HelperEvent:
    """The helper stops the seat as soon as this connection closes, whatever closes it."""
    async with await _connect() as stream:
        protocol.require_same_user(stream)
        # A helper that refuses early stops reading, and its reason is still there to be read.
        with suppress(anyio.BrokenResourceError):
            await stream.send(protocol.encode(query))
        lines, before = BufferedByteReceiveStream(stream), progress.usage
        while True:
            event = await _receive(lines)
            progress.usage = before + event.usage
            progress.unreadable += event.unreadable
            for file, numbers in event.opened.items():
                progress.saw(file, numbers)
            if failure := event.failure:
                raise SeatError(failure.cause, remedy=failure.remedy, code=failure.code)
            if event.activity is None:
                return event
            progress.on_activity(event.activity)


async def _connect() -> SocketStream:
    try:
        with protocol.socket_address() as address:
            return await anyio.connect_unix(address)
    except (FileNotFoundError, ConnectionRefusedError):
        raise refusal("The seat helper is not running", _START) from None
    except OSError as error:
        raise refusal(
            f"The seat helper cannot be reached: {error.strerror}",
            f"Let the host's sandbox connect to {protocol.socket_path()}, or use a terminal",
        ) from None


async def _receive(lines: BufferedByteReceiveStream) -> HelperEvent:
    try:
        return HelperEvent.model_validate(
            json.loads(await lines.receive_until(b"\n", _MAX_EVENT_BYTES))
        )
    except (anyio.IncompleteRead, anyio.BrokenResourceError):
        remedy = "Check it with `quorum seat-helper-status`, then resume the run"
        raise refusal("The seat helper stopped before it answered", remedy) from None
    except (anyio.DelimiterNotFound, ValueError):
        raise refusal(_GARBLED) from None
