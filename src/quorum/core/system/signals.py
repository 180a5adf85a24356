"""Turns Ctrl-C, SIGTERM and SIGHUP into a cancellation, so that the work can end in good order."""

import signal
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass

import anyio
from anyio.abc import TaskGroup


@dataclass
class Stoppable:
    tasks: TaskGroup
    """Its tasks are cancelled when the block ends."""
    signalled: bool = False


@asynccontextmanager
async def until_signal() -> AsyncIterator[Stoppable]:
    """Cancel the block when a signal asks the process to stop."""
    stops = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
    # A signal that is ignored, as under `nohup`, stays ignored.
    heeded = [stop for stop in stops if signal.getsignal(stop) != signal.SIG_IGN]
    with anyio.open_signal_receiver(*heeded) as signals:
        async with anyio.create_task_group() as tasks:
            block = Stoppable(tasks)

            async def cancel_on_signal() -> None:
                await anext(signals)
                block.signalled = True
                tasks.cancel_scope.cancel()

            tasks.start_soon(cancel_on_signal)
            yield block
            tasks.cancel_scope.cancel()
