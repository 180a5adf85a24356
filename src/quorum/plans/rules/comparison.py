"""Decides which plans clash and which may proceed. It does no input or output.

A judge's finding on two texts decides their pair. Where there is none, the word rule does: two
plans clash if they share a concept and differ on an axis.
"""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

from quorum.plans.records import Clash, ClashSide, Judgement, Plan, PlanDecision, Ruling, Waiter
from quorum.plans.rules.normalize import fold, shared
from quorum.plans.rules.rulebook import Rulebook
from quorum.plans.stance import AXES, Axis, PlanStance


@dataclass
class Comparison:
    decision: PlanDecision = "proceed"
    """A plan that waits with no clash is waiting for the judge."""
    clashes: list[Clash] = field(default_factory=list)
    compared: list[Plan] = field(default_factory=list)


def decide(
    plans: Collection[Plan], merged: Sequence[Plan], rulebook: Rulebook, declared: Plan | None
) -> dict[str, Comparison]:
    """Decide each plan in turn, proceeding ones first. A waiting plan blocks no other."""
    outcomes: dict[str, Comparison] = {}
    proceeding: list[Plan] = []
    by_concept: dict[str, list[Plan]] = defaultdict(list)
    has_judge = any(plan.judging for plan in plans)
    agents = {plan.id: plan.agent_key for plan in plans}
    keys = {
        plan.id: {(axis, rulebook.key(said)) for axis, said in plan.stance.positions.items()}
        for plan in plans
    }
    for plan in sorted(plans, key=lambda plan: (plan.decision != "proceed", plan.turn)):
        concepts = list(map(fold, plan.stance.concepts))
        near = {other.id: other for concept in concepts for other in by_concept[concept]}
        if has_judge:
            near |= {other.id: other for other in proceeding if judgement_on(plan, other)}
        rivals = [other for other in near.values() if agents[other.id] != agents[plan.id]]
        landed = merged_rivals(plan, merged, rulebook)
        against = rulebook.against(plan)
        outcome = outcomes[plan.id] = Comparison(compared=rivals + landed)
        # Most rivals hold the same positions, and without a judge those need no closer look.
        differing = [r for r in rivals if has_judge or not keys[r.id] <= keys[plan.id]]
        for rival in differing + landed:
            outcome.clashes += _clashes(rival, plan, rulebook, against)
        starting = plan is declared or plan.decision != "proceed"
        if against:
            outcome.decision = "revise"
        elif outcome.clashes or (starting and _awaits_judge(plan, proceeding + landed, rulebook)):
            outcome.decision = "wait"
        else:
            proceeding.append(plan)
            for concept in concepts:
                by_concept[concept].append(plan)
    return outcomes


def merged_rivals(plan: Plan, merged: Sequence[Plan], rulebook: Rulebook) -> list[Plan]:
    """Return the merged plans that this plan's agent was waiting on."""
    return [
        other
        for other in merged
        if any(waiter.belongs_to(plan) for waiter in other.waiters)
        and not rulebook.frees(plan, other)
    ]


def judgement_on(plan: Plan, other: Plan) -> Judgement | None:
    """Return the judgement on two plans as `plan` sees it, if the later one had a judge."""
    later, earlier = (plan, other) if plan.declared_at >= other.declared_at else (other, plan)
    for asker, asked in ((later, earlier), (earlier, later)) if later.judging else ():
        if asker.judging and (found := asker.judging.found.get(asked.digest)):
            return found if asker is plan or found.relation != "clash" else found.swapped()
    return None


def unseen_rulings(plan: Plan, rulebook: Rulebook) -> list[Ruling]:
    """Return the rulings that were made after the judge last looked at the plan."""
    if not plan.judging:
        return []
    return [r for r in rulebook.to_judge(plan) if r.number > plan.judging.last_ruling]


def opposed_axes(ours: PlanStance, theirs: PlanStance, rulebook: Rulebook) -> list[Axis]:
    """Apply the word rule, and return the axes on which the stances clash."""
    axes = [
        axis
        for axis in AXES
        if (one := getattr(ours, axis))
        and (other := getattr(theirs, axis))
        and rulebook.key(one) != rulebook.key(other)
    ]
    return axes if axes and shared(ours.concepts, theirs.concepts) else []


def _awaits_judge(plan: Plan, ahead: Sequence[Plan], rulebook: Rulebook) -> bool:
    """Tell whether a rival or a ruling has appeared since the judge looked at the plan."""
    if not plan.judging:
        return False
    return bool(unseen_rulings(plan, rulebook)) or any(
        (rival.decision != "proceed" or rival.compared_in > plan.judging.last_event)
        and not rival.belongs_to(plan)
        and not judgement_on(plan, rival)
        for rival in ahead
    )


def _clashes(rival: Plan, plan: Plan, rulebook: Rulebook, against: list[Ruling]) -> list[Clash]:
    stance = plan.stance
    for waiter in rival.waiters:
        if waiter.belongs_to(plan):
            stance = _carried_over(waiter, plan, stance)
    axes = opposed_axes(stance, rival.stance, rulebook)
    judgement = judgement_on(plan, rival)
    # A plan that must revise has no need of a judged clash as well.
    is_clash = judgement.relation == "clash" and not against if judgement else bool(axes)
    if not is_clash:
        return []
    concepts = shared(rival.stance.concepts, stance.concepts)
    if judgement:
        first, second = _side(rival, judgement.theirs), _side(plan, judgement.ours)
        first.stance = {axis: rival.stance.positions[axis] for axis in axes}
        second.stance = {axis: stance.positions[axis] for axis in axes}
        found = [
            Clash(
                axis="design",
                concepts=concepts,
                first=first,
                second=second,
                reason=judgement.reason,
                held=plan.id,
            )
        ]
    else:
        overruled = {ruling.axis for ruling in against}
        found = [
            Clash(
                axis=axis,
                concepts=concepts,
                first=_side(rival, rival.stance.positions[axis]),
                second=_side(plan, stance.positions[axis]),
                held=plan.id,
            )
            for axis in axes
            if not overruled & {axis, "design"}
        ]
    return [clash for clash in found if not rulebook.settling(clash)]


def _carried_over(waiter: Waiter, plan: Plan, stance: PlanStance) -> PlanStance:
    """Fill in what the agent left out on declaring again, so that silence ends no clash."""
    was, same_text = waiter.stance, waiter.digest == plan.digest
    same_work = waiter.claim_id == plan.id or shared(was.concepts, stance.concepts)
    positions = stance.positions
    if same_text or (same_work and plan.stance_from == "words"):
        positions = was.positions | positions
    kept = any(fold(positions.get(axis, "")) == fold(said) for axis, said in was.positions.items())
    concepts = stance.concepts + was.concepts if same_text or kept else stance.concepts
    return PlanStance.model_validate({"concepts": concepts, **positions})


def _side(plan: Plan, position: str | None) -> ClashSide:
    return ClashSide(
        claim_id=plan.id,
        agent=plan.agent,
        owner=plan.owner,
        position=position or "",
        digest=plan.digest,
    )
