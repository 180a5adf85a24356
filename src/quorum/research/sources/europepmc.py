"""Searches life-science papers and preprints on Europe PMC."""

from pydantic import BaseModel, ConfigDict
from pydantic.alias_generators import to_camel

from quorum.core.text import counted
from quorum.research.markup import plain
from quorum.research.model import SearchResult
from quorum.research.query import Query
from quorum.research.service import Service, Source

_URL = "https://www.ebi.ac.uk/europepmc/webservices/rest/search"


class _Article(BaseModel):
    model_config = ConfigDict(alias_generator=to_camel)

    id: str
    source: str
    title: str = ""
    author_string: str = ""
    abstract_text: str = ""
    first_publication_date: str | None = None
    cited_by_count: int = 0
    doi: str | None = None


async def search(service: Service, query: Query) -> list[SearchResult]:
    response = await service.get(
        _URL,
        {
            "query": query.expression(),
            "format": "json",
            "resultType": "core",
            "pageSize": query.limit,
        },
    )
    articles = service.records(response, _Article, "resultList", "result")
    return [_result(article) for article in articles if article.title]


def _result(article: _Article) -> SearchResult:
    details = [counted(article.cited_by_count, "citation")] if article.cited_by_count else []
    record = f"https://europepmc.org/article/{article.source}/{article.id}"
    return SearchResult(
        kind="paper",
        title=plain(article.title).removesuffix("."),
        url=f"https://doi.org/{article.doi}" if article.doi else record,
        summary=plain(article.abstract_text) or None,
        authors=list(filter(None, article.author_string.removesuffix(".").split(", "))),
        date=article.first_publication_date,
        doi=article.doi,
        details=["preprint", *details] if article.source == "PPR" else details,
    )


SOURCE = Source("Europe PMC", search)
