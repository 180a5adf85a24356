"""Scores a board on pairs of plans, which one model (Claude) wrote, labelled and gave stances."""

import json
from collections import Counter
from pathlib import Path

from quorum.plans.records import Actor
from quorum.plans.service import declaring, finishing
from quorum.plans.stance import PlanStance

_LINES = (Path(__file__).parents[1] / "fixtures/plan_pairs.jsonl").read_text().splitlines()
PAIRS = list(map(json.loads, _LINES))
_LABELS = {frozenset((pair["first"], pair["second"])): pair["label"] for pair in PAIRS}


def labelled(plan, candidate):
    """Judge as one that knows the labels, but only of the two texts that it is sent."""
    return _LABELS.get(frozenset((plan, candidate)), "unrelated")


async def score(board, *, stances, one_board):
    """Count the second plans that wait, by label, and those that fell back on the word rule."""

    async def declare(pair, side):
        stance = PlanStance(**pair[f"{side}_stance"] if stances else {"concepts": []})
        actor, intent = Actor(f"{side} {pair['id']}"), declaring.Intent(pair[side], stance)
        return await declaring.declare(board, actor, intent, declaring.Origin())

    counts = Counter()
    for pair in PAIRS if one_board else ():
        await declare(pair, "first")
    for pair in PAIRS:
        declared = [await declare(pair, side) for side in ("first", "second")[one_board:]]
        judging = declared[-1].plan.judging
        counts[pair["label"]] += declared[-1].verdict == "wait"
        counts["unjudged"] += bool(judging and judging.problem)
        for told in reversed(declared):
            finishing.withdraw(board, Actor(), told.plan.id)
    return counts
