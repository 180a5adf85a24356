"""Sends HTTP requests through the user's proxy, without redirects or unbounded bodies."""

import ipaddress
import logging
import math
import os
import re
import time
from collections.abc import AsyncIterator, Mapping
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from dataclasses import dataclass, field
from email.utils import parsedate_to_datetime
from functools import cache
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

import anyio

import quorum
from quorum.core.network.proxies import proxy_for
from quorum.core.system.threads import run_quick

if TYPE_CHECKING:
    import ssl

    import httpx

_CONNECT_SECONDS = 15
_OTHER_TOOLS_CERTIFICATES = ("REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "NODE_EXTRA_CA_CERTS")
_STREAM_START = re.compile(rb"(?:\xef\xbb\xbf)?\s*(?:data|event|id|retry)?:")
_STREAM_END = re.compile(rb"\ndata: ?\[DONE\]\s*\Z")


class Unreachable(Exception):
    """No connection was made, so nothing was sent."""


class Dropped(Unreachable):
    """The connection broke before the reply was whole."""


class Silent(Dropped):
    """A stream was opened, and then nothing came for too long."""


class TooLarge(Exception):
    """The body passed the caller's limit."""


@dataclass(frozen=True)
class Response:
    status: int
    headers: Mapping[str, str]
    body: bytes

    def events(self) -> list[str] | None:
        """Return the data of each server-sent event, or None if the body is not a stream."""
        import httpx
        from httpx_sse import EventSource

        # The body decides, since gateways pass on the wrong content type in both directions.
        if not _STREAM_START.match(self.body):
            return None
        # The blank line ends a last event that the server left open.
        content = self.body.removeprefix(b"\xef\xbb\xbf") + b"\n\n"
        whole = httpx.Response(200, headers={"Content-Type": "text/event-stream"}, content=content)
        return [event.data for event in EventSource(whole).iter_sse() if event.data]

    @property
    def retry_after(self) -> float | None:
        """Return the seconds that `Retry-After` asks for, in either of its forms."""
        value = self.headers.get("retry-after", "")
        try:
            seconds = float(value)
        except ValueError:
            try:
                seconds = parsedate_to_datetime(value).timestamp() - time.time()
            except (ValueError, OverflowError):
                return None
        return max(seconds, 0) if math.isfinite(seconds) else None

    @property
    def resets_in(self) -> float | None:
        """Return the seconds until a limit is lifted, from whichever header the service uses."""
        if self.retry_after is not None:
            return self.retry_after
        if named := re.search(r"\bt=(\d{1,9})", self.headers.get("ratelimit", "")):
            return int(named[1])
        reset = self.headers.get("x-ratelimit-reset") or self.headers.get("ratelimit-reset", "")
        if not re.fullmatch(r"\d{1,13}", reset):
            return None
        # Some count the seconds that are left; others give the time, in seconds or milliseconds.
        return int(reset) if len(reset) < 10 else max(int(reset[:10]) - time.time(), 0)


@dataclass(frozen=True)
class Client:
    """The caller owns the deadline for a whole request."""

    _direct: bool
    _open: AsyncExitStack
    _pools: dict[tuple[str, str], "httpx.AsyncClient"] = field(default_factory=dict)

    async def send(
        self,
        method: str,
        url: str,
        *,
        limit: int,
        headers: Mapping[str, str],
        params: Mapping[str, str | int] | None = None,
        content: bytes | None = None,
        silence: float = math.inf,
    ) -> Response:
        """Send one request. An event stream may pause for at most `silence` seconds."""
        pool = await self._pool_for(url)
        import httpx

        try:
            async with pool.stream(
                method, url, headers=headers, params=params, content=content
            ) as reply:
                body = await _receive(reply, limit, silence)
        except (httpx.LocalProtocolError, httpx.InvalidURL, UnicodeError):
            # Their messages repeat the header or the address, and with it a key.
            raise Unreachable("the address or key holds a character that HTTP forbids") from None
        except (httpx.ConnectError, httpx.ConnectTimeout, httpx.ProxyError) as error:
            raise Unreachable(str(error) or "connecting timed out") from None
        except httpx.TimeoutException:
            raise Dropped("the connection timed out") from None
        except (httpx.HTTPError, OSError):
            raise Dropped("the connection broke before the reply was whole") from None
        return Response(reply.status_code, reply.headers, body)

    async def _pool_for(self, url: str) -> "httpx.AsyncClient":
        origin = urlsplit(url)[:2]
        if origin not in self._pools:
            pool = await run_quick(_new_pool, url, self._direct)
            self._pools[origin] = await self._open.enter_async_context(pool)
        return self._pools[origin]


async def _receive(reply: "httpx.Response", limit: int, silence: float) -> bytes:
    is_stream = "text/event-stream" in reply.headers.get("content-type", "")
    body = bytearray()
    with anyio.move_on_after(silence if is_stream else None) as pause:
        async for chunk in reply.aiter_bytes():
            body += chunk
            if len(body) > limit:
                raise TooLarge
            if is_stream:
                pause.deadline = anyio.current_time() + silence
                # Some servers keep the connection open after their last event.
                if _STREAM_END.search(body[-32:]):
                    break
    if pause.cancelled_caught:
        raise Silent(f"its stream was silent for {in_words(silence)}")
    return bytes(body)


@asynccontextmanager
async def connect(*, direct: bool = False) -> AsyncIterator[Client]:
    """Return a client that follows the standard proxy variables, unless it is `direct`."""
    async with AsyncExitStack() as pools:
        yield Client(direct, pools)


def is_loopback(url: str) -> bool:
    host = urlsplit(url).hostname or ""
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def in_words(seconds: float) -> str:
    """Describe a wait, as in "40 s" or "about 3 h"."""
    for unit, length in (("days", 86_400), ("h", 3600), ("min", 60)):
        if seconds >= 2 * length:
            return f"about {round(seconds / length)} {unit}"
    return f"{math.ceil(seconds)} s"


def _new_pool(url: str, direct: bool) -> "httpx.AsyncClient":
    """This runs in a thread, since it imports httpx and reads the certificates."""
    import httpx

    # httpx logs each address at INFO, with any key in its query.
    logging.getLogger("httpx").setLevel(logging.WARNING)
    others = tuple(filter(None, map(os.environ.get, _OTHER_TOOLS_CERTIFICATES)))
    try:
        certificates = _certificates(
            os.environ.get("SSL_CERT_FILE"), os.environ.get("SSL_CERT_DIR"), others
        )
    except OSError:
        raise Unreachable("the certificates in SSL_CERT_FILE cannot be loaded") from None
    try:
        return httpx.AsyncClient(
            verify=certificates,
            proxy=None if direct or is_loopback(url) else proxy_for(url),
            trust_env=False,
            timeout=httpx.Timeout(None, connect=_CONNECT_SECONDS),
            headers={"User-Agent": f"code-quorum/{quorum.__version__}"},
        )
    except (ImportError, ValueError, httpx.InvalidURL):
        raise Unreachable(
            "the proxy in HTTPS_PROXY, HTTP_PROXY or ALL_PROXY cannot be used as it is set"
        ) from None


@cache
def _certificates(
    file: str | None, folder: str | None, others: tuple[str, ...]
) -> "ssl.SSLContext":
    """Trust the system's store, and the certificates that the environment names."""
    import ssl

    import truststore

    context = truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    if file or folder:
        context.load_verify_locations(file or None, folder or None)
    for path in others:
        # A stale setting that was meant for another tool must not stop us.
        with suppress(OSError):
            context.load_verify_locations(path)
    return context
