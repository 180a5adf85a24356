"""Searches public repositories on GitHub."""

import os

from pydantic import BaseModel

from quorum.core.text import counted
from quorum.research.model import SearchResult
from quorum.research.query import Query
from quorum.research.service import Service, Source

_URL = "https://api.github.com/search/repositories"
_HEADERS = {"Accept": "application/vnd.github+json", "X-GitHub-Api-Version": "2022-11-28"}


class _FoundRepository(BaseModel):
    full_name: str
    private: bool = False
    visibility: str = "public"
    description: str | None = None
    stargazers_count: int = 0
    language: str | None = None
    pushed_at: str | None = None
    archived: bool = False


async def search(service: Service, query: Query) -> list[SearchResult]:
    words = query.expression() if query.broad else query.phrase
    # Sorted by stars, a broad search would list famous projects that share only one word.
    order = {} if query.broad else {"sort": "stars", "order": "desc"}
    response = await service.get(
        _URL, {"q": f"{words} is:public", "per_page": query.limit, **order}, _HEADERS
    )
    found = service.records(response, _FoundRepository, "items")
    match service.data(response):
        case {"incomplete_results": True} if not found:
            raise TimeoutError
    return [_result(repo) for repo in found if not repo.private and repo.visibility == "public"]


def _result(repo: _FoundRepository) -> SearchResult:
    details = (counted(repo.stargazers_count, "star"), repo.language, "archived" * repo.archived)
    return SearchResult(
        kind="repository",
        title=repo.full_name,
        url=f"https://github.com/{repo.full_name}",
        summary=repo.description,
        date=repo.pushed_at,
        details=list(filter(None, details)),
    )


def _no_enterprise_server() -> bool:
    return _URL.startswith(os.environ.get("GITHUB_API_URL", "").strip())


SOURCE = Source("GitHub", search, ("GH_TOKEN", "GITHUB_TOKEN"), _no_enterprise_server)
