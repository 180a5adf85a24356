"""Holds a run in the foreground, and delivers its report however it ends."""

import signal

import anyio

from quorum.cli import INTERRUPTED
from quorum.cli.council.live import live_view
from quorum.cli.output import Destination
from quorum.council.history.cleanup import sweep
from quorum.council.rows.verdict import EXIT_CODES
from quorum.council.run.rounds import run_rounds
from quorum.council.run.start import OpenRun
from quorum.council.view import gate
from quorum.council.view.result import Result


def run_in_foreground(opened: OpenRun, target: Destination, max_cost: float | None = None) -> int:
    """Returns the exit code."""
    interrupted = anyio.run(_conduct_until_signal, opened, max_cost)
    result = gate.view(opened.run.id)
    if max_cost is not None:
        result.notes += _unpriced(result)
    code = report(result, target)
    sweep()
    return INTERRUPTED if interrupted else code


def report(result: Result, target: Destination) -> int:
    target.deliver(result)
    # A withheld verdict must neither show in the exit code nor pass for an approval.
    return EXIT_CODES.get("incomplete" if result.gate == "closed" else result.verdict, 0)


async def _conduct_until_signal(opened: OpenRun, max_cost: float | None) -> bool:
    interrupted = False
    # One that is ignored, as under `nohup`, stays ignored.
    stops = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
    heeded = [stop for stop in stops if signal.getsignal(stop) != signal.SIG_IGN]
    with anyio.open_signal_receiver(*heeded) as signals:
        async with anyio.create_task_group() as tasks:

            async def stop_on_signal() -> None:
                nonlocal interrupted
                await anext(signals)
                interrupted = True
                tasks.cancel_scope.cancel()

            tasks.start_soon(stop_on_signal)
            with live_view(opened.run) as watch:
                await run_rounds(opened, max_cost=max_cost, watch=watch)
            tasks.cancel_scope.cancel()
    return interrupted


def _unpriced(result: Result) -> list[str]:
    return [
        f"{seat.name} reports no price, so the cost cap could not count its calls."
        for seat in result.seats
        if seat.metered and seat.usage and seat.usage.cost_usd is None and seat.label
    ]
