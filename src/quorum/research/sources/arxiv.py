"""Searches preprints on arXiv."""

import time
from dataclasses import dataclass
from xml.etree.ElementTree import Element, ParseError

import anyio
from defusedxml.ElementTree import fromstring

from quorum.research.model import SearchResult, SourceError
from quorum.research.query import Query
from quorum.research.service import Service, Source, malformed

_URL = "https://export.arxiv.org/api/query"
_ATOM = "{http://www.w3.org/2005/Atom}"
_LONGEST_QUEUE = 10


@dataclass
class Pace:
    """arXiv's terms allow one request in three seconds."""

    seconds: float = 3
    next_turn: float = 0

    async def wait(self) -> None:
        wait = max(self.next_turn - time.monotonic(), 0)
        if wait > _LONGEST_QUEUE:
            cause = "Too many searches are waiting for their turn"
            raise SourceError(cause, remedy="Try again in a minute", code="rate_limit")
        self.next_turn = time.monotonic() + wait + self.seconds
        await anyio.sleep(wait)


PACE = Pace()


async def search(service: Service, query: Query) -> list[SearchResult]:
    await PACE.wait()
    response = await service.get(
        _URL,
        {
            "search_query": query.expression("all:{}"),
            "max_results": query.limit,
            "sortBy": "relevance",
        },
    )
    entries = _entries(response.body)
    for entry in entries or []:
        # An error comes as the feed's one entry, under any status.
        if "/api/errors" in _field(entry, "id"):
            raise service.refusal(response, _field(entry, "summary"))
    if response.status != 200 or (entries is None and b"rate exceeded" in response.body.lower()):
        raise service.refusal(response)
    if entries is None:
        raise malformed()
    return [_result(entry) for entry in entries if "/abs/" in _field(entry, "id")]


def _entries(body: bytes) -> list[Element] | None:
    try:
        feed = fromstring(body)
    except (ParseError, ValueError, LookupError):
        return None
    return feed.findall(f"{_ATOM}entry") if feed.tag == f"{_ATOM}feed" else None


def _result(entry: Element) -> SearchResult:
    return SearchResult(
        kind="paper",
        title=_field(entry, "title"),
        url=f"https://arxiv.org/abs/{_field(entry, 'id').partition('/abs/')[2]}",
        summary=_field(entry, "summary") or None,
        authors=[_field(author, "name") for author in entry.findall(f"{_ATOM}author")],
        date=_field(entry, "published") or None,
        doi=entry.findtext("{http://arxiv.org/schemas/atom}doi"),
    )


def _field(element: Element, name: str) -> str:
    return element.findtext(f"{_ATOM}{name}", "").strip()


SOURCE = Source("arXiv", search)
