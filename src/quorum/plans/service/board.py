"""What can be done with a plan: declare, check, hand off, withdraw, retire. All of it blocks.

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
    """By default, the one that is checked out."""
    claim_id: str | None = None
    session: str | None = None
    extracted: bool = False
    notes: tuple[str, ...] = ()


@dataclass(frozen=True)
class Filed:
    claim: Plan
    entry_id: str
    pr_body: str
    repeated: bool


def declare(project: Project, intent: Intent) -> PlanStatus:
    claim, history = draft(project, intent), History(project)
    if name := (intent.branch and validation.phrase("branch", intent.branch)) or history.current:
        claim.branch = history.track(name)
        claim.branch.named = bool(intent.branch)
    notice_merges(project, history)
    vector, notes = vectors.prepare(project.key, claim.plan), list(intent.notes)
    with opened(project.key) as store:
        if not claim.stance.concepts:
            claim.stance = claim.stance.model_copy(update={"concepts": _concepts_in(store, claim)})
        earlier = replaced(store, claim, intent.claim_id)
        claim.id = earlier.id if earlier else claim.id
        if not intent.stance and earlier and earlier.stance.positions:
            # Otherwise a seat's failure would end every clash that the plan is in.
            claim.stance, claim.stance_from = earlier.stance, "earlier"
            notes.append(_STANCE_KEPT)
        elif not intent.stance:
            notes.append(_NO_POSITIONS)
        elif not any(map(fold, intent.stance.concepts)):
            notes.append(_NO_CONCEPTS)
        facts = claim.model_dump(include={"plan", "stance", "stance_from", "task_ref"})
        claim.turn = store.log("declared", claim.agent, claim_id=claim.id, **facts)
        if earlier:
            _inherit(claim, earlier)
        store.claims[claim.id] = claim
        store.settle(claim)
        told = plan_status(store, claim, vector)
        told.notes += notes + _namesakes(store, claim)
    return told


def check(project: Project, claim_id: str) -> PlanStatus:
    """How a plan stands now. Asking keeps it from going idle."""
    notice_merges(project)
    with opened(project.key) as store:
        claim = store.claim(claim_id)
        store.touch(claim)
        return plan_status(store, claim)


def hand_off(project: Project, claim_id: str, handoff: Handoff) -> Filed:
    """Put the plan in review, where it still counts as open."""
    sections, history = handoff.sections(), History(project)
    # Many declare first, and branch off afterwards.
    here = history.track(history.current, finished=True) if history.current else None
    with opened(project.key) as store:
        claim = store.claim(claim_id)
        if claim.state == "retired" or claim.decision != "proceed":
            cause = f"The plan {claim.id} cannot be handed off"
            raise UsageError(cause, remedy=next_step(store, claim), code="held")
        if here and _went_to(here, claim, project, history):
            claim.branch = here
        claim.state = "in_review"
        store.touch(claim)
        entry = MemoryEntry(
            type="handoff",
            agent=claim.agent,
            content=as_memory(claim, sections),
            concepts=claim.stance.concepts,
            written_at=time.time(),
        )
        repeated = memory.store(store.db, project.key, entry)
        store.log("handed_off", claim.agent, claim_id=claim.id, entry_id=entry.id)
        body = as_markdown(claim, sections, store.rulebook.about(claim.stance.concepts))
    notice_merges(project, history)
    return Filed(claim, entry.id, body, repeated)


def withdraw(project: Project, claim_id: str, reason: str = "") -> list[str]:
    """The ids of the clashes that this ends."""
    return _end(project, claim_id, "withdrawn", validation.prose("reason", reason, required=False))


def retire(project: Project, claim_id: str) -> list[str]:
    """The plan's work has merged. The ids of the clashes that this ends."""
    return _end(project, claim_id, "merged")


def notice_merges(project: Project, history: History | None = None) -> None:
    """Retire the plans whose work is in the default branch, here or as last fetched."""
    history = history or History(project)
    with opened(project.key) as store:
        tracked = {claim.id: claim.branch for claim in store.claims.values() if claim.branch}
    news = {key: now for key, was in tracked.items() if (now := history.follow(was)) != was}
    if not news:
        return
    with opened(project.key) as store:
        for claim in [store.claims[key] for key in news if key in store.claims]:
            if claim.branch == tracked[claim.id]:
                _update_branch(store, claim, news[claim.id])
        store.settle()


def draft(project: Project, intent: Intent) -> Plan:
    """The intent, checked, as a plan that is not on the board yet."""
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


def replaced(store: BoardStore, claim: Plan, claim_id: str | None) -> Plan | None:
    """The plan that this one takes the place of."""
    if claim_id:
        named = store.claim(claim_id)
        if not named.belongs_to(claim.agent):
            cause = f"The plan {named.id} is {named.agent}'s"
            raise UsageError(cause, remedy="Leave `claim_id` out to declare your own")
        return None if named.state == "retired" else named
    # A repeated call, or a second try at a plan that was held: left behind, it would block others.
    for own in store.claims.values():
        same_work = (own.worktree, own.task_ref) == (claim.worktree, claim.task_ref)
        retried = own.decision != "proceed" and shared(own.stance.concepts, claim.stance.concepts)
        if own.belongs_to(claim.agent) and same_work and (retried or own.plan == claim.plan):
            return own
    return None


def _inherit(claim: Plan, earlier: Plan) -> None:
    claim.decision, claim.pull = earlier.decision, earlier.pull
    claim.task_ref = claim.task_ref or earlier.task_ref
    if claim.stance == earlier.stance:
        claim.turn = earlier.turn
    now, was = claim.branch, earlier.branch
    if was and not (now and now.name != was.name and (now.named or not was.work)):
        claim.branch = was


def _went_to(here: Branch, claim: Plan, project: Project, history: History) -> bool:
    if claim.branch is None or claim.branch.name == history.default:
        return True
    ours = claim.worktree == project.root and not claim.branch.named
    return bool(ours and here.work and history.is_unmoved(claim.branch))


def _concepts_in(store: BoardStore, claim: Plan) -> list[str]:
    """The board's concepts that the plan mentions, and its own first words."""
    known = [name for other in store.claims.values() for name in other.stance.concepts]
    known += [name for ruling in store.rulebook.rulings for name in ruling.concepts]
    words = spaced(claim.plan[: validation.LONGEST_NOTE]).split()
    runs = (" ".join(words[at : at + n]) for n in (1, 2, 3) for at in range(len(words)))
    own = [word for word in keywords(claim.plan) if len(word) <= validation.LONGEST_PHRASE]
    found = [*shared(known, runs), *own[:_CONCEPTS_FROM_WORDS]]
    return list({fold(name): name for name in found}.values())[: validation.MOST_CONCEPTS]


def _namesakes(store: BoardStore, claim: Plan) -> list[str]:
    others = (other for other in store.claims.values() if other.worktree != claim.worktree)
    if any(other.belongs_to(claim.agent) for other in others):
        return [
            "A plan in another worktree has this `agent_name`, and one agent's plans never clash. "
            "If it is not yours, withdraw this plan and declare it under another name."
        ]
    return []


def _update_branch(store: BoardStore, claim: Plan, branch: Branch | None) -> None:
    if branch is None:
        store.retire(claim, "merged")
    else:
        claim.branch = branch
        store.touch(claim)


def _end(project: Project, claim_id: str, why: str, note: str = "") -> list[str]:
    with opened(project.key) as store:
        claim = store.claim(claim_id)
        ended = [clash.id for clash in store.clashes if clash.involves(claim.id)]
        if claim.state != "retired":
            store.retire(claim, why, note)
            store.settle()
    return ended
