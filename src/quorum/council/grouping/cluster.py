"""Decides which findings are about the same issue. docs/grouping.md explains the method."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import product
from statistics import fmean

from quorum.core.answers import Finding
from quorum.council.grouping.similarity import (
    THRESHOLD,
    FindingKey,
    Profile,
    elsewhere,
    profiles,
    similarity,
)

# These bound the work for one finding, however many there are and however alike.
_POSTINGS_PER_TERM = 16
_CANDIDATES_PER_FINDING = 8
_MEMBERS_COMPARED = 5


def group_findings(findings: Sequence[Finding]) -> list[int]:
    """Give each finding its group's number. Groups are numbered by first appearance.

    Which findings share a group does not depend on their order.
    """
    return join_findings([], findings)


def join_findings(groups: Sequence[Sequence[Finding]], newcomers: Sequence[Finding]) -> list[int]:
    """Give each newcomer the index of the group it joins, or a number from `len(groups)` up.

    The given groups are never merged or split.
    """
    settled = [{FindingKey.of(finding) for finding in group} for group in groups]
    arrivals = [FindingKey.of(finding) for finding in newcomers]
    # Sorting makes every later tie fall the same way, whatever the order of the input.
    claims = sorted(set(arrivals).union(*settled))
    index = {claim: position for position, claim in enumerate(claims)}
    clusters = _Clusters(profiles(claims), [sorted(map(index.__getitem__, g)) for g in settled])
    clusters.merge_alike()
    numbers = {number: number for number in range(len(groups))}
    return [numbers.setdefault(clusters.of(index[claim]), len(numbers)) for claim in arrivals]


class _Clusters:
    """Average linkage over a union-find forest, whose first clusters are the settled groups."""

    def __init__(self, panel: Sequence[Profile], settled: Sequence[list[int]]) -> None:
        self._panel = panel
        self._settled = len(settled)
        self._samples = [*map(self._sample, settled), *([member] for member in range(len(panel)))]
        self._parents = list(range(len(self._samples)))
        for number, members in reversed(list(enumerate(settled))):
            for member in members:
                self._parents[self._settled + member] = number

    def of(self, member: int) -> int:
        parents, cluster = self._parents, self._settled + member
        while parents[cluster] != cluster:
            parents[cluster] = parents[parents[cluster]]
            cluster = parents[cluster]
        return cluster

    def merge_alike(self) -> None:
        @lru_cache(maxsize=len(self._panel) * _CANDIDATES_PER_FINDING)
        def score(a: int, b: int) -> float:
            return similarity(self._panel[a], self._panel[b])

        links = [
            (-score(a, b), b - a, a, b)
            for a, b in _candidates(self._panel)
            if max(self.of(a), self.of(b)) >= self._settled and score(a, b) >= THRESHOLD
        ]
        for _, _, a, b in sorted(links):
            kept, other = sorted((self.of(a), self.of(b)))
            if kept == other or other < self._settled:
                continue
            pairs = product(self._samples[kept], self._samples[other])
            if fmean(score(*sorted(pair)) for pair in pairs) >= THRESHOLD:
                self._parents[other] = kept
                self._samples[kept] = self._sample(self._samples[kept] + self._samples[other])

    def _sample(self, members: list[int]) -> list[int]:
        # Members with a place come first, or those without could bridge two places.
        panel = self._panel
        placed_first = sorted(members, key=lambda m: (not panel[m].path, not panel[m].line))
        return placed_first[:_MEMBERS_COMPARED]


def _candidates(panel: Sequence[Profile]) -> Iterator[tuple[int, int]]:
    """Pair each finding with the earlier ones that share most with it.

    The panel is sorted by place, so a term's latest postings are also the nearest.
    """
    postings: dict[str, list[int]] = defaultdict(list)
    for later, profile in enumerate(panel):
        shared: dict[int, float] = defaultdict(float)
        for term, weight in profile.weights.items():
            for earlier in postings[term][-_POSTINGS_PER_TERM:]:
                shared[earlier] += weight
            postings[term].append(later)
        possible = [m for m in shared if not elsewhere(panel[m], profile)]
        possible.sort(key=lambda m: (shared[m], m), reverse=True)
        yield from ((earlier, later) for earlier in possible[:_CANDIDATES_PER_FINDING])
