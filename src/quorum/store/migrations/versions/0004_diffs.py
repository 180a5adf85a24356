"""Moves each run's diff out of its record."""

import json
from typing import Any

from alembic import op
from sqlalchemy import Column, ForeignKey, String, Text, text

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    diffs = op.create_table(
        "diffs",
        Column("run_id", String, ForeignKey("runs.id", ondelete="CASCADE"), primary_key=True),
        Column("parts", Text, nullable=False),
    )
    db = op.get_bind()
    for run_id in db.scalars(text("SELECT id FROM runs")).all():
        stored = db.scalar(text("SELECT brief FROM runs WHERE id = :id"), {"id": run_id})
        try:
            spec = json.loads(stored)
            parts = spec["material"].pop("parts")
            spec["material"]["part_count"] = len(parts)
            spec["names_in_diff"] = _names_in(parts, spec["seats"])
        except (ValueError, LookupError, TypeError, AttributeError):
            # One damaged run must not lock the user out of the others.
            continue
        db.execute(diffs.insert().values(run_id=run_id, parts=json.dumps(parts)))
        db.execute(
            text("UPDATE runs SET brief = :spec WHERE id = :id"),
            {"spec": json.dumps(spec), "id": run_id},
        )


def _names_in(parts: list[list[dict[str, str]]], seats: list[dict[str, Any]]) -> list[str]:
    diff = "\n".join(file["text"] for part in parts for file in part).lower()
    names = set()
    for seat in seats:
        model = (seat["model"] or "").lower()
        names |= {seat["name"].lower(), model, model.rpartition("/")[2]}
    return sorted(name for name in names if name and name in diff)
