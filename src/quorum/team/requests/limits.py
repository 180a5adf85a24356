"""Counts what is used in a period. The counts are in the database, so all processes share them."""

import time

from sqlalchemy import case

from quorum.team.context import Team
from quorum.team.database.base import upsert
from quorum.team.database.tables import allowances
from quorum.team.errors import OverLimit


def spend(team: Team, name: str, limit: int, seconds: float, refusal: str) -> None:
    """Count one use, and refuse it if the period that began with the first has had `limit`."""
    now, stored = time.time(), allowances.c
    is_over = stored.ends_at <= now
    later = {
        "used": case((is_over, 1), else_=stored.used + 1),
        "ends_at": case((is_over, now + seconds), else_=stored.ends_at),
    }
    with team.database.writing(f"allowance {name}") as db:
        first = upsert(db, allowances).values(name=name, used=1, ends_at=now + seconds)
        counted = first.on_conflict_do_update(index_elements=["name"], set_=later)
        used, ends_at = db.execute(counted.returning(stored.used, stored.ends_at)).one()
    if used > limit:
        raise OverLimit(refusal, seconds=ends_at - now)
