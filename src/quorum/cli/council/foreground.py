"""Carries out a run, here or in the background, and delivers its report however it ends."""

from contextlib import nullcontext

import anyio

from quorum.cli.council.exit_code import INTERRUPTED, ExitRule
from quorum.cli.council.live import live_view
from quorum.cli.output import Destination, say
from quorum.core.errors import UsageError
from quorum.core.system.signals import until_signal
from quorum.council import service
from quorum.council.view.result import Result


def check_background(target: Destination, rule: ExitRule) -> None:
    if target.file or target.format not in ("terminal", "json") or rule != ExitRule():
        raise UsageError(
            "`--background` returns before there is a report or a verdict",
            remedy="Give the flags for those to `quorum wait RUN`",
        )


def carry_out(
    opened: service.OpenRun, target: Destination, rule: ExitRule, *, background: bool
) -> int:
    """Return the exit code."""
    if not background:
        return run_in_foreground(opened, target, rule)
    run_in_background(opened, target)
    return 0


def run_in_foreground(
    opened: service.OpenRun, target: Destination, rule: ExitRule | None = None
) -> int:
    """Return the exit code."""
    with opened:
        interrupted = anyio.run(_run_until_signal, opened, target)
    code = report(service.view(opened.run.id), target, rule or ExitRule())
    service.sweep()
    return INTERRUPTED if interrupted else code


def run_in_background(opened: service.OpenRun, target: Destination) -> None:
    run_id = opened.run.id
    with opened:
        service.detach(opened)
    if target.format == "json":
        target.deliver(service.view(run_id))
        return
    target.write(f"{run_id}\n")
    if not target.quiet:
        say(f"It runs in the background. `quorum wait {run_id}` prints its report.")


def wait_for(run_id: str, target: Destination, rule: ExitRule) -> int:
    """Report a run that another process carries out, once it ends. Return the exit code."""
    # Somebody may resume the run between its end and our look at it.
    while (result := service.view(run_id)).state == "running":
        if not target.quiet:
            say(f"Waiting for run {run_id}. Ctrl-C leaves it running.")
        if anyio.run(_wait_until_signal, run_id):
            return INTERRUPTED
    return report(result, target, rule)


def report(result: Result, target: Destination, rule: ExitRule) -> int:
    target.deliver(result)
    return rule.code_for(result)


async def _run_until_signal(opened: service.OpenRun, target: Destination) -> bool:
    async with until_signal() as block:
        view = live_view(opened.run, leaves_lines=not target.terse)
        with nullcontext(lambda update: None) if target.quiet else view as watch:
            await service.run(opened, watch)
    return block.signalled


async def _wait_until_signal(run_id: str) -> bool:
    async with until_signal() as block:
        await service.wait_until_stopped(run_id)
    return block.signalled
