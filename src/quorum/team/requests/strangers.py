"""Limits the requests that have no known key or sign-in, by their network address."""

import time
from collections import Counter

from quorum.team.accounts.tokens import digest_of
from quorum.team.errors import OverLimit

_MOST_KNOWN = 100_000


class Strangers:
    """Counts in one process, since a flood must be refused without asking the database."""

    def __init__(self) -> None:
        self._known: set[str] = set()
        self._counts = Counter[tuple[str, bool, bool]]()
        self._ends_at = 0.0

    def note(self, proof: str, *, is_valid: bool) -> None:
        """Remember whether a key or a cookie was recognised. This never lets anybody in."""
        if len(self._known) > _MOST_KNOWN:
            self._known.clear()
        (self._known.add if is_valid else self._known.discard)(digest_of(proof))

    def count(self, address: str, proof: str | None, path: str, limit: int) -> None:
        if proof and digest_of(proof) in self._known:
            return
        if (now := time.monotonic()) >= self._ends_at:
            self._counts, self._ends_at = Counter(), now + 60
        # A new key and a health check may share their address with a flood, as behind a proxy.
        kind = address, bool(proof), path == "/health"
        self._counts[kind] += 1
        if self._counts[kind] > limit:
            cause = f"Your network has made over {limit:,} requests in a minute without signing in"
            raise OverLimit(cause, seconds=self._ends_at - now)
