"""Joins the records that several sources hold of one paper."""

import re
from collections.abc import Iterable

from quorum.research.model import SearchResult

_ARXIV_ID = re.compile(r"(?:arxiv\.org/abs/|10\.48550/arxiv\.)(\S+?)(?:v\d+)?$", re.IGNORECASE)
# Many unrelated papers are called "Editorial" or "Introduction".
_SHORTEST_TELLING_TITLE = 16


def merge(results: Iterable[SearchResult]) -> list[SearchResult]:
    """Merge duplicate results, each into the place of its first mention."""
    groups: list[tuple[set[str], SearchResult]] = []
    for result in results:
        keys = _keys(result)
        same = [place for place, (known, _) in enumerate(groups) if known & keys]
        for place in reversed(same):
            known, earlier = groups.pop(place)
            keys, result = keys | known, _joined(earlier, result)
        groups.insert(same[0] if same else len(groups), (keys, result))
    return [result for _, result in groups]


def _keys(result: SearchResult) -> set[str]:
    keys = {result.url.lower()}
    if result.doi:
        keys.add(f"doi:{result.doi.lower()}")
    if arxiv := _ARXIV_ID.search(result.url):
        keys.add(f"arxiv:{arxiv[1].lower()}")
    title = "".join(filter(str.isalnum, result.title.casefold()))
    if result.kind == "paper" and len(title.encode()) >= _SHORTEST_TELLING_TITLE:
        keys.add(f"title:{title}")
    return keys


def _joined(first: SearchResult, second: SearchResult) -> SearchResult:
    filled = {name: value or getattr(second, name) for name, value in first}
    # Sources count citations differently, so only the first count is kept.
    details = {re.sub(r"[\d,]+|s$", "", said): said for said in second.details + first.details}
    sources = list(dict.fromkeys(first.sources + second.sources))
    return first.model_copy(update=filled | {"details": list(details.values()), "sources": sources})
