"""Makes the random tokens behind keys, sessions and links. Only their digests are stored."""

import hashlib
import secrets

from quorum.core.errors import UsageError

DAY = 24 * 3600


def new_token() -> str:
    return secrets.token_hex(24)


def digest_of(token: str) -> str:
    # A token has 192 random bits, so a slow hash would add nothing.
    return hashlib.sha256(token.encode(errors="replace")).hexdigest()


def spent(what: str, remedy: str) -> UsageError:
    return UsageError(f"This {what} has been used, or has expired", remedy=remedy, code="spent")
