"""Runs blocking work off the event loop, so that the server keeps answering meanwhile."""

import asyncio
import math
from collections.abc import Callable
from contextvars import ContextVar
from dataclasses import dataclass, field
from functools import cache, partial
from typing import ParamSpec, TypeVar
from weakref import WeakValueDictionary

import anyio
from anyio.lowlevel import RunVar

P = ParamSpec("P")
T = TypeVar("T")

TURN_SECONDS = 0.05


@dataclass(frozen=True)
class _Lanes:
    # Every busy thread makes the loop queue for the interpreter lock, so there are few of them.
    slow: anyio.CapacityLimiter = field(default_factory=lambda: anyio.CapacityLimiter(2))
    quick: anyio.Semaphore = field(default_factory=lambda: anyio.Semaphore(1))
    unlimited: anyio.CapacityLimiter = field(
        default_factory=lambda: anyio.CapacityLimiter(math.inf)
    )
    queues: WeakValueDictionary[str, asyncio.Lock] = field(default_factory=WeakValueDictionary)


_lanes: RunVar[_Lanes] = RunVar("thread lanes")
_customer = ContextVar("customer", default="")


def queue_for(customer: str) -> None:
    """Put this task's quick jobs in a customer's queue. Queues take turns, however long each is."""
    _customer.set(customer)


async def run_slow(work: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
    """Run work that grows with the project, such as a snapshot or a search of its files."""
    return await anyio.to_thread.run_sync(partial(work, *args, **kwargs), limiter=_of_loop().slow)


async def run_quick(work: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
    """Run work that is usually short, such as a query. It never queues behind slow work.

    Jobs take turns. One that outlasts its turn, as a write does while it waits for the store's
    lock, goes on in its thread and lets the next job start.
    """
    lanes = _of_loop()
    async with lanes.queues.setdefault(_customer.get(), asyncio.Lock()):
        await lanes.quick.acquire()
    end_turn = cache(lanes.quick.release)
    timer = asyncio.get_running_loop().call_later(TURN_SECONDS, end_turn)
    try:
        job = partial(work, *args, **kwargs)
        return await anyio.to_thread.run_sync(job, limiter=lanes.unlimited)
    finally:
        timer.cancel()
        # The cache makes this do nothing if the timer has already ended the turn.
        end_turn()


def _of_loop() -> _Lanes:
    if _lanes.get(None) is None:
        _lanes.set(_Lanes())
    return _lanes.get()
