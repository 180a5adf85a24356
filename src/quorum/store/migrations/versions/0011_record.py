"""Adds the record of rows, in which the last review of each line waits to be entered.

A row's standing used to be worked out on reading. It is now stored, as its run's report showed it.
"""

import json
from typing import Any

from alembic import op
from sqlalchemy import Boolean, Column, Float, ForeignKey, String, Text, text

revision = "0011"
down_revision = "0010"

Json = dict[str, Any]

_WAITING = """
    INSERT INTO record (run_id, project, created_at, lasts)
    SELECT id, project, created_at, 1 FROM runs
    WHERE followed_by IS NULL AND (line IS NOT NULL OR (workflow = 'review' AND gate = 'closed'))
"""
_KEYS = """
    UPDATE decisions SET evidence = json_set(evidence, '$.key', run_id || ':' || row_id)
    WHERE json_valid(evidence)
"""
# Of the lines, only those of pull requests and tasks still link reviews.
_LINES = """
    UPDATE runs SET brief = json_remove(brief, '$.line')
    WHERE json_valid(brief) AND line NOT LIKE 'pr:%' AND line NOT LIKE 'task:%'
"""


def upgrade() -> None:
    op.create_table(
        "record",
        Column("run_id", String, primary_key=True),
        Column("project", String, nullable=False),
        Column("created_at", Float, nullable=False),
        Column("lasts", Boolean, nullable=False),
        Column("entry", Text),
    )
    op.create_index("record_by_project", "record", ["project"])
    op.create_table(
        "record_terms",
        Column("term", String, primary_key=True),
        Column("run_id", String, ForeignKey("record.run_id", ondelete="CASCADE"), primary_key=True),
    )
    op.create_index("record_terms_by_run", "record_terms", ["run_id"])
    db = op.get_bind()
    for statement in (_WAITING, _KEYS, _LINES):
        db.exec_driver_sql(statement)
    op.drop_index("runs_by_line")
    op.drop_column("runs", "followed_by")
    op.drop_column("runs", "line")
    for run_id in db.scalars(text("SELECT id FROM runs WHERE json_valid(matrix)")).all():
        run = {"id": run_id}
        try:
            matrix = _matrix(db.scalar(text("SELECT matrix FROM runs WHERE id = :id"), run), run_id)
        except (ValueError, LookupError, TypeError, AttributeError):
            # One damaged run must not lock the user out of the others.
            continue
        db.execute(text("UPDATE runs SET matrix = :new WHERE id = :id"), run | {"new": matrix})


def _matrix(stored: str, run_id: str) -> str:
    matrix = json.loads(stored)
    closed = matrix.pop("closed", []) + matrix.pop("closed_before", [])
    matrix["hidden"] = closed + matrix.pop("set_aside", [])
    for row in matrix.get("rows", []) + matrix["hidden"]:
        row["key"] = f"{run_id}:{row['id']}"
        _add_standing(row)
        if carried := row.get("carried"):
            carried["changed"] = carried.get("due", False)
            if carried.get("state") == "refuted" and len(carried.get("refutations", [])) >= 2:
                carried["rest"] = "refuted"
            if row in closed:
                carried["rest"] = "fixed"
                # What fixed the row is not known, so any change has it examined again.
                unknown = [{"path": "", "state": ""}]
                carried["grounds"] = [] if carried.get("code_changed") else unknown
    for row in matrix.get("no_longer_raised", []):
        row["set_aside"] = "fixed" if row.get("outcome") == "fixed" else None
    return json.dumps(matrix)


def _add_standing(row: Json) -> None:
    members, carried, proof = row["members"], row.get("carried") or {}, row.get("proof") or {}
    raisers = {each["seat"] for each in members} - {"(earlier)", "(earlier host)"}
    confirmers, refuters = (
        {vote["seat"] for vote in row.get("votes", []) if vote["vote"] == choice}
        for choice in ("confirm", "refute")
    )
    for vote in row.get("votes", []):
        vote["withdraws"] = vote["seat"] in raisers & refuters
    row["set_aside"] = None
    if row.get("dismissed"):
        row["set_aside"] = "dismissed"
    elif all(each.get("out_of_scope") for each in members):
        row["set_aside"] = "out-of-scope"
    elif _was_refuted(row, raisers, confirmers, refuters):
        row["set_aside"] = "refuted"
    is_backed = confirmers - raisers or proof.get("status") in ("regression", "shown")
    is_backed = is_backed or carried.get("state") == "blocking" or len(raisers) > 1
    is_cited = is_backed or any(each["citation"] != "false" for each in members)
    is_serious = any(each.get("severity") in ("critical", "high") for each in members)
    row["blocks"] = bool(is_serious and is_cited and not row["set_aside"])


def _was_refuted(row: Json, raisers: set[str], confirmers: set[str], refuters: set[str]) -> bool:
    needed = len((raisers - refuters) | confirmers)
    if carried := row.get("carried"):
        if not raisers:
            return bool(carried["state"] == "refuted")
        if carried["state"] == "refuted" and not carried["code_changed"]:
            outweighed = needed > max(len(carried["refutations"]), carried["support"])
            if not (outweighed or (carried["due"] and confirmers)):
                return True
        has_earlier = any(each["seat"].startswith("(earlier") for each in row["members"])
        if carried["state"] == "blocking" and (carried["accepted"] or has_earlier):
            return False
        needed = needed if carried["code_changed"] else max(needed, carried["support"])
    if (row.get("proof") or {}).get("status") == "regression":
        return not confirmers and len(refuters) >= max(needed, 2)
    return len(refuters) >= max(needed, 1)
