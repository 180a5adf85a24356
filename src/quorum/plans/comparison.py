"""Decides which plans clash and which may proceed. It does no input or output."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

from quorum.plans.normalize import fold
from quorum.plans.records import Clash, ClashSide, Dispute, Plan, PlanDecision, Ruling
from quorum.plans.stance import Axis, PlanStance


def shared(concepts: Iterable[str], others: Iterable[str]) -> list[str]:
    theirs = set(map(fold, others))
    return [concept for concept in concepts if fold(concept) in theirs]


class Rulebook:
    """The rulings in force."""

    def __init__(self, rulings: Sequence[Ruling]) -> None:
        self.rulings = rulings
        self._aliases: dict[str, str] = {}
        self._by_concept: dict[str, list[Ruling]] = defaultdict(list)
        for ruling in rulings:
            for concept in ruling.concepts:
                self._by_concept[fold(concept)].append(ruling)
            kept, alias = map(self.key, ruling.ranked)
            if ruling.choice == "same" and kept != alias:
                self._aliases[alias] = kept

    def key(self, position: str) -> str:
        """Return a key that is equal for two positions that mean the same."""
        key = fold(position)
        while key in self._aliases:
            key = self._aliases[key]
        return key

    def about(self, concepts: Iterable[str]) -> list[Ruling]:
        """Return the rulings on any of these concepts, newest first."""
        found = {r.number: r for name in concepts for r in self._by_concept.get(fold(name), ())}
        return [found[number] for number in sorted(found, reverse=True)]

    def against(self, stance: PlanStance) -> list[Ruling]:
        return [
            ruling
            for ruling in self.about(stance.concepts)
            if ruling.choice in ("first", "second")
            and (position := getattr(stance, ruling.axis))
            and self.key(position) == self.key(ruling.ranked[1]) != self.key(ruling.ranked[0])
        ]

    def settling(self, dispute: Dispute) -> Ruling | None:
        """Return the ruling that settles this dispute, whichever clash it was made on."""
        keys = {self.key(dispute.first.position), self.key(dispute.second.position)}
        if len(keys) == 1:
            rulings = [ruling for ruling in reversed(self.rulings) if ruling.choice == "same"]
        else:
            rulings = [r for r in self.about(dispute.concepts) if r.axis == dispute.axis]
        return next((r for r in rulings if set(map(self.key, r.ranked)) == keys), None)


@dataclass
class Comparison:
    decision: PlanDecision = "proceed"
    clashes: list[Clash] = field(default_factory=list)
    compared: list[Plan] = field(default_factory=list)


def decide(plans: Iterable[Plan], rulebook: Rulebook) -> dict[str, Comparison]:
    """Decide each plan in turn, proceeding ones first. Only a proceeding plan blocks another."""
    outcomes: dict[str, Comparison] = {}
    proceeding: dict[str, list[Plan]] = defaultdict(list)
    for plan in sorted(plans, key=lambda plan: (plan.decision != "proceed", plan.turn)):
        concepts = list(map(fold, plan.stance.concepts))
        near = {other.id: other for concept in concepts for other in proceeding[concept]}
        rivals = [other for other in near.values() if not other.belongs_to(plan.agent)]
        overruled = {ruling.axis for ruling in rulebook.against(plan.stance)}
        positions = {
            axis: rulebook.key(position)
            for axis, position in plan.stance.positions.items()
            if axis not in overruled
        }
        clashes = [clash for r in rivals for clash in _clashes(r, plan, positions, rulebook)]
        decision: PlanDecision = "revise" if overruled else "wait" if clashes else "proceed"
        outcomes[plan.id] = Comparison(decision, clashes, rivals)
        if decision == "proceed":
            for concept in concepts:
                proceeding[concept].append(plan)
    return outcomes


def _clashes(
    rival: Plan, plan: Plan, positions: dict[Axis, str], rulebook: Rulebook
) -> Iterator[Clash]:
    for axis, key in positions.items():
        theirs = getattr(rival.stance, axis)
        if theirs and rulebook.key(theirs) != key:
            first, second = (
                ClashSide(claim_id=each.id, agent=each.agent, position=each.stance.positions[axis])
                for each in (rival, plan)
            )
            concepts = shared(rival.stance.concepts, plan.stance.concepts)
            clash = Clash(axis=axis, concepts=concepts, first=first, second=second, held=plan.id)
            if not rulebook.settling(clash):
                yield clash
