"""Stores messages between agents. They never change a task, and no prompt includes them."""

import time
from collections.abc import Mapping
from typing import Any

from sqlalchemy import select

from quorum.core.masking import safe_text
from quorum.pipeline.repository import moment
from quorum.pipeline.task import line
from quorum.store.database import writing
from quorum.store.tables.pipeline import messages, readers


def post(project: str, agent: str, kind: str, body: str) -> dict[str, object]:
    said = {"agent": line(agent, "--agent"), "kind": line(kind, "--kind"), "body": safe_text(body)}
    insert = messages.insert().values(project=project, at=time.time(), **said)
    with writing() as db:
        return _shown(db.execute(insert.returning(messages)).one()._asdict())


def read(project: str, agent: str, after: int | None, limit: int) -> list[dict[str, object]]:
    """Return the agent's unread messages, oldest first. With `after`, none is marked as read."""
    agent = line(agent, "--agent")
    reader = (readers.c.project == project, readers.c.agent == agent)
    with writing() as db:
        place = db.scalar(select(readers.c.last_read).where(*reader)) if after is None else after
        query = select(messages).where(messages.c.project == project, messages.c.id > (place or 0))
        found = db.execute(query.order_by(messages.c.id).limit(limit)).all()
        if found and after is None:
            db.execute(readers.delete().where(*reader))
            mark = {"project": project, "agent": agent, "last_read": found[-1].id}
            db.execute(readers.insert().values(mark))
    return [_shown(message._asdict()) for message in found]


def _shown(message: Mapping[str, Any]) -> dict[str, object]:
    words = {name: message[name] for name in ("agent", "kind", "body")}
    return {"id": message["id"], "at": moment(message["at"])} | words
