"""Carries out a run in the foreground, and delivers its report however it ends."""

import anyio

from quorum.cli.council.live import live_view
from quorum.cli.output import Destination
from quorum.core.signals import until_signal
from quorum.council import service
from quorum.council.view.result import Result

INCOMPLETE = 4
INTERRUPTED = 130
_EXIT_CODES = {"request-changes": 1, "incomplete": INCOMPLETE}


def run_in_foreground(opened: service.OpenRun, target: Destination) -> int:
    """Return the exit code."""
    with opened:
        interrupted = anyio.run(_run_until_signal, opened)
    code = report(service.view(opened.run.id), target)
    service.sweep()
    return INTERRUPTED if interrupted else code


def report(result: Result, target: Destination) -> int:
    target.deliver(result)
    # A withheld verdict must neither show in the exit code nor pass for an approval.
    return INCOMPLETE if result.gate == "closed" else _EXIT_CODES.get(result.verdict or "", 0)


async def _run_until_signal(opened: service.OpenRun) -> bool:
    async with until_signal() as block:
        with live_view(opened.run) as watch:
            await service.run(opened, watch)
    return block.signalled
