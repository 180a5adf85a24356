"""Each kind of seat that can be a worker has one module here, with a `take_turn` function."""

from quorum.pipeline.workers import claude, codex, command

WORKERS = {"claude": claude.take_turn, "codex": codex.take_turn, "command": command.take_turn}
