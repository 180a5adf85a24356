"""Sends requests to Notion's API. The token goes to the operator's address and nowhere else."""

import json
from collections.abc import AsyncIterator, Iterable, Mapping
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, field
from typing import Annotated, Any, TypeVar
from urllib.parse import unquote, urlencode

import anyio
from pydantic import AfterValidator, BaseModel, Field, ValidationError

from quorum.core.masking import MASK, safe_line
from quorum.core.network import http
from quorum.team.integrations.errors import AWAIT_NEXT_TRY, GIVE_NEW_TOKEN, IntegrationError
from quorum.team.settings import TeamSettings

Shape = TypeVar("Shape", bound=BaseModel)
# An id ends up in addresses.
NotionId = Annotated[
    str, Field(pattern=r"^[0-9a-f-]{32,36}$"), AfterValidator(lambda text: text.replace("-", ""))
]

_VERSION = "2026-03-11"
_REPLY_BYTES = 16 * 1024 * 1024
_REPLY_SECONDS = 60
_LIMITED = (429, 529)
_UNSTATED_WAIT_SECONDS = 60
_ATTEMPTS = 4
_REMEDIES = {
    401: GIVE_NEW_TOKEN,
    403: "Let the connection read, update and insert content, and check the workspace's limits",
    404: "Check the database's link, and add the connection under the database's Connections",
}


class NotionText(BaseModel):
    plain_text: str


class _Group(BaseModel):
    option_ids: list[str]


class _Statuses(BaseModel):
    groups: list[_Group] = []


class NotionColumn(BaseModel):
    id: str
    type: str
    status: _Statuses = _Statuses()


class DataSource(BaseModel):
    """Holds the schema of a database's table."""

    id: NotionId
    title: list[NotionText] = []
    properties: dict[str, NotionColumn]

    def columns(self, kind: str) -> list[str]:
        return [name for name, column in self.properties.items() if column.type == kind]


class NotionPage(BaseModel):
    object: str = "page"
    id: NotionId
    properties: dict[str, dict[str, Any]] = {}


class _Source(BaseModel):
    id: NotionId


class _Database(BaseModel):
    data_sources: list[_Source] = Field(min_length=1)


class _Results(BaseModel):
    results: list[NotionPage]
    next_cursor: str | None = None


class _Refusal(BaseModel):
    message: str


@dataclass(frozen=True)
class Notion:
    _api: str
    _token: str = field(repr=False)
    _client: http.Client
    _patience: float

    async def source(self, source_id: str) -> DataSource:
        return await self.call("GET", f"/data_sources/{source_id}", DataSource)

    async def source_of(self, database_id: str) -> DataSource:
        """Return a database's only data source, or the data source with this id."""
        try:
            sources = (await self.call("GET", f"/databases/{database_id}", _Database)).data_sources
        except IntegrationError as error:
            if error.status in (400, 404):
                with suppress(IntegrationError):
                    return await self.source(database_id)
            raise
        if len(sources) > 1:
            raise IntegrationError(
                "That database has several data sources",
                remedy="Give the id of one, from Manage data sources in the database's settings",
            )
        return await self.source(sources[0].id)

    async def query(
        self, source: DataSource, columns: Iterable[str], most: int, **wanted: object
    ) -> list[NotionPage]:
        """Return up to `most` pages, each with the named columns."""
        # Notion gives a column's id already escaped.
        ids = [unquote(source.properties[name].id) for name in columns]
        path = f"/data_sources/{source.id}/query?{urlencode({'filter_properties': ids}, True)}"
        pages: list[NotionPage] = []
        while len(pages) < most:
            size = {"page_size": min(most - len(pages), 100)}
            reply = await self.call("POST", path, _Results, wanted | size)
            # A wiki lists the databases inside it beside its pages.
            pages += [each for each in reply.results if each.object == "page"]
            if not reply.next_cursor:
                break
            wanted["start_cursor"] = reply.next_cursor
        return pages

    async def call(
        self, method: str, path: str, shape: type[Shape], body: Mapping[str, object] | None = None
    ) -> Shape:
        for attempts_left in reversed(range(_ATTEMPTS)):
            response = await self._send(method, path, body)
            if response.status not in _LIMITED:
                break
            wait = _UNSTATED_WAIT_SECONDS if response.retry_after is None else response.retry_after
            if wait > self._patience or not attempts_left:
                cause = f"Notion's rate limit is reached, and lifts in {http.in_words(wait)}"
                raise IntegrationError(cause, remedy="Wait until then", wait=wait)
            await anyio.sleep(wait)
        if response.status >= 300:
            raise self._refusal(response)
        try:
            return shape.model_validate_json(response.body)
        except ValidationError:
            raise unreadable() from None

    async def _send(
        self, method: str, path: str, body: Mapping[str, object] | None
    ) -> http.Response:
        headers = {"Authorization": f"Bearer {self._token}", "Notion-Version": _VERSION}
        headers["Content-Type"] = "application/json"
        url, content = f"{self._api}/v1{path}", None if body is None else json.dumps(body).encode()
        try:
            with anyio.fail_after(_REPLY_SECONDS):
                return await self._client.send(
                    method, url, limit=_REPLY_BYTES, headers=headers, content=content
                )
        except (http.Unreachable, http.TooLarge, TimeoutError) as error:
            cause = f"The call to Notion failed: {str(error) or 'no whole reply came'}"
            raise IntegrationError(cause, remedy=AWAIT_NEXT_TRY) from None

    def _refusal(self, response: http.Response) -> IntegrationError:
        cause = f"Notion answered {response.status}"
        with suppress(ValidationError):
            said = _Refusal.model_validate_json(response.body).message
            cause += f": {safe_line(said.replace(self._token, MASK), 300)}"
        remedy = _REMEDIES.get(response.status, AWAIT_NEXT_TRY)
        return IntegrationError(cause, remedy=remedy, status=response.status)


def unreadable() -> IntegrationError:
    cause = "Notion's reply is not in the form that its API documents"
    return IntegrationError(cause, remedy=AWAIT_NEXT_TRY)


def plain(texts: Iterable[NotionText]) -> str:
    return safe_line("".join(text.plain_text for text in texts), 250)


@asynccontextmanager
async def notion_client(
    settings: TeamSettings, token: str, *, patience: float = 0
) -> AsyncIterator[Notion]:
    """Return a client that waits out a rate limit of up to `patience` seconds."""
    async with http.connect() as client:
        yield Notion(settings.notion_api_url, token, client, patience)
