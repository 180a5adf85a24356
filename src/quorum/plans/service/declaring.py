"""Declares a plan. Models are asked before a transaction begins, never inside it."""

import secrets
import time
from dataclasses import dataclass

from quorum.core.errors import UsageError
from quorum.core.system.threads import run_quick
from quorum.plans import validation
from quorum.plans.board import Board
from quorum.plans.records import Actor, Branch, Plan
from quorum.plans.results import PlanReport
from quorum.plans.rules.normalize import fold, keywords, shared, spaced
from quorum.plans.service import extraction, memory, status
from quorum.plans.service.judging import JudgeSession
from quorum.plans.service.reporting import report
from quorum.plans.stance import PlanStance
from quorum.plans.storage.repository import BoardStore

_CONCEPTS_FROM_WORDS = 12
_NO_POSITIONS = (
    "Only concepts were compared, taken from the plan's words, so no clash could be found. "
    "Declare again with a `stance` for a full check."
)
_STANCE_KEPT = "The plan keeps its earlier stance. To change that, declare again with a `stance`."
_NO_CONCEPTS = "The stance names no concept, so concepts were taken from the plan's words."


@dataclass(frozen=True)
class Origin:
    """Holds what the agent's own machine knows about a declaration."""

    worktree: str = ""
    branch: Branch | None = None
    session: str | None = None


@dataclass(frozen=True)
class Intent:
    plan: str
    stance: PlanStance | None = None
    """Without one, the board's model extracts it."""
    task_ref: str | None = None
    claim_id: str | None = None


async def declare(board: Board, actor: Actor, intent: Intent, origin: Origin) -> PlanReport:
    plan = await run_quick(_draft, actor, intent, origin)
    notes = []
    if board.judge or not intent.stance:
        # This also refuses a wrong `claim_id` before a call is paid for.
        earlier = await run_quick(_look, board, plan, intent.claim_id)
        plan.id = earlier.id if earlier else plan.id
        same_text = earlier and earlier.text == plan.text
        if (
            earlier
            and same_text
            and not intent.stance
            and earlier.stance_from in ("caller", "seat")
        ):
            plan.stance, plan.stance_from = earlier.stance, earlier.stance_from
        elif not intent.stance:
            notes = await extraction.extract(board, plan)
    judge = JudgeSession(board)
    if board.judge:
        plan.judging = await judge.compare(plan)
    told = await run_quick(_put_on_board, board, plan, intent.claim_id, notes)
    if told.verdict == "wait" and not told.clashes:
        await judge.catch_up(plan)
        told = await run_quick(status.look, board, actor, plan.id)
    told.notes += notes
    return told


def _draft(actor: Actor, intent: Intent, origin: Origin) -> Plan:
    """Check the intent, and return it as a plan that is not on the board yet."""
    return Plan(
        id=secrets.token_hex(8),
        agent=validation.phrase("agent_name", actor.agent or ""),
        owner=actor.owner,
        plan=validation.prose("plan_text", intent.plan, validation.LONGEST_PLAN),
        stance=validation.stance(intent.stance or PlanStance(concepts=[])),
        stance_from="caller" if intent.stance else "words",
        task_ref=validation.phrase("task_ref", intent.task_ref) if intent.task_ref else None,
        worktree=validation.label("worktree", origin.worktree),
        branch=origin.branch and origin.branch.checked(),
        session=origin.session and validation.label("session", origin.session),
        turn=0,
        declared_at=time.time(),
        active_at=time.time(),
    )


def _look(board: Board, plan: Plan, claim_id: str | None) -> Plan | None:
    with board.read_plans() as store:
        return _replaced(store, plan, claim_id)


def _put_on_board(board: Board, plan: Plan, claim_id: str | None, notes: list[str]) -> PlanReport:
    """Decide the plan's verdict in one transaction. What its agent should know joins `notes`."""
    vector = memory.prepare_vector(board, plan.text)
    with board.write_plans() as store:
        names_concepts = bool(plan.stance.concepts)
        if not names_concepts:
            plan.stance = plan.stance.model_copy(update={"concepts": _concepts_in(store, plan)})
        earlier = _replaced(store, plan, claim_id)
        # A plan that was retired while the model was asked keeps its id and its record.
        plan.id = earlier.id if earlier else secrets.token_hex(8) if store.has(plan.id) else plan.id
        if plan.stance_from != "words":
            notes += [] if names_concepts else [_NO_CONCEPTS]
        elif earlier and earlier.stance.positions:
            # Otherwise a seat's failure would end every clash that the plan is in.
            plan.stance, plan.stance_from = earlier.stance, "earlier"
            notes.append(_STANCE_KEPT)
        elif not plan.judging or plan.judging.problem:
            notes.append(_NO_POSITIONS)
        facts = plan.model_dump(include={"plan", "stance", "stance_from", "task_ref"})
        plan.turn = store.log("declared", plan, claim_id=plan.id, **facts)
        plan.declared_at = time.time()
        if earlier:
            _inherit(plan, earlier)
        store.plans[plan.id] = plan
        store.recompare(plan)
        notes += _same_name_notes(store, plan)
        notes += board.task_notes(store, plan) if board.task_notes else []
        return report(board, store, plan, vector)


def _replaced(store: BoardStore, plan: Plan, claim_id: str | None) -> Plan | None:
    """Return the earlier plan that this one replaces, if there is one."""
    if claim_id:
        named = store.plan(claim_id)
        if not named.belongs_to(plan):
            cause = f"The plan {named.id} is {named.author}'s"
            raise UsageError(cause, remedy="Leave `claim_id` out to declare your own")
        return None if named.state == "retired" else named
    # A repeated call or a second try replaces the first plan, which would otherwise block others.
    for own in store.plans.values():
        if own.belongs_to(plan) and (own.worktree, own.task_ref) == (plan.worktree, plan.task_ref):
            is_held = own.decision != "proceed"
            if own.text == plan.text or (
                is_held and shared(own.stance.concepts, plan.stance.concepts)
            ):
                return own
    return None


def _inherit(plan: Plan, earlier: Plan) -> None:
    plan.decision, plan.pull = earlier.decision, earlier.pull
    plan.task_ref = plan.task_ref or earlier.task_ref
    # A changed plan goes to the back, so that it displaces no plan that was already proceeding.
    if plan.stance == earlier.stance and (plan.text == earlier.text or not plan.judging):
        plan.turn = earlier.turn
    now, was = plan.branch, earlier.branch
    if was and not (now and now.name != was.name and (now.named or not was.work)):
        plan.branch = was
    elif was:
        # The merge of the old branch's pull request would retire work that is elsewhere now.
        plan.pull = None


def _concepts_in(store: BoardStore, plan: Plan) -> list[str]:
    """Return the board's concepts that the plan mentions, and the plan's first keywords."""
    others = [*store.merged, *store.plans.values()]
    known = [name for other in others for name in other.stance.concepts]
    known += [name for ruling in store.rulebook.rulings for name in ruling.concepts]
    words = spaced(plan.text[: validation.LONGEST_NOTE]).split()
    runs = (" ".join(words[at : at + n]) for n in (1, 2, 3) for at in range(len(words)))
    own = [word for word in keywords(plan.text) if len(word) <= validation.LONGEST_PHRASE]
    found = [*shared(known, runs), *own[:_CONCEPTS_FROM_WORDS]]
    return list({fold(name): name for name in found}.values())[: validation.MOST_CONCEPTS]


def _same_name_notes(store: BoardStore, plan: Plan) -> list[str]:
    others = (other for other in store.plans.values() if other.worktree != plan.worktree)
    if any(other.belongs_to(plan) for other in others):
        return [
            "A plan in another worktree has this `agent_name`, and one agent's plans never clash. "
            "If it is not yours, withdraw this plan and declare it under another name."
        ]
    return []
