"""Handles what all sources share: the token, the request, and the reading of a refusal."""

import json
import os
from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import TypeVar

import anyio
from pydantic import BaseModel, ValidationError

from quorum.core.masking import MASK
from quorum.core.network import http
from quorum.core.text import one_line
from quorum.research.model import SearchResult, SourceError
from quorum.research.query import Query

Record = TypeVar("Record", bound=BaseModel)

FAILURES = (SourceError, TimeoutError, http.Unreachable, http.TooLarge)
EXTRA_SECONDS = 6
"""Follow-up requests get this much time. They only add to what a source has found."""

_MAX_BODY_BYTES = 8 * 2**20
_LONGEST_WAIT = 2
_LATER = "Try again later"


@dataclass(frozen=True)
class Source:
    title: str
    search: Callable[["Service", Query], Awaitable[list[SearchResult]]]
    token_variables: tuple[str, ...] = ()
    token_is_ours: Callable[[], bool] = lambda: True
    """This returns False if the same variables hold the token of another server."""


@dataclass(frozen=True)
class Service:
    """Makes one source's requests. It holds that source's token and no other."""

    source: Source
    client: http.Client

    async def get(
        self, url: str, params: Mapping[str, str | int], headers: Mapping[str, str] = {}
    ) -> http.Response:
        """Return the reply, whatever its status. A very short rate limit is waited out."""
        if token := self._token()[1]:
            headers = {**headers, "Authorization": f"Bearer {token}"}

        async def send() -> http.Response:
            return await self.client.send(
                "GET", url, params=params, headers=headers, limit=_MAX_BODY_BYTES
            )

        response = await send()
        wait = response.retry_after
        if _is_rate_limit(response) and wait is not None and wait <= _LONGEST_WAIT:
            await anyio.sleep(wait)
            return await send()
        return response

    def data(self, response: http.Response) -> object:
        """Return the JSON of a successful reply."""
        if response.status != 200:
            raise self.refusal(response)
        if (data := json_of(response)) is None:
            raise malformed()
        return data

    def records(self, response: http.Response, shape: type[Record], *path: str) -> list[Record]:
        """Return the list at `path` in the reply's JSON, without the unreadable records."""
        listed = self.data(response)
        for key in path:
            listed = listed.get(key) if isinstance(listed, dict) else None
        if _message(response):
            raise self.refusal(response)
        if not isinstance(listed, list):
            raise malformed()
        records = []
        for item in listed:
            with suppress(ValidationError):
                records.append(shape.model_validate(item))
        if listed and not records:
            raise malformed()
        return records

    def refusal(self, response: http.Response, said: str | None = None) -> SourceError:
        variable, token = self._token()
        said = said or _message(response)
        said = one_line(said.replace(token, MASK) if token else said, 200)
        detail = f"(HTTP {response.status}){': ' if said else ''}{said}"
        if _is_rate_limit(response):
            wait = response.resets_in
            remedy = f"Try again in {http.in_words(wait)}" if wait else _LATER
            if variable and not token:
                remedy += f", or set {variable} for a higher limit"
            return SourceError(f"Rate-limited {detail}", remedy=remedy, code="rate_limit")
        if response.status in (401, 402, 403) and variable:
            remedy = f"Correct or unset {variable}" if token else f"Set {variable}"
            return SourceError(f"Access was refused {detail}", remedy=remedy, code="auth")
        if 300 <= response.status < 400:
            return SourceError(f"It redirected, which is never followed {detail}", remedy=_LATER)
        remedy = "Reword the topic" if response.status in (400, 422) else _LATER
        return SourceError(f"It reported an error {detail}", remedy=remedy)

    def _token(self) -> tuple[str | None, str]:
        """Return the variable that holds this source's token, or that could, and the token."""
        for variable in self.source.token_variables if self.source.token_is_ours() else ():
            if token := os.environ.get(variable, "").strip():
                return variable, token
        return next(iter(self.source.token_variables), None), ""


def malformed() -> SourceError:
    return SourceError("Its reply could not be read", remedy=_LATER, code="malformed")


def json_of(response: http.Response) -> object:
    try:
        return json.loads(response.body)
    except (ValueError, RecursionError):
        return None


def _message(response: http.Response) -> str:
    match json_of(response):
        case {"message": said} | {"errMsg": said} | {"error": said} | {"errCode": said} if said:
            return str(said)
    return ""


def _is_rate_limit(response: http.Response) -> bool:
    if response.status == 403:  # GitHub usually reports a rate limit as 403.
        return (
            response.retry_after is not None
            or response.headers.get("x-ratelimit-remaining") == "0"
            or b"rate limit" in response.body.lower()
        )
    return (
        response.status == 429
        or (response.status == 503 and response.retry_after is not None)
        or response.body[:100].strip().lower().startswith(b"rate exceeded")
    )
