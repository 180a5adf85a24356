"""Keeps vectors as blobs, which works on any database: many Pythons load no SQLite extension.

Vectors only find candidates. They never decide a clash or a duplicate, since opposite statements
come out almost equal.
"""

from collections.abc import Mapping
from functools import lru_cache
from typing import Any

from sqlalchemy import Connection, func, select

from quorum.plans.models.interfaces import VECTOR_NUMBER
from quorum.store.tables.plans import memory_vectors

_CANDIDATES = 50
_CACHED_BOARDS = 16
_ROW = memory_vectors.c.memory_id


class _Loaded:
    """Holds one board's rows and vectors. A row's vector never changes, so they stay good."""

    both: tuple[list[int], Any] = ([], None)


class BlobVectors:
    def __init__(self) -> None:
        self._loaded = lru_cache(_CACHED_BOARDS)(lambda board, model: _Loaded())

    def last_row(self, db: Connection, board: str, model: str) -> int:
        return db.scalar(select(func.max(_ROW)).filter_by(project=board, model=model)) or 0

    def add(self, db: Connection, board: str, model: str, vectors: Mapping[int, bytes]) -> None:
        ours = {"project": board, "model": model}
        rows = [ours | {"memory_id": row, "vector": vector} for row, vector in vectors.items()]
        db.execute(memory_vectors.insert(), rows)

    def remove(self, db: Connection, board: str, row: int) -> None:
        db.execute(memory_vectors.delete().filter_by(project=board, memory_id=row))

    def nearest(
        self, db: Connection, board: str, model: str, vector: bytes, threshold: float
    ) -> list[int]:
        import numpy as np

        loaded = self._loaded(board, model)
        rows, matrix = loaded.both
        ours = select(_ROW).filter_by(project=board, model=model)
        newer = ours.add_columns(memory_vectors.c.vector).where(_ROW > (rows[-1] if rows else 0))  # noqa: SIM300
        if fresh := db.execute(newer.order_by(_ROW)).all():
            added = [np.frombuffer(blob, VECTOR_NUMBER) for _, blob in fresh]
            matrix = np.vstack([matrix, *added] if rows else added)
            rows = [*rows, *(row for row, _ in fresh)]
            loaded.both = rows, matrix
        if not rows:
            return []
        cosines = np.einsum("ij,j->i", matrix, np.frombuffer(vector, VECTOR_NUMBER))
        near = [rows[at] for at in np.argsort(-cosines)[:_CANDIDATES] if cosines[at] >= threshold]
        return sorted(db.scalars(ours.where(_ROW.in_(near))), key=near.index)
