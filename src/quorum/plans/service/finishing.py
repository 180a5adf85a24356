"""Hands off, withdraws and retires plans. What git knows arrives here as facts."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from quorum.core.errors import UsageError
from quorum.core.text import one_line
from quorum.plans import validation
from quorum.plans.board import Board
from quorum.plans.records import (
    Actor,
    Branch,
    Clash,
    EntryType,
    MemoryEntry,
    Plan,
    PlanPullRequest,
    Ruling,
    Waiter,
)
from quorum.plans.results import Filed
from quorum.plans.rules.handoff import Handoff, as_markdown, as_memory
from quorum.plans.rules.normalize import shared
from quorum.plans.service.reporting import next_step
from quorum.plans.storage import entries
from quorum.plans.storage.repository import BoardStore
from quorum.store.tables.plans import plan_events

_LONGEST_SUMMARY = 2000
_MOST_NAMED = 5


@dataclass(frozen=True)
class BranchNews:
    claim_id: str
    was: Branch
    now: Branch | None
    """This is None once the branch's work has merged."""


def hand_off(
    board: Board, actor: Actor, claim_id: str, handoff: Handoff, branch: Branch | None = None
) -> Filed:
    """Put the plan in review, where it still counts as open. `branch` is where its work went."""
    sections = handoff.sections()
    with board.write_plans() as store:
        plan = _own_plan(store, actor, claim_id)
        if plan.state == "retired" or plan.decision != "proceed":
            cause = f"The plan {plan.id} cannot be handed off"
            raise UsageError(cause, remedy=next_step(board, store, plan), code="held")
        plan.state, plan.branch = "in_review", branch.checked() if branch else plan.branch
        store.touch(plan)
        entry = _entry(plan, "handoff", as_memory(plan, sections))
        repeated = entries.add(store, entry)
        ours = plan_events.c.kind == "handed_off", plan_events.c.record.contains(f'"{plan.id}"')
        for event in store.events(*ours, limit=1):
            earlier = event.facts["entry_id"]
            is_current = earlier != entry.id and not entries.successor(store, earlier)
            if is_current and entries.current(store, earlier).is_by(plan):
                entries.supersede(store, earlier, entry)
        logged = store.log("handed_off", plan, claim_id=plan.id, entry_id=entry.id)
        body = as_markdown(plan, sections, store.rulebook.concerning(plan))
        return store.attach(logged, Filed(plan, entry.id, body, repeated))


async def publication(board: Board, actor: Actor, claim_id: str) -> dict[str, Any]:
    """Return the fields that a handoff's reply gains if the board itself passes it on."""
    return await board.publication(board, claim_id) if board.publication else {}


def withdraw(board: Board, actor: Actor, claim_id: str, reason: str = "") -> list[str]:
    """Withdraw the plan, and return the ids of the clashes that this ends."""
    note = validation.prose("reason", reason, required=False)
    with board.write_plans() as store:
        plan = store.plan(claim_id) if actor.is_admin else _own_plan(store, actor, claim_id)
        if plan.state == "retired":
            return []
        ended = [clash.id for clash in store.clashes if clash.involves(plan.id)]
        if actor.in_person or actor.owner != plan.owner:
            store.retire(plan, "withdrawn", actor, note=note, by=actor.owner)
        else:
            store.retire(plan, "withdrawn", note=note)
        store.recompare()
    return ended


def retire(board: Board, actor: Actor, claim_id: str) -> None:
    """Retire a plan whose work has merged."""
    with board.write_plans() as store:
        plan = _own_plan(store, actor, claim_id)
        if plan.state != "retired":
            _merge(store, plan)
            store.recompare()


def report_branches(board: Board, actor: Actor, news: list[BranchNews]) -> None:
    """Record what has become of the branches of the actor's plans. Stale news is passed over."""
    with board.write_plans() as store:
        for each in news:
            plan = store.plans.get(each.claim_id)
            if not plan or (plan.owner, plan.branch) != (actor.owner, each.was):
                continue
            if each.now:
                plan.branch = each.now.checked()
                store.touch(plan)
            else:
                _merge(store, plan)
        store.recompare()


def retire_merged(board: Board, has_merged: Callable[[Plan], bool]) -> None:
    """Retire plans, whoever owns them, on the word of the repository's host."""
    with board.write_plans() as store:
        if merged := list(filter(has_merged, store.plans.values())):
            for plan in merged:
                _merge(store, plan)
            store.recompare()


def link_pull_request(board: Board, actor: Actor, claim_id: str, pull: PlanPullRequest) -> None:
    with board.write() as store:
        plan = _own_plan(store, actor, claim_id)
        plan.pull = pull
        store.save(plan)


def _own_plan(store: BoardStore, actor: Actor, claim_id: str) -> Plan:
    plan = store.plan(claim_id)
    if plan.owner != actor.owner:
        cause = f"The plan {plan.id} is {plan.author}'s"
        raise UsageError(cause, remedy="Only its owner can change it", code="not_yours")
    return plan


def _merge(store: BoardStore, plan: Plan) -> None:
    """Retire the plan. Its design is now the code, so it still holds those that waited on it."""
    plan.waiters = [
        Waiter(agent=p.agent, owner=p.owner, claim_id=p.id, digest=p.digest, stance=p.stance)
        for p in store.plans.values()
        if _waits_on(store, p, plan)
    ]
    for earlier in list(store.merged):
        left = [waiter for waiter in earlier.waiters if not _finishes(plan, waiter)]
        if left != earlier.waiters:
            earlier.waiters = left
            store.save(earlier)
    obstacles: list[Ruling | Clash] = [*store.rulebook.against(plan), *store.holding(plan)]
    plan.merged_despite = [each.id for each in obstacles]
    store.retire(plan, "merged", despite=plan.merged_despite)
    # What merged against a ruling or an open clash is a fact about the code, and no decision.
    flag = f" despite {', '.join(plan.merged_despite[:_MOST_NAMED])}" if obstacles else ""
    positions = [f"{axis}: {position}" for axis, position in plan.stance.positions.items()]
    summary = "\n".join([f"Merged{flag}: {one_line(plan.text, _LONGEST_SUMMARY)}", *positions])
    entries.add(store, _entry(plan, "discovery" if flag else "decision", summary), claim_id=plan.id)


def _waits_on(store: BoardStore, plan: Plan, rival: Plan) -> bool:
    if plan.belongs_to(rival) or rival.decision != "proceed":
        return False
    if clashes := store.holding(plan):
        return any(clash.involves(rival.id) for clash in clashes)
    # A plan that waits for the judge may yet turn out to clash.
    return plan.decision == "wait"


def _finishes(merged: Plan, waiter: Waiter) -> bool:
    """Tell whether this merge ends the work for which the agent had waited."""
    same_work = merged.id == waiter.claim_id or shared(
        merged.stance.concepts, waiter.stance.concepts
    )
    return waiter.belongs_to(merged) and bool(same_work) and merged.decision == "proceed"


def _entry(plan: Plan, kind: EntryType, content: str) -> MemoryEntry:
    return MemoryEntry(
        type=kind,
        agent=plan.agent,
        owner=plan.owner,
        content=content,
        concepts=plan.stance.concepts,
        written_at=time.time(),
    )
