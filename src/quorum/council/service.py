"""The only way into the council, for the shell, the MCP server, the pipeline, plans and the demo.

    with service.start(options, settings, guide) as opened:
        await service.run(opened)
    result = service.view(opened.run.id)

The functions that are not `async` block, so a server calls them in a thread.
"""

from collections.abc import Callable, Sequence

import anyio

from quorum.core.errors import UsageError
from quorum.core.replies.answers import Answer
from quorum.council.fixes.applying import apply_patches, gather
from quorum.council.fixes.making import FixCalls, make_patches, rows_to_fix
from quorum.council.fixes.stored import add_patches
from quorum.council.history import cleanup, decisions
from quorum.council.history.cleanup import sweep
from quorum.council.history.decisions import undo
from quorum.council.history.lookup import find_run
from quorum.council.records import Run, RunSpec
from quorum.council.repository import recent_runs, running
from quorum.council.rows.matrix import Decision
from quorum.council.run.background import detach
from quorum.council.run.calls import Update
from quorum.council.run.engine import cancel, wait_until_stopped
from quorum.council.run.engine import carry_out as run
from quorum.council.run.merge import load_settled, settle, settle_all
from quorum.council.run.start import DryRun, OpenRun, inherits_blocker, preview, resume, start
from quorum.council.saved import check_saved, choose_options, host_cost_cap, notes_for_host
from quorum.council.view import gate
from quorum.council.view.one_row import find_row
from quorum.council.view.result import Result, UnreadableReply
from quorum.council.view.reveal import open_gate
from quorum.council.view.scoreboard import original_usage, scoreboard
from quorum.git.client import Git
from quorum.git.former_commits import commits_between
from quorum.store.run_folder import RunFolder

__all__ = [
    "DryRun",
    "FixCalls",
    "OpenRun",
    "Update",
    "apply_patches",
    "cancel",
    "check_saved",
    "choose_options",
    "commit_answer",
    "detach",
    "find_row",
    "find_run",
    "gather",
    "host_cost_cap",
    "inherits_blocker",
    "make_patches",
    "notes_for_host",
    "preview",
    "prune",
    "recent_runs",
    "resolve",
    "resume",
    "reveal",
    "rows_to_fix",
    "run",
    "scoreboard",
    "spec_of",
    "start",
    "sweep",
    "undo",
    "unreadable_replies",
    "view",
    "wait_for_reviews_of",
    "wait_until_stopped",
    "with_original_usage",
]


def wait_for_reviews_of(git: Git, span: str, tell: Callable[[str], None]) -> None:
    """Let the running reviews of `BASE..HEAD` end, so that the next has their rows and answers."""
    base, _, head = span.partition("..")
    for run_id in running({base, head, *commits_between(git, git.commit(base), head)}):
        if RunFolder(run_id).is_leased():
            tell(f"Waiting for the run {run_id}, which is reviewing this work.")
            anyio.run(wait_until_stopped, run_id)


def with_original_usage(run_id: str) -> Run:
    """Return a run of an eval, with the time and cost that each reused answer first took."""
    return original_usage(load_settled(run_id))


def spec_of(run_id: str) -> RunSpec:
    """Return what a run was asked. It holds nothing that a seat has said."""
    return load_settled(run_id).spec


def view(run_id: str) -> Result:
    """Return what a reader may see now. Every report on every surface is made from this."""
    stored = load_settled(run_id)
    return add_patches(gate.view(stored), stored)


def unreadable_replies(run_id: str) -> list[UnreadableReply]:
    return gate.unreadable_replies(load_settled(run_id))


def commit_answer(run_id: str, answer: Answer | None) -> bool:
    """Store the host's answer if it is the first. Return False if it comes too late."""
    stands = gate.commit_answer(run_id, answer)
    settle(run_id)
    return stands


def reveal(run_id: str) -> None:
    settle(run_id)
    open_gate(run_id)


def resolve(run_id: str, wanted: Sequence[Decision], *, by: str) -> None:
    if settle(run_id).spec.options.for_eval:
        raise UsageError(
            f"The run {run_id} is part of an eval, so its rows take no decision",
            remedy="Review that commit with `quorum q-review COMMIT`",
        )
    decisions.resolve(run_id, wanted, by=by)


def prune(*, keep: int, older_than_days: float | None) -> cleanup.Pruned:
    # A dead run's answers are checked against its snapshot, which pruning may remove.
    settle_all()
    return cleanup.prune(keep=keep, older_than_days=older_than_days)
