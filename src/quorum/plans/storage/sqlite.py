"""Keeps boards in SQLite. All the code that is specific to it is here."""

import json
import math
from collections import Counter, defaultdict
from collections.abc import Mapping
from contextlib import AbstractContextManager

from sqlalchemy import Connection, text

from quorum.core.errors import QuorumError
from quorum.plans.rules.normalize import spaced
from quorum.plans.storage.interfaces import Database, Storage
from quorum.plans.storage.polling import PollingWaker
from quorum.plans.storage.vectors import BlobVectors
from quorum.store import database

_CANDIDATES = 100
_CREATE = "CREATE VIRTUAL TABLE IF NOT EXISTS memory_index USING fts5(body, tokenize=porter)"
_EXISTS = text("SELECT 1 FROM sqlite_master WHERE name = 'memory_index'")
_MATCHES = text("SELECT json_group_array(rowid) FROM memory_index WHERE memory_index MATCH :phrase")
# CROSS JOIN keeps the order of the list.
_OURS = text(
    "SELECT value, length(record) FROM json_each(:ranked) CROSS JOIN memories "
    "ON memories.id = value WHERE project = :board LIMIT :limit"
)


class LocalDatabase:
    """The user's own store. SQLite has one write lock for all of its boards."""

    def reading(self) -> AbstractContextManager[Connection]:
        return database.reading()

    def writing(self, board: str) -> AbstractContextManager[Connection]:
        return database.writing()

    def damaged(self, problem: str) -> QuorumError:
        return database.damaged(problem)


class FullTextIndex:
    """The index is made with the first entry, so that the council alone works without FTS5."""

    def add(self, db: Connection, board: str, row: int, body: str) -> None:
        db.exec_driver_sql(_CREATE)
        db.exec_driver_sql(
            "INSERT INTO memory_index(rowid, body) VALUES (?, ?)", (row, spaced(body))
        )

    def remove(self, db: Connection, board: str, row: int) -> None:
        db.exec_driver_sql("DELETE FROM memory_index WHERE rowid = ?", (row,))

    def find(
        self, db: Connection, board: str, phrases: Mapping[str, int], threshold: int
    ) -> list[int]:
        # BM25 cannot set the threshold: on a small board every score is near zero.
        if not db.scalar(_EXISTS):
            return []
        points: Counter[int] = Counter()
        weight: dict[int, float] = defaultdict(float)
        for phrase, worth in phrases.items():
            # Only words are left between the quotes, so nothing can act as an operator.
            matches = json.loads(db.scalar(_MATCHES, {"phrase": f'"{spaced(phrase)}"'}))
            points.update(matches * worth)
            rarity = math.log(1 + 100_000 / (1 + len(matches)))
            for row in matches:
                weight[row] += rarity
        passed = [row for row, sum_ in points.items() if sum_ >= threshold]
        passed.sort(key=lambda row: (weight[row], row), reverse=True)
        wanted = {"ranked": json.dumps(passed), "board": board, "limit": _CANDIDATES}
        # A long entry matches more by chance.
        scores = {row: weight[row] / math.log(size) for row, size in db.execute(_OURS, wanted)}
        return sorted(scores, key=scores.__getitem__, reverse=True)


def sqlite_storage(file: Database) -> Storage:
    return Storage(file, FullTextIndex(), BlobVectors(), PollingWaker(file))
