"""Searches memory on PostgreSQL, by words and by vectors."""

import struct
from collections.abc import Mapping
from functools import lru_cache

from pgvector.sqlalchemy import VECTOR
from snowballstemmer.english_stemmer import EnglishStemmer
from sqlalchemy import Connection, column, func, select, table, text

from quorum.plans.rules.normalize import spaced

_CANDIDATES = 100
_NEAREST = 50
_LONGEST_WORD = 100
# This is the last position that a tsvector can hold.
_LAST_POSITION = 16_383

_ADD = text("INSERT INTO memory_words VALUES (:row, :size, CAST(:words AS tsvector))")
_REMOVE = text("DELETE FROM memory_words WHERE memory_id = :row")
# As on SQLite, a rare phrase counts for more, and a long entry for less.
_FIND = text(
    """
    SELECT memory_id FROM (
        SELECT memory_id, size, worth, count(*) OVER (PARTITION BY place) AS matches
        FROM unnest(CAST(:phrases AS tsquery[]), CAST(:worths AS integer[]))
            WITH ORDINALITY AS wanted (phrase, worth, place)
        JOIN memory_words ON words @@ phrase
    ) AS found
    GROUP BY memory_id, size HAVING sum(worth) >= :threshold
    ORDER BY sum(ln(1 + 1e5::float8 / (1 + matches))) / ln(100 + size) DESC, memory_id DESC
    LIMIT :limit
    """
)
_vectors = table(
    "memory_vectors", *map(column, ("project", "model", "memory_id")), column("vector", VECTOR())
)


class PostgresText:
    """Words are stemmed here, since PostgreSQL's parser drops some and depends on its locale."""

    def add(self, db: Connection, board: str, row: int, body: str) -> None:
        places = enumerate(_lexemes(board, body), 1)
        words = " ".join(f"{lexeme}:{min(at, _LAST_POSITION)}" for at, lexeme in places)
        db.execute(_ADD, {"row": row, "size": len(body), "words": words})

    def remove(self, db: Connection, board: str, row: int) -> None:
        db.execute(_REMOVE, {"row": row})

    def find(
        self, db: Connection, board: str, phrases: Mapping[str, int], threshold: int
    ) -> list[int]:
        queries = {phrase: " <-> ".join(_lexemes(board, phrase)) for phrase in phrases}
        wanted = {
            "phrases": [query for query in queries.values() if query],
            "worths": [phrases[phrase] for phrase, query in queries.items() if query],
        }
        return list(db.scalars(_FIND, wanted | {"threshold": threshold, "limit": _CANDIDATES}))


class PostgresVectors:
    """The search is exact. An approximate index misses most of a small board's rows."""

    def last_row(self, db: Connection, board: str, model: str) -> int:
        newest = select(func.max(_vectors.c.memory_id)).filter_by(project=board, model=model)
        return db.scalar(newest) or 0

    def add(self, db: Connection, board: str, model: str, vectors: Mapping[int, bytes]) -> None:
        ours = {"project": board, "model": model}
        rows = [ours | {"memory_id": row, "vector": _numbers(v)} for row, v in vectors.items()]
        db.execute(_vectors.insert(), rows)

    def remove(self, db: Connection, board: str, row: int) -> None:
        db.execute(_vectors.delete().filter_by(project=board, memory_id=row))

    def nearest(
        self, db: Connection, board: str, model: str, vector: bytes, threshold: float
    ) -> list[int]:
        distance = _vectors.c.vector.cosine_distance(_numbers(vector)).label("distance")
        query = select(_vectors.c.memory_id, distance).filter_by(project=board, model=model)
        rows = db.execute(query.order_by(distance).limit(_NEAREST))
        return [row for row, away in rows if 1 - away >= threshold]


def _lexemes(board: str, body: str) -> list[str]:
    # Each begins with its board's key, so that a search never touches another board's rows.
    return [f"'{board} {_stem(word[:_LONGEST_WORD])}'" for word in spaced(body).split()]


@lru_cache(maxsize=65_536)
def _stem(word: str) -> str:
    # A stemmer keeps state, so threads cannot share one.
    return str(EnglishStemmer().stemWord(word))


def _numbers(vector: bytes) -> list[float]:
    return [number for (number,) in struct.iter_unpack("<f", vector)]
