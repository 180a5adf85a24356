"""Keeps the replies that could not be used, whichever part of a call turned them down."""

from quorum.seats.model import Request
from quorum.seats.redaction import scrub

_LONGEST_KEPT = 200_000


def keep_unreadable(request: Request, reply: str) -> None:
    """Store a reply that cannot be used, for `quorum show RUN --raw` and for the verdict."""
    if reply.strip():
        masked = scrub(request.seat, reply)[:_LONGEST_KEPT]
        request.progress.unreadable.append(masked.encode(errors="replace").decode())
