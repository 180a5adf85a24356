"""Decides which findings are about the same issue."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from itertools import combinations

from quorum.core.answers import Finding

_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+")


def group_findings(findings: Sequence[Finding]) -> list[int]:
    """Give each finding its group's number. Groups are numbered by first appearance."""
    return join_findings([], findings)


def join_findings(groups: Sequence[Sequence[Finding]], newcomers: Sequence[Finding]) -> list[int]:
    """Give each newcomer the index of the group it joins, or a number from `len(groups)` up."""
    findings = [*(finding for group in groups for finding in group), *newcomers]
    labels = [number for number, group in enumerate(groups) for _ in group]
    first = len(labels)
    labels += range(len(groups), len(groups) + len(newcomers))
    vectors = _vectors(findings)
    for a, b in combinations(range(len(findings)), 2):
        low, high = sorted((labels[a], labels[b]))
        if high >= len(groups) and _cosine(vectors[a], vectors[b]) >= 0.22:
            labels = [low if label == high else label for label in labels]
    numbers = {number: number for number in range(len(groups))}
    return [numbers.setdefault(label, len(numbers)) for label in labels[first:]]


def same_issue(a: Finding, b: Finding) -> bool:
    """Whether two findings on the same code surely say the same thing."""
    return _cosine(*_vectors([a, b])) >= 0.6


def _vectors(findings: Sequence[Finding]) -> list[dict[str, float]]:
    bags = [Counter(map(str.lower, _WORD.findall(f"{f.title} {f.detail or ''}"))) for f in findings]
    spread = Counter(word for bag in bags for word in bag)
    return [
        {w: n * (1 + math.log((1 + len(bags)) / (1 + spread[w]))) for w, n in bag.items()}
        for bag in bags
    ]


def _cosine(a: dict[str, float], b: dict[str, float]) -> float:
    lengths = math.hypot(*a.values()) * math.hypot(*b.values())
    return sum(a[word] * b[word] for word in a.keys() & b.keys()) / (lengths or 1)
