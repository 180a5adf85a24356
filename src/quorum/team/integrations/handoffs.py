"""Tells an agent what has become of its handoff on GitHub."""

import time

import anyio

from quorum.core.system.threads import run_quick
from quorum.plans.agents.views import PlanJson
from quorum.plans.board import Board
from quorum.team.database.tables import connections, outbox
from quorum.team.integrations.github.access import link_of
from quorum.team.integrations.outbox import waiting

_WAIT_SECONDS = 10
_LOOK_SECONDS = 0.2


async def outcome(board: Board, claim_id: str) -> PlanJson:
    """Wait briefly for the outbox, and return the fields for the reply of `file_handoff`.

    There are none if the repository is not linked.
    """
    with anyio.move_on_after(_WAIT_SECONDS):
        # Any process may be the one that sends it, and a failure is no event on the board.
        while True:
            if (fields := await run_quick(_look, board, claim_id)) is not None:
                return fields
            await anyio.sleep(_LOOK_SECONDS)
    return _queued("GitHub has not answered yet.")


def _look(board: Board, claim_id: str) -> PlanJson | None:
    with board.read() as store:
        plan, link = store.plan(claim_id), link_of(store.db, board.key)
        if not link:
            return {}
        ours = connections.c.organisation_id == outbox.c.organisation_id
        query = waiting(board.key, plan.id).join(connections, ours)
        query = query.add_columns(connections.c.paused_until, connections.c.last_error)
        entry = store.db.execute(query.where(connections.c.service == "github")).first()
    if entry and entry.paused_until > time.time():
        return _queued(entry.last_error)
    if entry:
        return _queued(entry.error or "") if entry.due_at > time.time() else None
    if plan.pull:
        return {"pr_url": plan.pull.url}
    note = (
        "The handoff is filed, but no pull request is opened, as the plan has no branch of its "
        "own. Declare it again with its `claim_id` and `branch`, and hand off again."
    )
    return {"pr_url": None, "notes": [] if plan.state == "retired" else [note]}


def _queued(reason: str) -> PlanJson:
    note = f"The handoff is filed, but is not on GitHub yet. {reason} The server keeps trying."
    return {"pr_url": None, "notes": [note]}
