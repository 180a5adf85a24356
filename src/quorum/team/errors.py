"""Defines the refusals that have an HTTP status of their own. Any other UsageError is a 400."""

import math

from quorum.core.errors import Fault, QuorumError, UsageError


class NotSignedIn(UsageError):
    code = "not_signed_in"


class NotAllowed(UsageError):
    code = "not_allowed"


class NoSuchThing(UsageError):
    """Another organisation's id gets this too, so that nothing about it shows."""

    code = "unknown_id"


class OverLimit(UsageError):
    code = "over_limit"

    def __init__(self, cause: str, *, seconds: float, remedy: str | None = None) -> None:
        self.seconds = math.ceil(seconds)
        minutes = math.ceil(seconds / 60)
        wait = f"{self.seconds} s" if minutes <= 2 else f"{minutes} minutes"
        super().__init__(cause, remedy=remedy or f"Try again in {wait}")


_STATUSES = {
    "not_signed_in": 401,
    "not_allowed": 403,
    "not_yours": 403,
    "no_organisation": 403,
    "unknown_id": 404,
    "conflict": 409,
    "held": 409,
    "ruled": 409,
    "spent": 410,
    "too_large": 413,
    "over_limit": 429,
    "store_unavailable": 503,
    "mail_unavailable": 503,
}


def status_of(error: QuorumError) -> int:
    return _STATUSES.get(error.code, 500 if isinstance(error, Fault) else 400)
