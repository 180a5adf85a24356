"""Reads and writes a board's memory, and keeps its two indexes in step.

A row's text never changes, so that no vector goes stale. An edit is a new row under the old number.
"""

import hashlib
from collections.abc import Sequence

from sqlalchemy import ColumnElement, select

from quorum.core.errors import UsageError
from quorum.plans import validation
from quorum.plans.records import Actor, MemoryEntry
from quorum.plans.storage.repository import BoardStore
from quorum.store.tables.plans import memories

_CURRENT = memories.c.superseded_by.is_(None)


def by_row(store: BoardStore, rows: Sequence[int]) -> list[MemoryEntry]:
    """Return the current entries among these rows, in the same order."""
    # Without the board in the query, the database looks the rows up by their key.
    query = select(memories).where(memories.c.id.in_(rows), _CURRENT)
    found = {row.id: row for row in store.db.execute(query) if row.project == store.key}
    ours = (found[row] for row in rows if row in found)
    return [store.parse(memories, MemoryEntry, row.number, row.record) for row in ours]


def newest(
    store: BoardStore, limit: int, *where: ColumnElement[bool], offset: int = 0
) -> list[MemoryEntry]:
    query = select(memories).where(memories.c.project == store.key, _CURRENT, *where)
    rows = store.db.execute(query.order_by(memories.c.number.desc()).limit(limit).offset(offset))
    return [store.parse(memories, MemoryEntry, row.number, row.record) for row in rows]


def texts_after(store: BoardStore, row: int, limit: int) -> dict[int, str]:
    """Return the oldest current entries after this row, each by its row."""
    query = select(memories.c.id).where(memories.c.project == store.key, memories.c.id > row)
    rows = store.db.scalars(query.where(_CURRENT).order_by(memories.c.id).limit(limit)).all()
    return {row: entry.content for row, entry in zip(rows, by_row(store, rows), strict=True)}


def add(store: BoardStore, entry: MemoryEntry, **facts: str) -> bool:
    """Store the entry and set its number. Return True if an earlier one has the same text."""
    same = select(memories.c.number).filter_by(project=store.key, digest=_digest(entry))
    if number := store.db.scalar(same.where(_CURRENT)):
        entry.number = number
        return True
    entry.number = store.next_number(memories)
    _insert(store, entry)
    by = Actor(entry.agent, entry.owner)
    store.log("remembered", by, entry_id=entry.id, type=entry.type, **facts)
    return False


def stored(store: BoardStore, typed: str) -> MemoryEntry:
    """Return the entry with this id, even if it is superseded."""
    row = store.db.execute(select(memories).where(*_named(store, typed))).first()
    if row is None or row.superseded_by == row.id:
        raise validation.unknown("entry", typed, "`query_memory` and `quorum memory` find entries")
    return store.parse(memories, MemoryEntry, row.number, row.record)


def current(store: BoardStore, typed: str) -> MemoryEntry:
    """Return the entry with this id, or say what has become of it."""
    entry = stored(store, typed)
    if later := successor(store, typed):
        raise UsageError(
            f"{entry.id} is superseded already, by {later}",
            remedy="Change that one, if it is wrong too",
            code="conflict",
        )
    return entry


def predecessors(store: BoardStore, typed: str, limit: int) -> list[str]:
    """Return the ids of the latest entries that this one has superseded."""
    query = select(memories.c.number).filter_by(project=store.key, superseded_by=_row(store, typed))
    numbered = query.where(memories.c.number.is_not(None)).order_by(memories.c.number.desc())
    return [f"M{number}" for number in store.db.scalars(numbered.limit(limit))]


def successor(store: BoardStore, typed: str) -> str | None:
    """Return the id of the entry that superseded this one. A deleted entry is its own."""
    later = select(memories.c.superseded_by).where(*_named(store, typed)).scalar_subquery()
    number = store.db.scalar(
        select(memories.c.number).where(memories.c.id == later.correlate(None))
    )
    return f"M{number}" if number else None


def supersede(store: BoardStore, old: str, new: MemoryEntry) -> None:
    _hide(store, _row(store, old), superseded_by=_row(store, new.id))


def replace(store: BoardStore, entry: MemoryEntry) -> None:
    """Erase the entry that has this one's number, and store this one in its place."""
    old = erase(store, entry.id)
    store.db.execute(memories.update().filter_by(id=old).values(number=None))
    new = _insert(store, entry)
    earlier = memories.c.project == store.key, memories.c.superseded_by == old
    store.db.execute(memories.update().where(*earlier).values(superseded_by=new))


def erase(store: BoardStore, typed: str) -> int:
    """Erase an entry's text, and return its row. That stays, so that its number is not reused."""
    row = _row(store, typed)
    _hide(store, row, superseded_by=row, record="{}", digest="")
    return row


def _insert(store: BoardStore, entry: MemoryEntry) -> int:
    values = {"project": store.key, "number": entry.number, "digest": _digest(entry)}
    values["record"] = entry.model_dump_json(exclude={"number"})
    row: int = store.db.execute(memories.insert().returning(memories.c.id), values).scalar_one()
    store.storage.text.add(store.db, store.key, row, " ".join([entry.content, *entry.concepts]))
    return row


def _hide(store: BoardStore, row: int, **values: object) -> None:
    store.db.execute(memories.update().filter_by(id=row).values(values))
    store.storage.text.remove(store.db, store.key, row)
    store.storage.vectors.remove(store.db, store.key, row)


def _row(store: BoardStore, typed: str) -> int:
    return int(store.db.execute(select(memories.c.id).where(*_named(store, typed))).scalar_one())


def _named(store: BoardStore, typed: str) -> tuple[ColumnElement[bool], ...]:
    return memories.c.project == store.key, memories.c.number == validation.number(typed, "M")


def _digest(entry: MemoryEntry) -> str:
    return hashlib.sha256(entry.content.encode()).hexdigest()
