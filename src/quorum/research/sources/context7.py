"""Searches libraries and their current documentation on Context7."""

from contextlib import suppress

import anyio
from pydantic import BaseModel, Field

from quorum.core.text import counted
from quorum.research.model import SearchResult
from quorum.research.query import Query
from quorum.research.service import EXTRA_SECONDS, FAILURES, Service, Source, json_of

_URL = "https://context7.com/api/v2"


class _Library(BaseModel):
    id: str
    title: str | None = None
    description: str | None = None
    private: bool = False
    stars: int | None = None
    updated: str | None = Field(default=None, alias="lastUpdateDate")


async def search(service: Service, query: Query) -> list[SearchResult]:
    # A whole sentence as the name ranks unrelated libraries first.
    name = query.phrase if len(query.terms) <= 2 else query.by_weight[0]
    response = await service.get(
        f"{_URL}/libs/search", {"libraryName": name, "query": query.phrase}
    )
    match json_of(response):
        case {"error": "no_libraries_found"}:
            return []
    found = service.records(response, _Library, "results")
    libraries = [library for library in found if not library.private]
    if not libraries:
        return []
    passage = None
    with suppress(*FAILURES), anyio.fail_after(EXTRA_SECONDS):
        passage = await _passage(service, libraries[0].id, query)
    return [_result(libraries[0], passage), *map(_result, libraries[1:])]


async def _passage(service: Service, library: str, query: Query) -> str | None:
    """Return what the library's documentation says on the topic."""
    for _ in range(2):
        params = {"libraryId": library, "query": query.phrase, "type": "json"}
        match json_of(await service.get(f"{_URL}/context", params)):
            case {"redirectUrl": str(renamed)}:
                # The library has a new id, which is asked for at the same address.
                library = renamed
            case {"infoSnippets": [{"content": str(passage)}, *_]} | {
                "codeSnippets": [{"codeDescription": str(passage)}, *_]
            }:
                return passage
            case _:
                break
    return None


def _result(library: _Library, passage: str | None = None) -> SearchResult:
    said = (library.description, passage and f"From its documentation: {passage}")
    return SearchResult(
        kind="library",
        title=library.title or library.id,
        url=f"https://context7.com/{library.id.lstrip('/')}",
        summary=" · ".join(filter(None, said)) or None,
        date=library.updated,
        # Context7 gives a website -1 stars.
        details=[counted(library.stars, "star")] if library.stars and library.stars > 0 else [],
    )


SOURCE = Source("Context7", search, ("CONTEXT7_API_KEY",))
