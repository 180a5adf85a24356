"""Encrypts an organisation's secrets with a key that the database never holds."""

import hashlib
import os
import secrets
from base64 import b64decode, b64encode
from contextlib import suppress

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM

from quorum.core.system.locks import lock
from quorum.team.integrations.errors import IntegrationError
from quorum.team.settings import PREFIX, TeamSettings

KEY_FILE = "secret-key"
_NONCE_BYTES = 12


def encrypt(settings: TeamSettings, secret: str, place: str) -> str:
    """`place` says whose secret this is, so that a copy in another row cannot be decrypted."""
    nonce = os.urandom(_NONCE_BYTES)
    cipher = _cipher(_key(settings) or _new_key(settings))
    return b64encode(nonce + cipher.encrypt(nonce, secret.encode(), place.encode())).decode()


def decrypt(settings: TeamSettings, stored: str, place: str) -> str:
    nonce, sealed = (data := b64decode(stored))[:_NONCE_BYTES], data[_NONCE_BYTES:]
    old = [settings.old_secret_key.get_secret_value()] if settings.old_secret_key else []
    for key in (_key(settings), *old):
        with suppress(InvalidTag):
            return _cipher(key).decrypt(nonce, sealed, place.encode()).decode()
    raise IntegrationError(
        "The stored secret cannot be decrypted with the server's present key",
        remedy=f"Ask the operator to restore {PREFIX}SECRET_KEY, or give the secret again",
    )


def _cipher(key: str) -> AESGCM:
    return AESGCM(hashlib.sha256(key.encode(errors="replace")).digest())


def _key(settings: TeamSettings) -> str:
    if settings.secret_key:
        return settings.secret_key.get_secret_value()
    file = settings.data_folder / KEY_FILE
    return file.read_text().strip() if file.exists() else ""


def _new_key(settings: TeamSettings) -> str:
    # Processes that share PostgreSQL need not share a folder, and a container's is lost.
    if settings.database_url:
        raise IntegrationError(
            "The server has no key to encrypt tokens with",
            remedy=f"Ask its operator to set {PREFIX}SECRET_KEY",
        )
    with lock(settings.data_folder):
        if not _key(settings):
            draft = settings.data_folder / f"{KEY_FILE}.new"
            draft.touch(mode=0o600)
            with draft.open("w") as file:
                file.write(f"{secrets.token_hex(32)}\n")
                file.flush()
                os.fsync(file.fileno())
            draft.replace(settings.data_folder / KEY_FILE)
    return _key(settings)
