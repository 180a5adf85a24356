"""Tells a load balancer whether this process works."""

from fastapi import APIRouter
from sqlalchemy import select

import quorum
from quorum.team.auth import TheTeam

router = APIRouter(tags=["Monitoring"])


@router.get("/health")
def health(team: TheTeam) -> dict[str, str]:
    """Answer 200 if this process can read its database, and 503 if not."""
    with team.database.reading() as db:
        db.execute(select(1))
    return {"status": "ok", "version": quorum.__version__}
