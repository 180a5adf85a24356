"""Decides which findings are about the same issue. docs/grouping.md explains the method."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence
from functools import lru_cache
from itertools import product
from statistics import fmean

from quorum.core.replies.answers import Finding
from quorum.council.grouping.same_issue import same_issue
from quorum.council.grouping.similarity import (
    APART,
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


def join_findings(
    groups: Sequence[Sequence[Finding]],
    newcomers: Sequence[Finding],
    *,
    answers: Sequence[Hashable] = (),
    strict: bool = False,
) -> list[int]:
    """Give each newcomer the index of the group it joins, or a number from `len(groups)` up.

    The given groups are never merged or split. `answers` says which answer each newcomer is from:
    two findings of one answer stay apart. With `strict`, only rewordings share a group.
    """
    given = [{FindingKey.of(finding) for finding in group} for group in groups]
    arrivals = [FindingKey.of(finding) for finding in newcomers]
    # Sorting makes every later tie fall the same way, whatever the order of the input.
    keys = sorted(set(arrivals).union(*given))
    index = {key: position for position, key in enumerate(keys)}
    clusters = _Clusters(profiles(keys), [sorted(map(index.__getitem__, g)) for g in given])
    for key, answer in zip(arrivals, answers, strict=False):
        clusters.answers[clusters.of(index[key])].add(answer)

    def allowed(a: int, b: int) -> bool:
        return not strict or same_issue(*(keys[each].words for each in (a, b)))

    clusters.merge_alike(allowed)
    numbers = {number: number for number in range(len(groups))}
    return [numbers.setdefault(clusters.of(index[key]), len(numbers)) for key in arrivals]


class _Clusters:
    """Groups by average linkage in a union-find forest. Its first clusters are the given groups."""

    def __init__(self, profiled: Sequence[Profile], given: Sequence[list[int]]) -> None:
        self.answers: defaultdict[int, set[Hashable]] = defaultdict(set)
        self._profiles = profiled
        self._given = len(given)
        self._samples = [*map(self._sample, given), *([member] for member in range(len(profiled)))]
        self._parents = list(range(len(self._samples)))
        for number, members in reversed(list(enumerate(given))):
            for member in members:
                self._parents[self._given + member] = number

    def of(self, member: int) -> int:
        parents, cluster = self._parents, self._given + member
        while parents[cluster] != cluster:
            parents[cluster] = parents[parents[cluster]]
            cluster = parents[cluster]
        return cluster

    def merge_alike(self, allowed: Callable[[int, int], bool]) -> None:
        @lru_cache(maxsize=len(self._profiles) * _CANDIDATES_PER_FINDING)
        def score(a: int, b: int) -> float:
            alike = similarity(self._profiles[a], self._profiles[b])
            return alike if allowed(a, b) else APART

        links = [
            (-score(a, b), b - a, a, b)
            for a, b in _candidates(self._profiles)
            if max(self.of(a), self.of(b)) >= self._given and score(a, b) >= THRESHOLD
        ]
        for _, _, a, b in sorted(links):
            kept, other = sorted((self.of(a), self.of(b)))
            if kept == other or other < self._given or self.answers[kept] & self.answers[other]:
                continue
            pairs = product(self._samples[kept], self._samples[other])
            if fmean(score(*sorted(pair)) for pair in pairs) >= THRESHOLD:
                self._parents[other] = kept
                self.answers[kept] |= self.answers[other]
                self._samples[kept] = self._sample(self._samples[kept] + self._samples[other])

    def _sample(self, members: list[int]) -> list[int]:
        # Members with a place come first, or those without could bridge two places.
        profiled = self._profiles
        placed_first = sorted(members, key=lambda m: (not profiled[m].path, not profiled[m].line))
        return placed_first[:_MEMBERS_COMPARED]


def _candidates(profiled: Sequence[Profile]) -> Iterator[tuple[int, int]]:
    """Pair each finding with the earlier ones that share most with it.

    The panel is sorted by place, so a term's latest postings are also the nearest.
    """
    postings: dict[str, list[int]] = defaultdict(list)
    for later, profile in enumerate(profiled):
        shared: dict[int, float] = defaultdict(float)
        for term, weight in profile.weights.items():
            for earlier in postings[term][-_POSTINGS_PER_TERM:]:
                shared[earlier] += weight
            postings[term].append(later)
        possible = [m for m in shared if not elsewhere(profiled[m], profile)]
        possible.sort(key=lambda m: (shared[m], m), reverse=True)
        yield from ((earlier, later) for earlier in possible[:_CANDIDATES_PER_FINDING])
