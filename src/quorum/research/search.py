"""Asks every source at once. Only the topic's key words leave the machine."""

import re
from collections.abc import Sequence
from functools import partial
from itertools import chain, zip_longest

import anyio

from quorum.core.errors import UsageError, explain, suggest
from quorum.core.masking import MASK, mask_text
from quorum.core.network import http
from quorum.core.problem import Problem
from quorum.core.settings import load_settings, settings_path
from quorum.core.system.threads import run_quick
from quorum.core.text import one_line
from quorum.research.merging import merge
from quorum.research.model import Digest, SearchResult, SourceError, SourceReport
from quorum.research.query import Query, make_query
from quorum.research.registry import SOURCES
from quorum.research.service import Service, malformed

MAX_LIMIT = 50
SOURCE_SECONDS = 20
_LONGEST_TOPIC = 1000


async def research(
    topic: str, *, sources: Sequence[str] = (), limit: int = 5, exploratory: bool = False
) -> Digest:
    """Return up to `limit` results from each source. A failed source is reported, not raised."""
    if (await run_quick(load_settings)).local_only:
        raise UsageError(
            "`local_only` is set, and research would send the topic to web services",
            remedy=f"Do without research, or turn `local_only` off in {settings_path()}",
            code="local_only",
        )
    if not 1 <= limit <= MAX_LIMIT:
        raise UsageError(f"The limit cannot be {limit}", remedy=f"Give one from 1 to {MAX_LIMIT}")
    names = list(dict.fromkeys(map(_source_name, sources))) or list(SOURCES)
    topic = (await run_quick(mask_text, topic))[0][:_LONGEST_TOPIC]
    query = make_query(topic.replace(MASK, " "), limit=limit, exploratory=exploratory)
    if not query.terms:
        raise UsageError("The topic holds no word to search for", remedy="Give a few key words")

    reports, found = zip(*await anyio.amap(partial(_consult, query), names), strict=True)
    # The sources are interleaved by rank, so that a shortened digest keeps the best of each.
    ranked = filter(None, chain.from_iterable(zip_longest(*found)))
    return Digest(
        topic=one_line(topic), exploratory=exploratory, sources=list(reports), results=merge(ranked)
    )


async def _consult(query: Query, name: str) -> tuple[SourceReport, list[SearchResult]]:
    try:
        found = await _search(name, query)
    except Exception as error:  # noqa: BLE001 - the other sources must still be reported
        known = explain(error)
        failure = Problem.of(known)
        return SourceReport(name=name, error=failure), []
    return SourceReport(name=name, count=len(found)), found


def _source_name(typed: str) -> str:
    name = re.sub(r"[\s_-]", "", typed.lower())
    if name not in SOURCES:
        raise UsageError(f"There is no research source {typed!r}", remedy=suggest(name, SOURCES))
    return name


async def _search(name: str, query: Query) -> list[SearchResult]:
    source = SOURCES[name]
    try:
        with anyio.fail_after(SOURCE_SECONDS):
            async with http.connect() as client:
                results = await source.search(Service(source, client), query)
    except TimeoutError:
        raise SourceError("It timed out", remedy="Try again later", code="timeout") from None
    except http.TooLarge:
        raise malformed() from None
    except http.Unreachable as error:
        cause = f"It could not be reached: {one_line(str(error), 200)}"
        raise SourceError(cause, remedy="Check the network and any proxy", code="network") from None
    return [result.model_copy(update={"sources": [name]}) for result in results[: query.limit]]
