"""Searches memory by vector, when the `semantic` extra is installed.

Vectors only find candidates. They never decide a clash or a duplicate, since opposite statements
come out almost equal. They are stored as blobs: many Pythons cannot load SQLite extensions.
"""

from importlib.util import find_spec
from typing import Any

from sqlalchemy import Connection, Select, exists, select

from quorum.core.errors import QuorumError
from quorum.plans.records import MemoryEntry
from quorum.plans.storage import embedding
from quorum.plans.storage.repository import load
from quorum.store.database import reading, writing
from quorum.store.tables.plans import memories, memory_vectors

_BATCH = 100
_CANDIDATES = 50

# This caches each project's entry numbers and vectors, which are only ever appended to.
_loaded: dict[str, tuple[list[int], Any]] = {}


def prepare(project: str, text: str) -> bytes | None:
    """Return the text's vector, if there is a model. It is slow, so hold no transaction."""
    if not (text and embedding.is_downloaded()) or trouble():
        return None
    catch_up(project)
    return embedding.embed(text)


def trouble() -> str | None:
    """Explain why only words are searched, if the user has started to set up vector search."""
    if not embedding.is_downloaded() and not all(map(find_spec, embedding.PACKAGES)):
        return None
    try:
        embedding.require_model()
    except QuorumError as error:
        return f"Only words were searched. {error}"
    return None


def catch_up(project: str) -> int:
    """Embed the next batch of entries, oldest first, and return how many there were."""
    with reading() as db:
        ours = memories.c.project == project
        due = select(memories.c.id).where(ours, memories.c.id > _last_embedded(db, project))
        batch = memories.c.id.in_(due.order_by(memories.c.id).limit(_BATCH))
        entries = load(db, memories, MemoryEntry, project, batch)
    rows = [{"memory_id": e.number, "vector": embedding.embed(e.content)} for e in entries]
    if rows:
        with writing() as db:
            # Another process may have been quicker.
            done = _last_embedded(db, project)
            if fresh := [row for row, e in zip(rows, entries, strict=True) if e.number > done]:
                db.execute(memory_vectors.insert(), fresh)
    return len(rows)


def nearest(db: Connection, project: str, vector: bytes, threshold: float) -> list[int]:
    """Return the entries whose cosine with the vector reaches `threshold`, nearest first."""
    import numpy as np

    wanted = np.frombuffer(vector, embedding.NUMBER)
    numbers, matrix = _loaded.get(project) or ([], np.empty((0, len(wanted)), embedding.NUMBER))
    newer = _of(project).where(memory_vectors.c.memory_id > (numbers[-1] if numbers else 0))
    if rows := db.execute(newer.order_by(memory_vectors.c.memory_id)).all():
        added = [np.frombuffer(blob, embedding.NUMBER) for _, blob in rows]
        numbers, matrix = [*numbers, *(number for number, _ in rows)], np.vstack([matrix, *added])
        _loaded[project] = numbers, matrix
    cosines = np.einsum("ij,j->i", matrix, wanted)
    near = [numbers[at] for at in np.argsort(-cosines)[:_CANDIDATES] if cosines[at] >= threshold]
    current = select(memories.c.id).where(memories.c.id.in_(near)).filter_by(superseded_by=None)
    return sorted(db.scalars(current), key=near.index)


def _of(project: str) -> Select[int, bytes]:
    ours = exists().where(
        memories.c.id == memory_vectors.c.memory_id, memories.c.project == project
    )
    return select(memory_vectors.c.memory_id, memory_vectors.c.vector).where(ours)


def _last_embedded(db: Connection, project: str) -> int:
    return db.scalar(_of(project).order_by(memory_vectors.c.memory_id.desc()).limit(1)) or 0
