"""Removes the credentials in a seat's address and headers from the stored runs."""

import json
import re
from urllib.parse import parse_qsl, unquote, urlsplit

from alembic import op
from sqlalchemy import text

from quorum.core.masking import MASK
from quorum.core.masking.addresses import keys_in_path, public_address

revision = "0008"
down_revision = "0007"

# The records are edited as text, so that a damaged one is cleaned too.
_STRING = r'"(?:[^"\\]|\\.)*+"'
_ADDRESS = re.compile(rf'"base_url": ?({_STRING})')
_HEADERS = re.compile(rf'"headers": ?\{{(?:{_STRING}: ?{_STRING}(?:, ?)?)+\}}')
_CAUSE = re.compile(rf'"cause": ?{_STRING}')


def upgrade() -> None:
    db = op.get_bind()
    for run_id in db.scalars(text("SELECT id FROM runs")).all():
        run = {"id": run_id}
        stored = db.scalar(text("SELECT CAST(brief AS TEXT) FROM runs WHERE id = :id"), run)
        brief, secrets = _cleaned(stored)
        if brief == stored:
            continue
        # The roster's hash covers the address, so a weak password could be guessed from it.
        db.execute(
            text("UPDATE runs SET brief = :brief, roster = id WHERE id = :id"),
            run | {"brief": brief},
        )
        calls = db.execute(text("SELECT id, record FROM calls WHERE run_id = :id"), run).all()
        for call_id, record in calls:
            db.execute(
                text("UPDATE calls SET record = :record WHERE id = :id"),
                {"id": call_id, "record": _without_echoes(record, secrets)},
            )


def _cleaned(brief: str) -> tuple[str, list[str]]:
    secrets: list[str] = []

    def clean(found: re.Match[str]) -> str:
        try:
            url = json.loads(found[1])
            if (public := public_address(url)) == url:
                return found[0]
        except ValueError:
            return '"base_url":null,"withheld":true'
        parts = urlsplit(url)
        login = parts.password or parts.username or ""
        secrets.extend([login, unquote(login), parts.query, *keys_in_path(url)])
        secrets.extend(value for _, value in parse_qsl(parts.query))
        return f'"base_url":{json.dumps(public)},"withheld":true'

    brief = _HEADERS.sub('"headers":{},"withheld":true', _ADDRESS.sub(clean, brief))
    return brief, sorted((each for each in secrets if len(each) >= 4), key=len, reverse=True)


def _without_echoes(record: str, secrets: list[str]) -> str:
    """Mask the credentials that a server repeated in its error."""

    def clean(found: re.Match[str]) -> str:
        cause = json.loads(f"{{{found[0]}}}")["cause"]
        for secret in secrets:
            cause = cause.replace(secret, MASK)
        return f'"cause":{json.dumps(cause)}'

    try:
        return _CAUSE.sub(clean, record)
    except (ValueError, TypeError):
        return record
