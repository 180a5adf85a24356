"""Decides which plans clash and which may proceed. It does no input or output.

A judge's finding on two texts decides their pair. Where there is none, the word rule does: two
plans clash if they share a concept and differ on an axis.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import chain

from quorum.plans.records import Clash, ClashSide, Judgement, Plan, PlanDecision, Ruling, Waiter
from quorum.plans.rules.normalize import fold, shared
from quorum.plans.rules.rulebook import Rulebook
from quorum.plans.stance import AXES, Axis, PlanStance

_MOST_LOGGED = 20


_Positions = list[tuple[tuple[str, Axis], str]]
"""Each is a folded concept with an axis, and the key of the position that is held there."""


@dataclass(frozen=True)
class Comparison:
    decision: PlanDecision
    """A plan that waits with no clash is waiting for the judge."""
    clashes: list[Clash]
    compared: list[Plan]


class _Proceeding:
    """Indexes the plans that may proceed, so that a plan meets only those that can hold it."""

    def __init__(self, rulebook: Rulebook, *, has_judge: bool) -> None:
        self.plans: list[Plan] = []
        self._key, self._has_judge = cache(rulebook.key), has_judge
        # Each index holds places in `plans`.
        self._by_concept: dict[str, list[int]] = defaultdict(list)
        self._by_position: dict[tuple[str, Axis], dict[str, list[int]]] = defaultdict(dict)
        self._by_text: dict[str, list[int]] = defaultdict(list)
        self._by_opposed_text: dict[str, list[int]] = defaultdict(list)

    def positions(self, plan: Plan) -> _Positions:
        said, concepts = plan.stance.positions.items(), map(fold, plan.stance.concepts)
        return [((name, axis), self._key(words)) for name in concepts for axis, words in said]

    def add(self, plan: Plan, positions: _Positions) -> None:
        place = len(self.plans)
        self.plans.append(plan)
        for concept in plan.stance.concepts:
            self._by_concept[fold(concept)].append(place)
        for subject, key in positions:
            self._by_position[subject].setdefault(key, []).append(place)
        if self._has_judge:
            self._by_text[plan.digest].append(place)
            for text in _opposed_texts(plan):
                self._by_opposed_text[text].append(place)

    def opposed(self, plan: Plan, positions: _Positions) -> list[Plan]:
        """Return the rivals that the word rule or a judge finds opposed to the plan."""
        places: list[int] = []
        for subject, ours in positions:
            for key, holders in self._by_position[subject].items():
                if key != ours:
                    places += holders
        if self._has_judge:
            places += self._by_opposed_text[plan.digest]
            places += (at for text in _opposed_texts(plan) for at in self._by_text[text])
        return self._rivals(plan, places) if places else []

    def near(self, plan: Plan) -> list[Plan]:
        """Return the latest rivals on each of the plan's concepts."""
        lists = (self._by_concept[fold(concept)] for concept in plan.stance.concepts)
        return self._rivals(plan, [at for places in lists for at in places[-_MOST_LOGGED:]])

    def _rivals(self, plan: Plan, places: list[int]) -> list[Plan]:
        return [self.plans[at] for at in sorted(set(places)) if not self.plans[at].belongs_to(plan)]


def decide(
    plans: Collection[Plan], merged: Sequence[Plan], rulebook: Rulebook, declared: Plan | None
) -> dict[str, Comparison]:
    """Decide each plan in turn, proceeding ones first. A waiting plan blocks no other.

    A plan that was proceeding, and still may, is left out of the result.
    """
    outcomes: dict[str, Comparison] = {}
    has_judge = any(plan.judging for plan in plans)
    if declared and not has_judge:
        plans = _touched_by(declared, plans)
    ahead = _Proceeding(rulebook, has_judge=has_judge)
    for plan in sorted(plans, key=lambda plan: (plan.decision != "proceed", plan.turn)):
        positions = ahead.positions(plan)
        landed = merged_rivals(plan, merged, rulebook) if merged else []
        rivals, against = ahead.opposed(plan, positions) + landed, rulebook.against(plan)
        clashes = [clash for rival in rivals for clash in _clashes(rival, plan, rulebook, against)]
        starting = plan is declared or plan.decision != "proceed"
        decision: PlanDecision = "proceed"
        if against:
            decision = "revise"
        elif clashes or (starting and _awaits_judge(plan, chain(ahead.plans, landed), rulebook)):
            decision = "wait"
        if starting or decision != "proceed":
            compared = (rivals + ahead.near(plan))[:_MOST_LOGGED]
            outcomes[plan.id] = Comparison(decision, clashes, compared)
        if decision == "proceed":
            ahead.add(plan, positions)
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
    """Return the judgement on two plans as `plan` sees it, if a judge saw the later one."""
    later, earlier = (plan, other) if plan.declared_at >= other.declared_at else (other, plan)
    has_looked = later.judging or (earlier.judging and earlier.judging.tried_at > later.declared_at)
    for asker, asked in ((later, earlier), (earlier, later)) if has_looked else ():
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


def _touched_by(declared: Plan, plans: Collection[Plan]) -> list[Plan]:
    """Return the plans whose verdict a declaration can change, and those that can hold them."""
    moving = {plan.id: plan for plan in plans if plan is declared or plan.decision != "proceed"}
    concepts = {fold(concept) for plan in moving.values() for concept in plan.stance.concepts}
    return [
        plan
        for plan in plans
        if plan.id in moving or not concepts.isdisjoint(map(fold, plan.stance.concepts))
    ]


def _opposed_texts(plan: Plan) -> list[str]:
    found = plan.judging.found if plan.judging else {}
    return [text for text, judgement in found.items() if judgement.relation == "clash"]


def _awaits_judge(plan: Plan, ahead: Iterable[Plan], rulebook: Rulebook) -> bool:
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
