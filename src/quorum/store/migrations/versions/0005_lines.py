"""Links reviews into lines. The newest review of each branch and target starts its line."""

import json
from typing import Any

from alembic import op
from sqlalchemy import Column, String, Text, text

revision = "0005"
down_revision = "0004"

_REVIEWS = """
    SELECT id, project, brief FROM runs
    WHERE workflow = 'review' AND gate != 'closed' AND state != 'running'
    AND verdict IS NOT 'nothing-to-review'
    ORDER BY created_at
"""


def upgrade() -> None:
    op.add_column("runs", Column("line", String))
    op.add_column("runs", Column("followed_by", String))
    op.create_index("runs_by_line", "runs", ["project", "line", "followed_by"])
    op.add_column("diffs", Column("since", Text))
    db, newest = op.get_bind(), {}
    for run_id, project, spec in db.execute(text(_REVIEWS)).all():
        try:
            newest[project, _line(json.loads(spec))] = run_id
        except (ValueError, LookupError, TypeError):
            # One damaged run must not lock the user out of the others.
            continue
    for (_, line), run_id in newest.items():
        db.execute(
            text("UPDATE runs SET line = :line WHERE id = :id"), {"line": line, "id": run_id}
        )


def _line(spec: dict[str, Any]) -> str:
    material = spec["material"]
    branch = material["context"]["branch"]
    if material["pull_request"]:
        return f"pr:{material['pull_request']['repository']}#{material['pull_request']['number']}"
    return f"{spec['options']['subject'] or ''}@{branch or material['project']['root']}"
