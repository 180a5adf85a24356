"""Chooses the plans and rulings that a judge compares a plan with."""

import heapq
import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import TypeVar

from quorum.core.text.words import Weights, cosine, terms, words
from quorum.plans.models.interfaces import VECTOR_NUMBER, Embedder
from quorum.plans.records import Plan, digest

T = TypeVar("T")

MOST = 10
_MOST_FLAGGED = 20
_FEWEST_NEAREST = 5
# No more than these are ranked closely, so that the caches of terms and vectors hold them all.
_MOST_RANKED = 500
# This is the usual constant of reciprocal rank fusion.
_FUSION = 60


@dataclass(frozen=True)
class Candidate:
    text: str
    concepts: Sequence[str]
    is_ruling: bool = False
    flagged: bool = False
    """This is true if the word rule holds the plan on it, or if its agent once waited on it."""
    blocks: bool = True
    """This is false for a plan that is itself held, and so can hold no other."""
    keywords: str = ""

    @property
    def digest(self) -> str:
        return digest(self.text)


def choose(plan: Plan, everything: list[Candidate], embedder: Embedder | None) -> list[Candidate]:
    """Return all of them up to ten, and beyond that the flagged ones and the nearest."""
    if len(everything) <= MOST:
        return everything
    if len(everything) > _MOST_RANKED:
        ours = set(plan.keywords.split())
        everything = heapq.nlargest(
            _MOST_RANKED,
            everything,
            key=lambda c: (c.flagged, c.is_ruling, c.blocks, len(ours & set(c.keywords.split()))),
        )
    ranked = sorted(_by_nearness(plan, everything, embedder), key=lambda each: not each.blocks)
    flagged = [each for each in ranked if each.flagged][:_MOST_FLAGGED]
    others = [each for each in ranked if not each.flagged]
    return flagged + others[: max(MOST - len(flagged), _FEWEST_NEAREST)]


def fused(rankings: Iterable[Sequence[T]]) -> list[T]:
    """Merge several rankings into one, best first."""
    scores: dict[T, float] = defaultdict(float)
    for ranking in rankings:
        for place, item in enumerate(ranking):
            scores[item] += 1 / (_FUSION + place)
    return sorted(scores, key=scores.__getitem__, reverse=True)


def _by_nearness(plan: Plan, others: list[Candidate], embedder: Embedder | None) -> list[Candidate]:
    texts = [_terms(" ".join([*other.concepts, other.text])) for other in others]
    holding = Counter(term for text in texts for term in text)

    def weighted(text: Weights) -> Weights:
        return {t: n * math.log(1 + len(texts) / (holding[t] or 1)) for t, n in text.items()}

    ours = weighted(_terms(" ".join([*plan.stance.concepts, plan.text])))
    scores = [[cosine(ours, weighted(text)) for text in texts]]
    if embedder and embedder.is_ready():
        import numpy as np

        wanted, *vectors = (
            np.frombuffer(embedder.embed(text), VECTOR_NUMBER)
            for text in (plan.text, *(other.text for other in others))
        )
        scores.append([float(wanted @ vector) for vector in vectors])
    places = range(len(others))
    return [others[at] for at in fused(sorted(places, key=s.__getitem__)[::-1] for s in scores)]


@lru_cache(maxsize=1024)
def _terms(text: str) -> Weights:
    return terms(words(text))
