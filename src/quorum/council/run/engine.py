"""Carries out a run's stages until it is done or stopped, and stops runs from any process."""

from collections.abc import Callable, Sequence
from contextlib import suppress

import anyio

from quorum.core.errors import explain
from quorum.core.system.threads import run_quick
from quorum.council.records import State
from quorum.council.run.calls import SeatCaller, Update
from quorum.council.run.merge import load_settled, merge_answers
from quorum.council.run.stages import STAGES
from quorum.council.run.start import OpenRun
from quorum.council.stage import Stage
from quorum.store.run_folder import RunFolder

POLL_SECONDS = 0.2
CANCEL_PATIENCE_SECONDS = 20


async def carry_out(
    opened: OpenRun,
    watch: Callable[[Update], None] = lambda update: None,
    *,
    stages: Sequence[Stage] | None = None,
) -> None:
    """Ask the seats. However this ends, even by cancellation, the run is merged and resumable.

    `watch` is told how each seat is doing. `stages` take the place of the workflow's own.
    """
    run = opened.run
    stages = stages or [make() for make in STAGES[run.spec.options.workflow]]
    caller = SeatCaller(run, opened.unusable, opened.settings, watch)
    state: State = "interrupted"
    reason = None

    async def watch_for_cancel(work: anyio.CancelScope) -> None:
        nonlocal state
        request = RunFolder(run.id).cancel_request
        while not request.exists():  # noqa: ASYNC110 - another process creates it
            await anyio.sleep(POLL_SECONDS)
        state = "cancelled"
        work.cancel()

    try:
        async with anyio.create_task_group() as tasks:
            tasks.start_soon(watch_for_cancel, tasks.cancel_scope)
            await _go_through(stages, opened, caller)
            if caller.capped:
                reason = f"It reached its cost cap of ${run.spec.options.max_cost:g}."
            else:
                state = "done"
            tasks.cancel_scope.cancel()
    except Exception as error:
        problem = explain(error)
        reason = str(problem)
        raise problem from error
    finally:
        with anyio.CancelScope(shield=True):
            await run_quick(merge_answers, run.id, opened.diffs, state, reason)


async def _go_through(stages: Sequence[Stage], opened: OpenRun, caller: SeatCaller) -> None:
    run, diffs = opened.run, opened.diffs
    for step in _steps(stages):
        while True:
            for stage in step:
                if await stage.prepare(run, diffs, opened.settings):
                    run = await run_quick(merge_answers, run.id, diffs)
            if caller.capped:
                return
            due = {stage: await run_quick(stage.unasked, run, diffs) for stage in step}
            if not any(due.values()):
                break
            await caller.ask_all(run, due)
            run = await run_quick(merge_answers, run.id, diffs)


def _steps(stages: Sequence[Stage]) -> list[list[Stage]]:
    steps: list[list[Stage]] = []
    for stage in stages:
        if not stage.runs_alongside:
            steps.append([])
        steps[-1].append(stage)
    return steps


async def cancel(run_id: str) -> str:
    """Stop a run, whichever process holds it, and keep its answers. Say what became of it."""
    folder = RunFolder(run_id)
    if (await run_quick(load_settled, run_id)).state == "running":
        with suppress(FileNotFoundError):
            folder.cancel_request.touch(mode=0o600)
        with anyio.move_on_after(CANCEL_PATIENCE_SECONDS):
            await wait_until_stopped(run_id)
    kept = f"Its answers are kept, and `quorum resume {run_id}` asks for the rest."
    return {
        "running": f"The run {run_id} was asked to stop, and has not yet done so.",
        "done": f"The run {run_id} had already finished.",
        "interrupted": f"The run {run_id} had already stopped. {kept}",
        "cancelled": f"The run {run_id} is cancelled. {kept}",
    }[(await run_quick(load_settled, run_id)).state]


async def wait_until_stopped(run_id: str) -> None:
    while RunFolder(run_id).is_leased():  # noqa: ASYNC110 - another process holds it
        await anyio.sleep(POLL_SECONDS)
