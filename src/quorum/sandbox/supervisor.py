"""Starts each sandboxed process, handles its input and output, and ends all that it started."""

import marshal
import os
import re
import sys
import time
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from contextlib import AbstractContextManager, asynccontextmanager, nullcontext, suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path

import anyio
from anyio.abc import ByteReceiveStream, ByteSendStream, Process
from anyio.lowlevel import RunVar

from quorum.core.errors import SeatError
from quorum.core.system.locks import try_lock
from quorum.core.system.paths import make_private, state_folder
from quorum.core.system.threads import run_quick
from quorum.core.text import one_line
from quorum.sandbox import reaper
from quorum.sandbox.backends.choose import NoSandbox, sandbox_for
from quorum.sandbox.limits import LimitReached, watch_disk, watch_time
from quorum.sandbox.policy import Limits, Policy

MAX_PROCESSES = 8
MAX_OUTPUT_BYTES = 32 * 1024 * 1024
_STDERR_KEPT = 64 * 1024
_STOP_SECONDS = 4.0
_SLOT_POLL_SECONDS = 0.1
# Our own interpreter may need these to start, and to spell file names as we do.
_FOR_PYTHON = ("LD_LIBRARY_PATH", "LANG", "LC_ALL", "LC_CTYPE")
_SANDBOX_ERRORS = ("bwrap: ", "sandbox-exec: ", reaper.ERROR_PREFIX)
_LIMIT_REPORT = re.compile(f"{reaper.LIMIT_PREFIX}(processes|memory)")

_slots: RunVar[anyio.Semaphore] = RunVar("process slots")


@dataclass(frozen=True)
class Launch:
    argv: Sequence[str]
    """The first is an absolute path. Other users can see these, so no prompt or key goes here."""
    env: Mapping[str, str]
    cwd: Path
    policy: Policy
    stdin: bytes = b""


@dataclass
class Output:
    """This is filled in while the process runs, so that a cancelled call can be explained too."""

    on_line: Callable[[bytes], None]
    """It takes each line of stdout without its line end, and may raise to stop the process."""
    stderr_tail: bytearray = field(default_factory=bytearray)
    size: int = 0
    exit_code: int | None = None

    @property
    def stderr(self) -> str:
        return self.stderr_tail.decode(errors="replace")


@asynccontextmanager
async def process_slot(*, shared: bool = True) -> AsyncIterator[None]:
    """Wait for a turn to run a seat process. Callers enter it before they start their clock.

    All of a user's processes share the slots. The seat helper passes `shared=False`, because its
    client already holds a slot for the same call.
    """
    slots = _slots.get(None)
    if slots is None:
        slots = anyio.Semaphore(MAX_PROCESSES)
        _slots.set(slots)
    async with slots:
        while not (slot := _free_slot() if shared else nullcontext()):  # noqa: ASYNC110
            await anyio.sleep(_SLOT_POLL_SECONDS)
        with slot:
            yield


def _free_slot() -> AbstractContextManager[object] | None:
    try:
        folder = make_private(make_private(state_folder()) / "slots")
        for number in range(MAX_PROCESSES):
            if slot := try_lock(make_private(folder / str(number))):
                return slot
    except OSError:
        # `doctor` must be able to probe seats when the state folder cannot be written.
        return nullcontext()
    return None


async def supervise(launch: Launch, output: Output) -> None:
    """Run a program in its sandbox. However this ends, all that the program started is gone.

    This raises LimitReached if the program passes one of its policy's limits.
    """
    limits = launch.policy.limits
    sandbox = await run_quick(sandbox_for, launch.policy, launch.cwd)
    instructions = marshal.dumps(
        (
            [*sandbox.wrapper, *launch.argv],
            dict(launch.env),
            sandbox.landlock_grants,
            asdict(limits) if limits else None,
        )
    )
    # The instructions hold keys, so they go through stdin, where no file or `ps` shows them.
    stdin = len(instructions).to_bytes(reaper.LENGTH_BYTES) + instructions + launch.stdin
    started = time.time()
    async with _reaper(launch.cwd) as process:
        try:
            async with anyio.create_task_group() as tasks:
                if limits:
                    tasks.start_soon(watch_time, limits)
                    tasks.start_soon(watch_disk, limits, launch.policy.writable, started)
                await _exchange(process, stdin, output, limits)
                tasks.cancel_scope.cancel()
        except ExceptionGroup as group:
            raise group.exceptions[0] from None
        output.exit_code = await process.wait()
    if limits and (reached := _LIMIT_REPORT.search(output.stderr)):
        raise LimitReached(reached[1], limits)
    only_stderr = output.size == len(output.stderr_tail)
    if output.exit_code and only_stderr and output.stderr.startswith(_SANDBOX_ERRORS):
        raise NoSandbox(
            f"It could not be started inside its sandbox: {one_line(output.stderr, 200)}",
            remedy="If it needs files outside its own folder, list them in the seat's `read_paths`",
        )


@asynccontextmanager
async def _reaper(cwd: Path) -> AsyncIterator[Process]:
    lifeline, held = os.pipe()
    try:
        # Shielded, or a cancellation here would leave a process that nobody waits for.
        with anyio.CancelScope(shield=True):
            process = await anyio.open_process(
                [sys.executable, "-I", "-S", reaper.__file__, str(lifeline)],
                cwd=cwd,
                env={name: os.environ[name] for name in _FOR_PYTHON if name in os.environ},
                pass_fds=[lifeline],
                start_new_session=True,
            )
    except BaseException:
        os.close(held)
        raise
    finally:
        os.close(lifeline)
    try:
        yield process
    finally:
        os.close(held)
        with anyio.move_on_after(_STOP_SECONDS, shield=True):
            await process.aclose()


async def _exchange(process: Process, stdin: bytes, output: Output, limits: Limits | None) -> None:
    assert process.stdin
    assert process.stdout
    assert process.stderr
    try:
        async with anyio.create_task_group() as pipes:
            pipes.start_soon(_feed, process.stdin, stdin)
            pipes.start_soon(_read_lines, process.stdout, output, limits)
            pipes.start_soon(_keep_tail, process.stderr, output, limits)
    except ExceptionGroup as group:
        raise group.exceptions[0] from None


async def _feed(stdin: ByteSendStream, data: bytes) -> None:
    # A program is free to exit without reading its input.
    with suppress(anyio.BrokenResourceError, anyio.ClosedResourceError, ConnectionError):
        await stdin.send(data)
        await stdin.aclose()


async def _read_lines(stdout: ByteReceiveStream, output: Output, limits: Limits | None) -> None:
    line = bytearray()
    async for chunk in stdout:
        _count(chunk, output, limits)
        *ends, rest = chunk.split(b"\n")
        for end in ends:
            output.on_line(bytes(line + end))
            line.clear()
        line += rest
    if line:
        output.on_line(bytes(line))


async def _keep_tail(stderr: ByteReceiveStream, output: Output, limits: Limits | None) -> None:
    async for chunk in stderr:
        _count(chunk, output, limits)
        output.stderr_tail += chunk
        del output.stderr_tail[:-_STDERR_KEPT]


def _count(chunk: bytes, output: Output, limits: Limits | None) -> None:
    output.size += len(chunk)
    if limits and output.size > limits.output_bytes:
        raise LimitReached("output", limits)
    if output.size > MAX_OUTPUT_BYTES:
        raise SeatError(
            f"It wrote more than {MAX_OUTPUT_BYTES >> 20} MB of output, the limit for one call",
            remedy="Narrow the review with `--path`, or make the program write less",
            code="too_large",
        )
