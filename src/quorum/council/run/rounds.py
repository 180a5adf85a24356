"""Carries out a run's rounds until it is done or stopped, and stops runs from any process."""

from collections.abc import Callable
from contextlib import suppress

import anyio

from quorum.core.errors import QuorumError, explain
from quorum.core.system.threads import run_quick
from quorum.council import repository
from quorum.council.proofs.stage import prove_rows
from quorum.council.records import State
from quorum.council.run.calls import SeatCaller, Update
from quorum.council.run.merge import load_settled, merge_answers
from quorum.council.run.questions import due_questions
from quorum.council.run.start import OpenRun
from quorum.store.run_folder import RunFolder

POLL_SECONDS = 0.2
CANCEL_PATIENCE_SECONDS = 20


async def run_rounds(opened: OpenRun, watch: Callable[[Update], None]) -> None:
    """Ask the seats. However this ends, even by cancellation, the run is merged and resumable."""
    run = opened.run
    caller = SeatCaller(run, opened.unusable, opened.settings, watch)
    state: State = "interrupted"
    reason = None

    async def watch_for_cancel(rounds: anyio.CancelScope) -> None:
        nonlocal state
        request = RunFolder(run.id).cancel_request
        while not request.exists():  # noqa: ASYNC110 - another process creates it
            await anyio.sleep(POLL_SECONDS)
        state = "cancelled"
        rounds.cancel()

    try:
        async with anyio.create_task_group() as tasks:
            tasks.start_soon(watch_for_cancel, tasks.cancel_scope)
            await _ask_rounds(opened, caller)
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


async def _ask_rounds(opened: OpenRun, caller: SeatCaller) -> None:
    run, diffs, options = opened.run, opened.diffs, opened.run.spec.options
    if run.spec.workflow.divergent and options.research and run.research is None:
        run.research = await _research(options.subject or "")
        await run_quick(repository.update_run, run.id, research=run.research)
    # Earlier blockers are checked again in round 2, whatever `rounds` says.
    last_round = max(options.last_round, 2 if run.matrix.previous_run else 1)
    for round in range(1, last_round + 1):
        if questions := await run_quick(due_questions, run, diffs, round):
            await caller.ask_round(questions)
            if caller.capped:
                return
            if round < last_round or options.prove:
                caller.run = run = await run_quick(merge_answers, run.id, diffs)
        if round == 1 and options.prove:
            run = await prove_rows(run, diffs, caller, opened.settings)
            if caller.capped:
                return


async def _research(topic: str) -> str:
    """Return the research for the prompts, or nothing: the ideas do not depend on it."""
    from quorum.research.digest import to_markdown
    from quorum.research.search import research

    with suppress(QuorumError):
        digest = await research(topic)
        if not digest.failed:
            return to_markdown(digest)
    return ""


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
