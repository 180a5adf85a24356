"""Runs blocking work off the event loop, so that the server keeps answering meanwhile."""

from collections.abc import Callable
from functools import partial
from typing import ParamSpec, TypeVar

import anyio
from anyio.lowlevel import RunVar

P = ParamSpec("P")
T = TypeVar("T")

# Every busy thread makes the loop queue for the interpreter lock, so there are few of them.
_LANES = {"bulk": 2, "brief": 1}
_limiters: RunVar[dict[str, anyio.CapacityLimiter]] = RunVar("thread lanes")


async def bulk(work: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
    """For work that grows with the project: snapshots, searches, merging."""
    return await _run("bulk", partial(work, *args, **kwargs))


async def brief(work: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
    """For a query or a small file. It never queues behind bulk work."""
    return await _run("brief", partial(work, *args, **kwargs))


async def _run(lane: str, work: Callable[[], T]) -> T:
    limiters = _limiters.get(None)
    if limiters is None:
        limiters = {name: anyio.CapacityLimiter(width) for name, width in _LANES.items()}
        _limiters.set(limiters)
    return await anyio.to_thread.run_sync(work, limiter=limiters[lane])
