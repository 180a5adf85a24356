"""Searches public models on the Hugging Face Hub, which matches their names only."""

import anyio
from pydantic import BaseModel, Field

from quorum.core.text import counted
from quorum.research.model import SearchResult
from quorum.research.query import Query
from quorum.research.service import EXTRA_SECONDS, FAILURES, Service, Source

_URL = "https://huggingface.co/api/models"
_SINGLE_TERMS = 3


class _Model(BaseModel):
    id: str
    private: bool = False
    downloads: int = 0
    pipeline_tag: str | None = None
    created_at: str | None = Field(default=None, alias="createdAt")


async def search(service: Service, query: Query) -> list[SearchResult]:
    exact = await _named(service, query.phrase, query.limit)
    partial: dict[str, _Model] = {}
    if len(query.terms) > 1 and (not exact or (query.broad and len(exact) < query.limit)):
        try:
            with anyio.fail_after(EXTRA_SECONDS):
                for term in query.by_weight[:_SINGLE_TERMS]:
                    partial |= await _named(service, term, query.limit)
        except FAILURES:
            if not exact and not partial:
                raise
    others = sorted(
        (model for model in partial.values() if model.id not in exact),
        key=lambda model: -model.downloads,
    )
    return [*map(_result, exact.values()), *(_result(model, "broadened") for model in others)]


async def _named(service: Service, words: str, limit: int) -> dict[str, _Model]:
    response = await service.get(_URL, {"search": words, "sort": "downloads", "limit": limit})
    return {model.id: model for model in service.records(response, _Model) if not model.private}


def _result(model: _Model, label: str | None = None) -> SearchResult:
    details = (model.pipeline_tag, f"{counted(model.downloads, 'download')} a month", label)
    return SearchResult(
        kind="model",
        title=model.id,
        url=f"https://huggingface.co/{model.id}",
        date=model.created_at,
        details=list(filter(None, details)),
    )


SOURCE = Source("Hugging Face", search, ("HF_TOKEN", "HUGGING_FACE_HUB_TOKEN"))
