"""Makes the random tokens behind keys, sessions and links. Only their digests are stored."""

import hashlib
import secrets

DAY = 24 * 3600


def new_token() -> str:
    return secrets.token_hex(24)


def digest_of(token: str) -> str:
    # A token has 192 random bits, so a slow hash would add nothing.
    return hashlib.sha256(token.encode(errors="replace")).hexdigest()
