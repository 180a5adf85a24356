"""Applies a person's rulings to plans and clashes. It does no input or output."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from quorum.plans.records import ClashSide, Dispute, Plan, Ruling, digest
from quorum.plans.rules.normalize import fold, has_words, shared


class Rulebook:
    """The rulings in force. They outrank both the judge and the word rule."""

    def __init__(self, rulings: Sequence[Ruling]) -> None:
        self.rulings = rulings
        self._aliases: dict[str, str] = {}
        self._by_concept: dict[str, list[Ruling]] = defaultdict(list)
        self._on_design = [ruling for ruling in rulings if ruling.axis == "design"]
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
        return _newest_first(r for name in concepts for r in self._by_concept.get(fold(name), ()))

    def against(self, plan: Plan) -> list[Ruling]:
        """Return the rulings that the plan goes against, newest first."""
        if not self.rulings:
            return []
        near = self.rulings if plan.judging else self.about(plan.stance.concepts) + self._on_design
        return _newest_first(r for r in near if r.forbids and self._is_against(r, plan))

    def concerning(self, plan: Plan) -> list[Ruling]:
        """Return the rulings that the plan goes against, then those on it or on its concepts."""
        own = [r for r in self._on_design if plan.id in (r.first.claim_id, r.second.claim_id)]
        found = self.against(plan) + _newest_first(own + self.about(plan.stance.concepts))
        return list({ruling.number: ruling for ruling in found}.values())

    def to_judge(self, plan: Plan) -> list[Ruling]:
        """Return the rulings that a judge could find the plan to go against."""
        return [r for r in self.rulings if r.forbids and _said_of(r, plan) is None]

    def settling(self, dispute: Dispute) -> Ruling | None:
        """Return the ruling that settles this dispute, whichever clash it was made on."""
        if not self.rulings:
            return None
        if dispute.axis == "design":
            return next((r for r in reversed(self.rulings) if _covers(r, dispute)), None)
        keys = {self.key(dispute.first.position), self.key(dispute.second.position)}
        if len(keys) == 1:
            rulings = [ruling for ruling in reversed(self.rulings) if ruling.choice == "same"]
        else:
            rulings = [r for r in self.about(dispute.concepts) if r.axis == dispute.axis]
        on_words = (r for r in rulings if set(map(self.key, r.ranked)) == keys)
        on_texts = (r for r in self._on_design if _same_texts(r, dispute))
        return next(on_words, None) or next(on_texts, None)

    def frees(self, plan: Plan, merged: Plan) -> bool:
        """Tell whether a person has let the plan's agent depart from a merged design."""
        return any(
            ours.belongs_to(plan) and theirs.claim_id == merged.id
            for ruling in self._on_design
            for ours, theirs in ([ruling.sides] if ruling.forbids else _both_ways(ruling))
        )

    def _is_against(self, ruling: Ruling, plan: Plan) -> bool:
        winner, loser = ruling.sides
        opposed = loser.stance if ruling.axis == "design" else {ruling.axis: loser.position}
        by_words = bool(shared(ruling.concepts, plan.stance.concepts)) and any(
            self.key(position) == self.key(opposed[axis]) != self.key(winner.position)
            for axis, position in plan.stance.positions.items()
            if axis in opposed
        )
        if by_words and ruling.axis != "design":
            return True
        if (said := _said_of(ruling, plan)) is not None:
            return said
        if plan.judging and (judgement := plan.judging.found.get(digest(ruling.sentence))):
            return judgement.relation == "clash"
        quotes_loser = ruling.axis == "design" and has_words(plan.text, loser.position)
        return by_words or (quotes_loser and not has_words(plan.text, winner.position))


def _said_of(ruling: Ruling, plan: Plan) -> bool | None:
    """Tell whether the ruling went against this very text. None means that it does not say."""
    winner, loser = ruling.sides
    if winner.digest == plan.digest and (loser.digest, loser.claim_id) != (plan.digest, plan.id):
        return False
    # A ruling on an axis went against a stance, which can be corrected without a new text.
    return True if ruling.axis == "design" and loser.digest == plan.digest else None


def _covers(ruling: Ruling, judged: Dispute) -> bool:
    if ruling.forbids:
        challenger_won = ruling.sides[0].digest == judged.second.digest
        return _same_texts(ruling, judged) and (ruling.axis == "design" or challenger_won)
    return _same_texts(ruling, judged) or any(
        has_words(judged.first.position, one.position)
        and has_words(judged.second.position, other.position)
        for one, other in _both_ways(ruling)
    )


def _same_texts(one: Dispute, other: Dispute) -> bool:
    texts = {one.first.digest, one.second.digest}
    return None not in texts and texts == {other.first.digest, other.second.digest}


def _both_ways(ruling: Ruling) -> list[tuple[ClashSide, ClashSide]]:
    return [(ruling.first, ruling.second), (ruling.second, ruling.first)]


def _newest_first(rulings: Iterable[Ruling]) -> list[Ruling]:
    found = {ruling.number: ruling for ruling in rulings}
    return [found[number] for number in sorted(found, reverse=True)]
