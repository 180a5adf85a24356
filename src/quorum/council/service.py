"""The only way into the council, for the shell, the MCP server, the pipeline, plans and the demo.

    with service.start(options, settings, guide) as opened:
        await service.run(opened)
    result = service.view(opened.run.id)

The functions that are not `async` block, so a server calls them in a thread.
"""

from collections.abc import Callable

from quorum.council.history.cleanup import prune, recent_runs, sweep
from quorum.council.history.decisions import resolve, undo
from quorum.council.history.lookup import find_run
from quorum.council.history.scoreboard import scoreboard
from quorum.council.records import RunSpec
from quorum.council.run.background import detach
from quorum.council.run.calls import Update
from quorum.council.run.merge import load_settled
from quorum.council.run.rounds import cancel, run_rounds, wait_until_stopped
from quorum.council.run.start import DryRun, OpenRun, preview, resume, start
from quorum.council.saved import check_saved, choose_options, host_cost_cap, notes_for_host
from quorum.council.view.gate import commit_answer, unreadable_replies, view
from quorum.council.view.one_row import find_row
from quorum.council.view.reveal import reveal

__all__ = [
    "DryRun",
    "OpenRun",
    "Update",
    "cancel",
    "check_saved",
    "choose_options",
    "commit_answer",
    "detach",
    "find_row",
    "find_run",
    "host_cost_cap",
    "notes_for_host",
    "preview",
    "prune",
    "recent_runs",
    "resolve",
    "resume",
    "reveal",
    "run",
    "scoreboard",
    "spec_of",
    "start",
    "sweep",
    "undo",
    "unreadable_replies",
    "view",
    "wait_until_stopped",
]


async def run(opened: OpenRun, watch: Callable[[Update], None] = lambda update: None) -> None:
    """Carry out a started or resumed run. `watch` is told how each seat is doing."""
    await run_rounds(opened, watch)


def spec_of(run_id: str) -> RunSpec:
    """Return what a run was asked. It holds nothing that a seat has said."""
    return load_settled(run_id).spec
