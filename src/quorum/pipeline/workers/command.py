"""Any program as a worker: the task or the rework on stdin, and exit 0 as its handoff."""

from collections import deque

from quorum.pipeline.workers.bench import Bench
from quorum.sandbox.supervisor import Output
from quorum.seats import command, process
from quorum.seats.captures import Capture
from quorum.seats.cell import Cell, Invocation
from quorum.seats.model import Reply

_SUMMARY_LINES = 20


async def take_turn(bench: Bench) -> Reply:
    request, last = bench.request, deque[str](maxlen=_SUMMARY_LINES)

    def invoke(cell: Cell) -> Invocation:
        return bench.equip(command.invocation(request, {}, cell), cell, {})

    def on_line(line: bytes) -> None:
        last.append(line.decode(errors="replace"))
        bench.journal.write(last[-1])

    def conclude(output: Output) -> Reply:
        for line in output.stderr.splitlines():
            bench.journal.write(line)
        if output.exit_code:
            raise process.crash(request, output, "Check its key, and the seat's `env`")
        return Reply("\n".join(last).strip() or "The program exited with status 0.")

    return await process.run(Capture(request), invoke, on_line, conclude)
