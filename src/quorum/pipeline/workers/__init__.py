"""Each kind of seat that can be a worker has one module here, with a `take_turn` function."""

from collections.abc import Awaitable, Callable
from functools import partial

from quorum.pipeline.workers import claude, codex, command
from quorum.pipeline.workers.env import AttachedEnv, WorkerEnv
from quorum.seats.model import Reply


async def _attached(take_turn: Callable[[AttachedEnv], Awaitable[Reply]], env: WorkerEnv) -> Reply:
    async with env.attached() as attached:
        return await take_turn(attached)


WORKERS: dict[str, Callable[[WorkerEnv], Awaitable[Reply]]] = {
    "claude": partial(_attached, claude.take_turn),
    "codex": partial(_attached, codex.take_turn),
    "command": partial(_attached, command.take_turn),
}
