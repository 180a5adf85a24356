"""Reads the board: who waits on whom, what became of a clash, and what has been logged."""

import time
from collections import Counter
from collections.abc import Sequence

from quorum.core.errors import UsageError
from quorum.core.system.threads import run_quick
from quorum.plans import validation
from quorum.plans.board import Board
from quorum.plans.records import Actor, BoardEvent, Clash, Plan
from quorum.plans.results import BoardOverview, Case, PlanReport
from quorum.plans.service.judging import JudgeSession, is_behind, is_time_to_retry, lacks_judge
from quorum.plans.service.reporting import overlaps, report
from quorum.plans.storage.repository import BoardStore
from quorum.store.tables.plans import plan_events

# A plan's activity is recorded no more often than this, so that reading seldom writes.
_TOUCH_SECONDS = 3600
_MOST_OVERLAPPING = 10


def look(board: Board, actor: Actor, claim_id: str) -> PlanReport:
    """Return the plan's status without asking any model. Asking keeps it from going idle."""
    return _look(board, actor, claim_id)[0]


async def check(board: Board, actor: Actor, claim_id: str) -> PlanReport:
    """Return the plan's status, once the judge has seen the rivals and rulings that are new."""
    told, behind = await run_quick(_look, board, actor, claim_id)
    if not behind:
        return told
    await JudgeSession(board).catch_up(told.plan)
    return await run_quick(look, board, actor, claim_id)


def overview(board: Board, actor: Actor, worktree: str | None = None) -> BoardOverview:
    """Return everything that is open. An agent gets only its own plans."""
    with board.read_plans() as store:
        plans = [p for p in store.plans.values() if not actor.agent or p.belongs_to(actor)]
        seen = BoardOverview(plans, store.clashes, [*store.rulebook.rulings], store.last_event())
        for plan in plans[-_MOST_OVERLAPPING:] if actor.agent else ():
            seen.overlaps.extend(overlaps(store, plan))
    if actor.agent:
        # A call from another worktree is a rival's, and must not keep an abandoned plan alive.
        _keep_alive(board, [plan for plan in plans if plan.worktree == worktree])
    return seen


def own_plans(board: Board, actor: Actor) -> list[Plan]:
    """Return the open plans of all the person's agents."""
    with board.read_plans() as store:
        return [plan for plan in store.plans.values() if plan.owner == actor.owner]


def plan(board: Board, actor: Actor, claim_id: str) -> Plan:
    with board.read_plans() as store:
        return store.plan(claim_id)


def case(board: Board, actor: Actor, clash_id: str) -> Case:
    with board.read_plans() as store:
        return case_of(store, store.clash(clash_id))


def case_of(store: BoardStore, clash: Clash) -> Case:
    first, second = (store.plan(side.claim_id) for side in (clash.first, clash.second))
    return Case(clash, first, second, store.rulebook.settling(clash))


def party(board: Board, actor: Actor, clash_id: str) -> str:
    """Return the id of the actor's plan in a clash."""
    with board.read() as store:
        clash = store.clash(clash_id)
    for side in (clash.first, clash.second):
        if side.belongs_to(actor):
            return side.claim_id
    raise UsageError(
        f"{clash.id} is between {clash.first.author} and {clash.second.author}, not {actor.agent}",
        remedy="Give the `agent_name` that you declared with",
    )


def report_usage(board: Board, actor: Actor, tokens: int, kind: str) -> str:
    purpose = validation.phrase("kind", kind)
    with board.write() as store:
        return f"E{store.log('usage', actor, tokens=tokens, purpose=purpose)}"


def tokens_by_agent(board: Board, actor: Actor) -> dict[str, int]:
    """Return the tokens that each agent has reported, most first."""
    tokens: Counter[str] = Counter()
    with board.read() as store:
        for event in store.events(plan_events.c.kind == "usage"):
            owner = f" ({event.owner})" if event.owner else ""
            tokens[f"{event.agent}{owner}"] += event.facts["tokens"]
    return dict(tokens.most_common())


def events(board: Board, actor: Actor, limit: int, after: int | None = None) -> list[BoardEvent]:
    """Return the next events after `after`, or else the latest ones, oldest first."""
    with board.read() as store:
        return store.events(limit=limit, after=after)


def _look(board: Board, actor: Actor, claim_id: str) -> tuple[PlanReport, bool]:
    with board.read_plans() as store:
        found = store.plan(claim_id)
        told, behind = report(board, store, found), is_behind(store, found)
    if found.owner != actor.owner:
        return told, False
    _keep_alive(board, [found])
    if board.judge and told.verdict and lacks_judge(found):
        # A plan that waits is looked at again and again, and so must not ask the judge each time.
        return told, behind or told.may_proceed or is_time_to_retry([found])
    return told, behind


def _keep_alive(board: Board, plans: Sequence[Plan]) -> None:
    cutoff = time.time() - _TOUCH_SECONDS
    if due := [p.id for p in plans if p.state != "retired" and p.active_at < cutoff]:
        with board.write() as store:
            for claim_id in store.plans.keys() & due:
                store.touch(store.plans[claim_id])
