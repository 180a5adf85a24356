"""Vector search over memory, with the `semantic` extra.

Vectors only find candidates. They never decide a clash or a duplicate, since opposite statements
come out almost equal. They are stored as blobs: many Pythons cannot load SQLite extensions.
"""

from importlib.util import find_spec

from sqlalchemy import Connection, func, select

from quorum.core.errors import QuorumError
from quorum.plans import embedding
from quorum.plans.ledger import load
from quorum.plans.records import Entry
from quorum.store.database import reading, writing
from quorum.store.plan_tables import memories, memory_vectors

_BATCH = 100
_CANDIDATES = 20


def prepare(project: str, text: str) -> bytes | None:
    """The text's vector, if there is a model. That runs it, so call this outside transactions."""
    if not (text and embedding.is_downloaded()) or trouble():
        return None
    catch_up(project)
    return embedding.embed(text)


def trouble() -> str | None:
    """Why only words are searched, for a user who has asked for more."""
    if not embedding.is_downloaded() and not all(map(find_spec, embedding.PACKAGES)):
        return None
    try:
        embedding.require_model()
    except QuorumError as error:
        return f"Only words were searched. {error}"
    return None


def catch_up(project: str) -> int:
    """Embed the next batch of entries, oldest first. Returns how many there were."""
    with reading() as db:
        ours = memories.c.project == project
        due = select(memories.c.id).where(ours, memories.c.id > _last_embedded(db, project))
        batch = memories.c.id.in_(due.order_by(memories.c.id).limit(_BATCH))
        entries = load(db, memories, Entry, project, batch)
    rows = [{"memory_id": e.number, "vector": embedding.embed(e.content)} for e in entries]
    if rows:
        with writing() as db:
            # Another process may have been quicker.
            done = _last_embedded(db, project)
            if fresh := [row for row, e in zip(rows, entries, strict=True) if e.number > done]:
                db.execute(memory_vectors.insert(), fresh)
    return len(rows)


def nearest(db: Connection, project: str, vector: bytes, floor: float) -> list[int]:
    """The entries whose cosine with the vector is at least `floor`, nearest first."""
    import numpy as np

    current = memories.c.project == project, memories.c.superseded_by.is_(None)
    rows = db.execute(select(memory_vectors).join(memories).where(*current)).all()
    wanted = np.frombuffer(vector, embedding.NUMBER)
    stored = np.frombuffer(b"".join(blob for _, blob in rows), embedding.NUMBER)
    cosines = stored.reshape(-1, len(wanted)) @ wanted
    return [rows[at][0] for at in np.argsort(-cosines)[:_CANDIDATES] if cosines[at] >= floor]


def _last_embedded(db: Connection, project: str) -> int:
    last = select(func.max(memory_vectors.c.memory_id)).join(memories)
    return db.scalar(last.where(memories.c.project == project)) or 0
