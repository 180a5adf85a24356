"""Keeps the full-text index of memory. All the code that is specific to SQLite is here.

The index is made with the first entry and not by a migration, so that the council alone works on
an SQLite without FTS5.
"""

import json
import math
from collections import Counter, defaultdict
from collections.abc import Mapping

from sqlalchemy import Connection, text

from quorum.plans.normalize import spaced

_CANDIDATES = 100
_CREATE = "CREATE VIRTUAL TABLE IF NOT EXISTS memory_index USING fts5(body, tokenize=porter)"
_EXISTS = text("SELECT 1 FROM sqlite_master WHERE name = 'memory_index'")
_MATCHES = text("SELECT json_group_array(rowid) FROM memory_index WHERE memory_index MATCH :phrase")
# CROSS JOIN keeps the order of the list.
_OURS = text(
    "SELECT value, length(record) FROM json_each(:ranked) CROSS JOIN memories "
    "ON memories.id = value WHERE project = :project LIMIT :limit"
)


def add(db: Connection, number: int, body: str) -> None:
    db.exec_driver_sql(_CREATE)
    db.exec_driver_sql(
        "INSERT INTO memory_index(rowid, body) VALUES (?, ?)", (number, spaced(body))
    )


def remove(db: Connection, number: int) -> None:
    db.exec_driver_sql("DELETE FROM memory_index WHERE rowid = ?", (number,))


def find(db: Connection, project: str, phrases: Mapping[str, int], threshold: int) -> list[int]:
    """Return the entries whose matched phrases score `threshold` or more, best first.

    BM25 cannot set the threshold: on a small board every score is near zero.
    """
    if not db.scalar(_EXISTS):
        return []
    points: Counter[int] = Counter()
    weight: dict[int, float] = defaultdict(float)
    for phrase, worth in phrases.items():
        # Only words are left between the quotes, so nothing can act as an operator.
        matches = json.loads(db.scalar(_MATCHES, {"phrase": f'"{spaced(phrase)}"'}))
        points.update(matches * worth)
        rarity = math.log(1 + 100_000 / (1 + len(matches)))
        for number in matches:
            weight[number] += rarity
    passed = [number for number, sum_ in points.items() if sum_ >= threshold]
    passed.sort(key=lambda number: (weight[number], number), reverse=True)
    wanted = {"ranked": json.dumps(passed), "project": project, "limit": _CANDIDATES}
    # A long entry matches more by chance.
    scores = {number: weight[number] / math.log(size) for number, size in db.execute(_OURS, wanted)}
    return sorted(scores, key=scores.__getitem__, reverse=True)
