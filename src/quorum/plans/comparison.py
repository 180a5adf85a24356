"""Decides which plans clash and which may proceed. It is pure."""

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
        """Equal for two positions that are the same."""
        key = fold(position)
        while key in self._aliases:
            key = self._aliases[key]
        return key

    def about(self, concepts: Iterable[str]) -> list[Ruling]:
        """Newest first."""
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
        """The ruling that answers this, whichever clash it was made on."""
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


def decide(claims: Iterable[Plan], rulebook: Rulebook) -> dict[str, Comparison]:
    """Those that proceed already go first, then the rest in turn. Only they can block another."""
    outcomes: dict[str, Comparison] = {}
    proceeding: dict[str, list[Plan]] = defaultdict(list)
    for claim in sorted(claims, key=lambda claim: (claim.decision != "proceed", claim.turn)):
        concepts = list(map(fold, claim.stance.concepts))
        near = {other.id: other for concept in concepts for other in proceeding[concept]}
        rivals = [other for other in near.values() if not other.belongs_to(claim.agent)]
        overruled = {ruling.axis for ruling in rulebook.against(claim.stance)}
        standing = {
            axis: rulebook.key(position)
            for axis, position in claim.stance.positions.items()
            if axis not in overruled
        }
        clashes = [clash for r in rivals for clash in _clashes(r, claim, standing, rulebook)]
        decision: PlanDecision = "revise" if overruled else "wait" if clashes else "proceed"
        outcomes[claim.id] = Comparison(decision, clashes, rivals)
        if decision == "proceed":
            for concept in concepts:
                proceeding[concept].append(claim)
    return outcomes


def _clashes(
    rival: Plan, claim: Plan, standing: dict[Axis, str], rulebook: Rulebook
) -> Iterator[Clash]:
    for axis, key in standing.items():
        theirs = getattr(rival.stance, axis)
        if theirs and rulebook.key(theirs) != key:
            first, second = (
                ClashSide(claim_id=each.id, agent=each.agent, position=each.stance.positions[axis])
                for each in (rival, claim)
            )
            concepts = shared(rival.stance.concepts, claim.stance.concepts)
            clash = Clash(axis=axis, concepts=concepts, first=first, second=second, held=claim.id)
            if not rulebook.settling(clash):
                yield clash
