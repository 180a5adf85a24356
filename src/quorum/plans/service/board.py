"""Declares, checks, hands off, withdraws and retires plans. Every function here blocks.

Every worktree of a repository shares one board. git and models are asked before a transaction
begins, never inside it.
"""

import secrets
import time
from dataclasses import dataclass

from quorum.core.errors import UsageError
from quorum.core.project import Project
from quorum.plans import validation
from quorum.plans.comparison import shared
from quorum.plans.handoff import Handoff, as_markdown, as_memory
from quorum.plans.local.merge_detection import History
from quorum.plans.normalize import fold, keywords, spaced
from quorum.plans.records import Branch, MemoryEntry, Plan
from quorum.plans.service import memory
from quorum.plans.stance import PlanStance
from quorum.plans.storage import vectors
from quorum.plans.storage.repository import BoardStore, opened
from quorum.plans.views import PlanStatus, next_step, plan_status

_CONCEPTS_FROM_WORDS = 12
_NO_POSITIONS = (
    "Only concepts were compared, taken from the plan's words, so no clash could be found. "
    "Declare again with a `stance` for a full check."
)
_STANCE_KEPT = "The plan keeps its earlier stance. To change that, declare again with a `stance`."
_NO_CONCEPTS = "The stance names no concept, so concepts were taken from the plan's words."


@dataclass(frozen=True)
class Intent:
    agent: str
    plan: str
    stance: PlanStance | None = None
    """`extraction.with_stance` fills it in. Without one, only concepts are compared."""
    task_ref: str | None = None
    branch: str | None = None
    """The default is the branch that is checked out."""
    claim_id: str | None = None
    session: str | None = None
    extracted: bool = False
    notes: tuple[str, ...] = ()


@dataclass(frozen=True)
class Filed:
    plan: Plan
    entry_id: str
    pr_body: str
    repeated: bool


def declare(project: Project, intent: Intent) -> PlanStatus:
    plan, history = draft(project, intent), History(project)
    if name := (intent.branch and validation.phrase("branch", intent.branch)) or history.current:
        plan.branch = history.track(name)
        plan.branch.named = bool(intent.branch)
    notice_merges(project, history)
    vector, notes = vectors.prepare(project.key, plan.text), list(intent.notes)
    with opened(project.key) as store:
        if not plan.stance.concepts:
            plan.stance = plan.stance.model_copy(update={"concepts": _concepts_in(store, plan)})
        earlier = replaced(store, plan, intent.claim_id)
        plan.id = earlier.id if earlier else plan.id
        if not intent.stance and earlier and earlier.stance.positions:
            # Otherwise a seat's failure would end every clash that the plan is in.
            plan.stance, plan.stance_from = earlier.stance, "earlier"
            notes.append(_STANCE_KEPT)
        elif not intent.stance:
            notes.append(_NO_POSITIONS)
        elif not any(map(fold, intent.stance.concepts)):
            notes.append(_NO_CONCEPTS)
        facts = plan.model_dump(include={"plan", "stance", "stance_from", "task_ref"})
        plan.turn = store.log("declared", plan.agent, claim_id=plan.id, **facts)
        if earlier:
            _inherit(plan, earlier)
        store.plans[plan.id] = plan
        store.recompare(plan)
        reply = plan_status(store, plan, vector)
        reply.notes += notes + _same_name_notes(store, plan)
    return reply


def check(project: Project, claim_id: str) -> PlanStatus:
    """Return the plan's current status. Asking keeps the plan from going idle."""
    notice_merges(project)
    with opened(project.key) as store:
        plan = store.plan(claim_id)
        store.touch(plan)
        return plan_status(store, plan)


def hand_off(project: Project, claim_id: str, handoff: Handoff) -> Filed:
    """Put the plan in review, where it still counts as open."""
    sections, history = handoff.sections(), History(project)
    # Many agents declare first and create their branch afterwards.
    here = history.track(history.current, finished=True) if history.current else None
    with opened(project.key) as store:
        plan = store.plan(claim_id)
        if plan.state == "retired" or plan.decision != "proceed":
            cause = f"The plan {plan.id} cannot be handed off"
            raise UsageError(cause, remedy=next_step(store, plan), code="held")
        if here and _work_moved_to(here, plan, project, history):
            plan.branch = here
        plan.state = "in_review"
        store.touch(plan)
        entry = MemoryEntry(
            type="handoff",
            agent=plan.agent,
            content=as_memory(plan, sections),
            concepts=plan.stance.concepts,
            written_at=time.time(),
        )
        repeated = memory.store(store.db, project.key, entry)
        store.log("handed_off", plan.agent, claim_id=plan.id, entry_id=entry.id)
        body = as_markdown(plan, sections, store.rulebook.about(plan.stance.concepts))
    notice_merges(project, history)
    return Filed(plan, entry.id, body, repeated)


def withdraw(project: Project, claim_id: str, reason: str = "") -> list[str]:
    """Withdraw the plan, and return the ids of the clashes that this ends."""
    return _end(project, claim_id, "withdrawn", validation.prose("reason", reason, required=False))


def retire(project: Project, claim_id: str) -> list[str]:
    """Retire a plan whose work has merged, and return the ids of the clashes that this ends."""
    return _end(project, claim_id, "merged")


def notice_merges(project: Project, history: History | None = None) -> None:
    """Retire the plans whose work is in the default branch, here or as last fetched."""
    history = history or History(project)
    with opened(project.key) as store:
        tracked = {plan.id: plan.branch for plan in store.plans.values() if plan.branch}
    news = {key: now for key, was in tracked.items() if (now := history.follow(was)) != was}
    if not news:
        return
    with opened(project.key) as store:
        for plan in [store.plans[key] for key in news if key in store.plans]:
            if plan.branch == tracked[plan.id]:
                _update_branch(store, plan, news[plan.id])
        store.recompare()


def draft(project: Project, intent: Intent) -> Plan:
    """Check the intent, and return it as a plan that is not on the board yet."""
    return Plan(
        id=secrets.token_hex(4),
        agent=validation.phrase("agent_name", intent.agent),
        plan=validation.prose("plan_text", intent.plan, validation.LONGEST_PLAN),
        stance=validation.stance(intent.stance or PlanStance(concepts=[])),
        stance_from="seat" if intent.extracted else "caller" if intent.stance else "words",
        task_ref=validation.phrase("task_ref", intent.task_ref) if intent.task_ref else None,
        worktree=project.root,
        session=intent.session,
        turn=0,
        declared_at=time.time(),
        active_at=time.time(),
    )


def replaced(store: BoardStore, plan: Plan, claim_id: str | None) -> Plan | None:
    """Return the earlier plan that this one replaces, if there is one."""
    if claim_id:
        named = store.plan(claim_id)
        if not named.belongs_to(plan.agent):
            cause = f"The plan {named.id} is {named.agent}'s"
            raise UsageError(cause, remedy="Leave `claim_id` out to declare your own")
        return None if named.state == "retired" else named
    # A repeated call or a second try replaces the first plan, which would otherwise block others.
    for own in store.plans.values():
        same_work = (own.worktree, own.task_ref) == (plan.worktree, plan.task_ref)
        retried = own.decision != "proceed" and shared(own.stance.concepts, plan.stance.concepts)
        if own.belongs_to(plan.agent) and same_work and (retried or own.text == plan.text):
            return own
    return None


def _inherit(plan: Plan, earlier: Plan) -> None:
    plan.decision, plan.pull = earlier.decision, earlier.pull
    plan.task_ref = plan.task_ref or earlier.task_ref
    if plan.stance == earlier.stance:
        plan.turn = earlier.turn
    now, was = plan.branch, earlier.branch
    if was and not (now and now.name != was.name and (now.named or not was.work)):
        plan.branch = was


def _work_moved_to(here: Branch, plan: Plan, project: Project, history: History) -> bool:
    if plan.branch is None or plan.branch.name == history.default:
        return True
    ours = plan.worktree == project.root and not plan.branch.named
    return bool(ours and here.work and history.is_unmoved(plan.branch))


def _concepts_in(store: BoardStore, plan: Plan) -> list[str]:
    """Return the board's concepts that the plan mentions, and the plan's first keywords."""
    known = [name for other in store.plans.values() for name in other.stance.concepts]
    known += [name for ruling in store.rulebook.rulings for name in ruling.concepts]
    words = spaced(plan.text[: validation.LONGEST_NOTE]).split()
    runs = (" ".join(words[at : at + n]) for n in (1, 2, 3) for at in range(len(words)))
    own = [word for word in keywords(plan.text) if len(word) <= validation.LONGEST_PHRASE]
    found = [*shared(known, runs), *own[:_CONCEPTS_FROM_WORDS]]
    return list({fold(name): name for name in found}.values())[: validation.MOST_CONCEPTS]


def _same_name_notes(store: BoardStore, plan: Plan) -> list[str]:
    others = (other for other in store.plans.values() if other.worktree != plan.worktree)
    if any(other.belongs_to(plan.agent) for other in others):
        return [
            "A plan in another worktree has this `agent_name`, and one agent's plans never clash. "
            "If it is not yours, withdraw this plan and declare it under another name."
        ]
    return []


def _update_branch(store: BoardStore, plan: Plan, branch: Branch | None) -> None:
    if branch is None:
        store.retire(plan, "merged")
    else:
        plan.branch = branch
        store.touch(plan)


def _end(project: Project, claim_id: str, why: str, note: str = "") -> list[str]:
    with opened(project.key) as store:
        plan = store.plan(claim_id)
        ended = [clash.id for clash in store.clashes if clash.involves(plan.id)]
        if plan.state != "retired":
            store.retire(plan, why, note)
            store.recompare()
    return ended
