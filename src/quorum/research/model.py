"""Defines what a search returns. `Digest` is also the JSON of `quorum research --json`."""

from typing import Annotated, Literal
from urllib.parse import quote

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, computed_field

from quorum.core.errors import QuorumError
from quorum.core.problem import Problem
from quorum.core.text import one_line

Kind = Literal["paper", "library", "repository", "model"]


def _line(limit: int) -> AfterValidator:
    return AfterValidator(lambda text: one_line(text, limit) if text else text)


class _ResearchModel(BaseModel):
    model_config = ConfigDict(frozen=True)


class SearchResult(_ResearchModel):
    """Holds one result. A third party wrote its text, so that is made inert and short."""

    kind: Kind
    title: Annotated[str, _line(300)]
    url: Annotated[str, AfterValidator(lambda url: quote(url[:400], "/:", errors="replace"))]
    summary: Annotated[str | None, _line(700)] = None
    authors: list[Annotated[str, _line(80)]] = []
    date: Annotated[str | None, AfterValidator(lambda date: date and one_line(date[:10]))] = None
    doi: Annotated[str | None, _line(200)] = None
    details: list[Annotated[str, _line(60)]] = []
    """These are short facts, such as "236 citations" or "archived"."""
    sources: list[str] = []


class SourceReport(_ResearchModel):
    name: str
    count: int = 0
    error: Problem | None = None


class Digest(_ResearchModel):
    schema_version: int = Field(default=1, serialization_alias="schema")
    topic: str
    exploratory: bool
    sources: list[SourceReport]
    results: list[SearchResult]

    model_config = ConfigDict(serialize_by_alias=True)

    @computed_field  # type: ignore[prop-decorator]
    @property
    def failed(self) -> bool:
        """Return whether every source failed."""
        return all(source.error for source in self.sources)


class SourceError(QuorumError):
    """One source gave nothing usable; the others go on."""

    code = "provider"
