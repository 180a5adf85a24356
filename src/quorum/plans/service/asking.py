"""Asks a board's model within a time limit, and logs what the call used."""

import anyio

from quorum.core.errors import SeatError
from quorum.core.system.threads import run_quick
from quorum.plans.board import Board
from quorum.plans.models.interfaces import ModelCall, PlanModel, Reply
from quorum.plans.records import Plan

# This is less than the shortest time that a host waits for a tool.
SECONDS = 45


async def ask(
    board: Board, model: PlanModel, plan: Plan, prompt: str, shape: type[Reply], event: str
) -> tuple[Reply, ModelCall]:
    call = ModelCall(prompt, SECONDS)

    def log() -> None:
        with board.write() as store:
            store.log(event, plan, seat=call.seat, **call.usage.model_dump())

    try:
        with anyio.move_on_after(SECONDS):
            return await model.ask(call, shape), call
        cause = f"{call.seat or model.name} took over {SECONDS} s"
        raise SeatError(cause, remedy="Try again, or use a quicker seat", code="timeout")
    finally:
        if call.seat:
            with anyio.CancelScope(shield=True):
                await run_quick(log)
