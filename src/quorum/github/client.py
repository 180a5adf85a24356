"""Sends requests to GitHub's REST API. The token goes to the configured API and nowhere else."""

import json
import os
import subprocess
from collections.abc import AsyncGenerator, AsyncIterator, Callable, Mapping
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, field
from typing import Generic, Self, TypeVar
from urllib.parse import urlencode, urlsplit

import anyio
from pydantic import BaseModel, TypeAdapter, ValidationError

from quorum.core.errors import QuorumError, UsageError
from quorum.core.masking import MASK, safe_line
from quorum.core.network import http

T = TypeVar("T")

_PUBLIC_API = "https://api.github.com"
_HEADERS = {
    "Accept": "application/vnd.github+json",
    "Content-Type": "application/json",
    "X-GitHub-Api-Version": "2022-11-28",
}
_REPLY_BYTES = 64 * 1024 * 1024
_REPLY_SECONDS = 60
_GH_SECONDS = 15
_ATTEMPTS = 4
_BACKOFF_SECONDS = 0.25
_SECONDARY_LIMIT_SECONDS = 60
_TOO_QUICK_SECONDS = (2, 15, 60, 60)
MAX_PAGES = 100

GET_A_TOKEN = "Set GH_TOKEN or GITHUB_TOKEN, or run `gh auth login`"
_REMEDIES = {
    401: f"{GET_A_TOKEN}; the present token is missing, wrong or expired",
    403: "Give the token access to the repository; posting needs `pull-requests: write`",
    404: f"Check the number. A private repository needs a token that can read it. {GET_A_TOKEN}",
}


class GitHubError(QuorumError):
    code = "github"

    def __init__(
        self, cause: str, *, remedy: str, status: int | None = None, wait: float | None = None
    ) -> None:
        super().__init__(cause, remedy=remedy)
        self.status = status
        """This is set only if GitHub refused the request itself, so never for a rate limit."""
        self.wait = wait
        """This gives the seconds until a rate limit lifts."""


@dataclass(frozen=True)
class Site:
    """Stands for github.com, or for the Enterprise server that GITHUB_API_URL names."""

    api: str

    @classmethod
    def configured(cls) -> Self:
        api = os.environ.get("GITHUB_API_URL", "").strip().rstrip("/") or _PUBLIC_API
        with suppress(ValueError):
            url = urlsplit(api)
            private = url.scheme == "https" or (url.scheme == "http" and http.is_loopback(api))
            if private and url.hostname and url.port != 0 and not set(api) & set("@?# "):
                return cls(api)
        raise UsageError(
            "GITHUB_API_URL is not a plain https:// address",
            remedy="Set it like https://github.example.com/api/v3, with no login in it",
        )

    @property
    def web(self) -> str:
        """Return the origin of its pages and its git repositories."""
        url = urlsplit(self.api.lower())
        return f"{url.scheme}://{url.netloc if url.path else url.netloc.removeprefix('api.')}"

    @property
    def graphql(self) -> str:
        """Return the address of the GraphQL API, which Enterprise has beside `/api/v3`."""
        return f"{self.api.removesuffix('/v3')}/graphql"

    @property
    def hosts(self) -> set[str]:
        """Return the host names of its repositories. A loopback API stands in for github.com."""
        own = str(urlsplit(self.web).hostname)
        return {own, "github.com"} if http.is_loopback(self.api) else {own}

    def find_token(self) -> str | None:
        for variable in ("GH_TOKEN", "GITHUB_TOKEN"):
            if token := os.environ.get(variable, "").strip():
                return token
        with suppress(OSError, subprocess.SubprocessError):
            done = subprocess.run(
                ("gh", "auth", "token", "--hostname", urlsplit(self.web).netloc),
                stdin=subprocess.DEVNULL,
                capture_output=True,
                timeout=_GH_SECONDS,
                check=True,
            )
            return done.stdout.decode(errors="replace").strip() or None
        return None


class _Answered(BaseModel, Generic[T]):
    data: T


@dataclass(frozen=True)
class GitHub:
    site: Site
    _token: str | None = field(repr=False)
    _client: http.Client
    _patience: float
    _notify: Callable[[str], object]

    async def call(self, method: str, path: str, shape: type[T], body: object = None) -> T:
        return _parsed(await self._request(method, path, body), shape)

    async def query(self, text: str, variables: Mapping[str, object], shape: type[T]) -> T:
        """Make a GraphQL call, whose refusals come with the status 200."""
        body = {"query": text, "variables": variables}
        response = await self._request("POST", "/graphql", body, url=self.site.graphql)
        if _parsed(response, dict[str, object]).get("errors"):
            refusal = f"GitHub refused a GraphQL call{self._error_detail(response)}"
            raise GitHubError(refusal, remedy=_REMEDIES[403])
        return _parsed(response, _Answered[shape]).data  # type: ignore[valid-type]

    async def listing(self, path: str, shape: type[T]) -> list[T]:
        """Return the items on all the pages of a list."""
        pages = self.pages(path, list[shape])  # type: ignore[valid-type]
        return [item async for page in pages for item in page]

    async def pages(self, path: str, shape: type[T], **query: str) -> AsyncGenerator[T]:
        # Pages are counted here, since following `Link` would let the server redirect the token.
        for page in range(1, MAX_PAGES + 1):
            wanted = urlencode(query | {"per_page": 100, "page": page})
            response = await self._request("GET", f"{path}?{wanted}")
            yield _parsed(response, shape)
            if 'rel="next"' not in response.headers.get("link", ""):
                return
        raise GitHubError(
            f"GitHub lists over {MAX_PAGES} pages for {path}", remedy="Use a smaller pull request"
        )

    async def _request(
        self, method: str, path: str, body: object = None, url: str | None = None
    ) -> http.Response:
        url, reads = url or self.site.api + path, method == "GET"
        attempt = 0
        while True:
            attempt += 1
            may_repeat = attempt < _ATTEMPTS
            response = await self._send(method, url, body)
            moved_to = response.headers.get("location", "")
            if response.status < 300:
                return response
            if (wait := _rate_limit(response, attempt)) is not None:
                limited = f"GitHub's rate limit is reached, and lifts in {http.in_words(wait)}"
                if wait > self._patience or not may_repeat:
                    remedy = "Try again then" if self._token else f"{GET_A_TOKEN}, or wait"
                    raise GitHubError(limited, remedy=remedy, wait=wait)
                self._notify(f"{limited}. Waiting.")
                await anyio.sleep(wait)
            # A write that got a 5xx may have been carried out, so only reads are repeated.
            elif may_repeat and reads and response.status >= 500:
                await anyio.sleep(_BACKOFF_SECONDS * attempt)
            elif may_repeat and response.status < 400 and moved_to.startswith(f"{self.site.api}/"):
                url = moved_to  # The repository was renamed.
            else:
                raise GitHubError(
                    f"GitHub answered {response.status} to {method} {path.partition('?')[0]}"
                    + self._error_detail(response),
                    remedy=_REMEDIES.get(response.status, "Try again later"),
                    status=response.status,
                )

    async def _send(self, method: str, url: str, body: object) -> http.Response:
        headers = _HEADERS | ({"Authorization": f"Bearer {self._token}"} if self._token else {})
        content = None if body is None else json.dumps(body).encode()
        try:
            with anyio.fail_after(_REPLY_SECONDS):
                return await self._client.send(
                    method, url, limit=_REPLY_BYTES, headers=headers, content=content
                )
        except TimeoutError:
            raise http.Dropped(f"it did not answer in {_REPLY_SECONDS} s") from None
        except http.TooLarge:
            raise http.Dropped("its reply is too large") from None

    def _error_detail(self, response: http.Response) -> str:
        try:
            reply = _parsed(response, dict[str, object])
        except GitHubError:
            return ""
        # `errors` holds strings for some calls and objects for others.
        errors = reply.get("errors")
        details = [reply, *errors] if isinstance(errors, list) else [reply]
        parts = (each.get("message") if isinstance(each, Mapping) else each for each in details)
        said = "; ".join(str(part) for part in parts if part)
        said = said.replace(self._token, MASK) if self._token else said
        return said and f": {safe_line(said, 300)}"


@asynccontextmanager
async def connect(
    site: Site, token: str | None, *, patience: float, notify: Callable[[str], object] = str
) -> AsyncIterator[GitHub]:
    """Return a client that waits out a rate limit of up to `patience` seconds, and says so."""
    try:
        async with http.connect(direct=http.is_loopback(site.api)) as client:
            yield GitHub(site, token, client, patience, notify)
    except http.Unreachable as error:
        raise GitHubError(
            f"The call to {site.api} failed: {error}",
            remedy="Check the network, the token and GITHUB_API_URL, then try again",
        ) from None


def _rate_limit(response: http.Response, attempt: int) -> float | None:
    """Return the seconds to wait if this is a rate limit. Any other 403 is about permission."""
    # The limit on new comments and reviews is reported as a fault of the request.
    if response.status == 422 and b"was submitted too quickly" in response.body:
        wait = response.retry_after
        return _TOO_QUICK_SECONDS[attempt - 1] if wait is None else wait
    if response.status not in (403, 429):
        return None
    if (wait := response.retry_after) is not None:
        return wait
    if response.headers.get("x-ratelimit-remaining") == "0" and response.resets_in is not None:
        return response.resets_in + 1
    if response.status == 429 or b"rate limit" in response.body.lower():
        return _SECONDARY_LIMIT_SECONDS
    return None


def _parsed(response: http.Response, shape: type[T]) -> T:
    try:
        return TypeAdapter(shape).validate_json(response.body)
    except ValidationError:
        raise GitHubError(
            "GitHub's reply is not in the form that its API documents",
            remedy="Check GITHUB_API_URL, which ends in /api/v3 for Enterprise Server",
        ) from None
