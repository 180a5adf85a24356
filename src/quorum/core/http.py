"""Sends HTTP requests without redirects or unbounded bodies, and starts up off the event loop."""

import ipaddress
import logging
import math
import re
import time
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from dataclasses import dataclass
from email.utils import parsedate_to_datetime
from functools import cache
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

import quorum
from quorum.core.threads import run_quick

if TYPE_CHECKING:
    import ssl

    import httpx

_CONNECT_SECONDS = 15


class Unreachable(Exception):
    """No connection was made, so nothing was sent."""


class Dropped(Unreachable):
    """The connection broke before the reply was whole."""


class TooLarge(Exception):
    """The body passed the caller's limit."""


@dataclass(frozen=True)
class Response:
    status: int
    headers: Mapping[str, str]
    body: bytes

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
    """Only connecting has a time limit here. The caller owns the deadline."""

    _pool: "httpx.AsyncClient"

    async def send(
        self,
        method: str,
        url: str,
        *,
        limit: int,
        headers: Mapping[str, str],
        params: Mapping[str, str | int] | None = None,
        content: bytes | None = None,
    ) -> Response:
        import httpx

        body = bytearray()
        try:
            async with self._pool.stream(
                method, url, headers=headers, params=params, content=content
            ) as reply:
                async for chunk in reply.aiter_bytes():
                    body += chunk
                    if len(body) > limit:
                        raise TooLarge
        except (httpx.LocalProtocolError, httpx.InvalidURL, UnicodeError):
            # Their messages repeat the header or the address, and with it a key.
            raise Unreachable("the address or key holds a character that HTTP forbids") from None
        except (httpx.ConnectError, httpx.ConnectTimeout, httpx.ProxyError) as error:
            raise Unreachable(str(error) or "connecting timed out") from None
        except httpx.TimeoutException:
            raise Dropped("the connection timed out") from None
        except (httpx.HTTPError, OSError):
            raise Dropped("the connection broke before the reply was whole") from None
        return Response(reply.status_code, reply.headers, bytes(body))


@asynccontextmanager
async def connect(*, direct: bool = False) -> AsyncIterator[Client]:
    """Return a client that follows the standard proxy variables, unless it is `direct`."""
    async with await run_quick(_pool, direct) as pool:
        yield Client(pool)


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


def _pool(direct: bool) -> "httpx.AsyncClient":
    import httpx

    try:
        return httpx.AsyncClient(
            verify=_certificates(),
            trust_env=not direct,
            timeout=httpx.Timeout(None, connect=_CONNECT_SECONDS),
            headers={"User-Agent": f"code-quorum/{quorum.__version__}"},
        )
    except (ImportError, ValueError, httpx.InvalidURL):
        raise Unreachable(
            "HTTPS_PROXY, ALL_PROXY or NO_PROXY cannot be used as it is set"
        ) from None
    except OSError:
        raise Unreachable("the certificates in SSL_CERT_FILE cannot be loaded") from None


@cache
def _certificates() -> "ssl.SSLContext":
    """Load the certificates once, since that takes tens of milliseconds."""
    import httpx

    # httpx logs each address at INFO, with any key in its query.
    logging.getLogger("httpx").setLevel(logging.WARNING)
    return httpx.create_ssl_context()
