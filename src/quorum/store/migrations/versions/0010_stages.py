"""Gives each stored call a stage and one reply, and each run the seed of its letters."""

import json
from typing import Any

from alembic import op
from sqlalchemy import text

revision = "0010"
down_revision = "0009"

# A damaged record is left as it is, so that it cannot lock the user out of the others.
_SEED = """
    UPDATE runs SET brief = json_set(brief, '$.letter_seed', lower(hex(randomblob(32))))
    WHERE json_valid(brief)
"""


def upgrade() -> None:
    db = op.get_bind()
    db.execute(text(_SEED))
    for call_id in db.scalars(text("SELECT id FROM calls WHERE json_valid(record)")).all():
        call = {"id": call_id}
        try:
            record = _staged(db.scalar(text("SELECT record FROM calls WHERE id = :id"), call))
        except (ValueError, LookupError, TypeError):
            continue
        db.execute(text("UPDATE calls SET record = :new WHERE id = :id"), call | {"new": record})


def _staged(record: str) -> str:
    call: dict[str, Any] = json.loads(record)
    call["stage"] = {0: "prove", 1: "find"}.get(call["round"], "examine")
    replies = [call.pop(kind, None) for kind in ("answer", "ballot", "proofs")]
    call["reply"] = next(filter(None, replies), None)
    if call["stage"] == "examine":
        call["covers"] = [f"{row} {call['round']}" for row in call["covers"]]
    return json.dumps(call)
