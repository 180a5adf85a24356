"""Each kind of seat that can be a worker has one module here, with a `take_turn` function."""

from collections.abc import Awaitable, Callable

from quorum.pipeline.workers import claude, codex, command
from quorum.pipeline.workers.env import WorkerEnv
from quorum.seats.model import Reply

WORKERS: dict[str, Callable[[WorkerEnv], Awaitable[Reply]]] = {
    "claude": claude.take_turn,
    "codex": codex.take_turn,
    "command": command.take_turn,
}
