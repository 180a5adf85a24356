"""Searches scholarly works in every field on OpenAlex."""

from pydantic import BaseModel

from quorum.core.text import counted
from quorum.research.markup import plain
from quorum.research.model import SearchResult
from quorum.research.query import Query
from quorum.research.service import Service, Source

_URL = "https://api.openalex.org/works"


class _Author(BaseModel):
    display_name: str | None = None


class _Authorship(BaseModel):
    author: _Author | None = None


class _Work(BaseModel):
    id: str
    title: str | None = None
    doi: str | None = None
    publication_date: str | None = None
    authorships: list[_Authorship] | None = None
    cited_by_count: int | None = None
    is_retracted: bool | None = None
    abstract_inverted_index: dict[str, list[int]] | None = None


async def search(service: Service, query: Query) -> list[SearchResult]:
    response = await service.get(
        _URL,
        {
            "search": query.expression() if query.broad else query.phrase,
            "per_page": query.limit,
            "select": ",".join(_Work.model_fields),
        },
    )
    return [_result(work) for work in service.records(response, _Work, "results") if work.title]


def _result(work: _Work) -> SearchResult:
    doi = work.doi.split("doi.org/", 1)[-1] if work.doi else None
    authors = (entry.author.display_name for entry in work.authorships or [] if entry.author)
    details = [counted(work.cited_by_count, "citation")] if work.cited_by_count else []
    record = f"https://openalex.org/{work.id.rpartition('/')[2]}"
    return SearchResult(
        kind="paper",
        title=plain(work.title or ""),
        url=f"https://doi.org/{doi}" if doi else record,
        summary=_abstract(work.abstract_inverted_index or {}) or None,
        authors=list(filter(None, authors)),
        date=work.publication_date,
        doi=doi,
        details=["retracted", *details] if work.is_retracted else details,
    )


def _abstract(index: dict[str, list[int]]) -> str:
    placed = sorted((place, word) for word, places in index.items() for place in places)
    return plain(" ".join(word for _, word in placed)).removeprefix("Abstract ")


SOURCE = Source("OpenAlex", search, ("OPENALEX_API_KEY",))
