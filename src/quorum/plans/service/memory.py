"""Stores and searches what agents have learnt about a repository."""

import hashlib
import math
import time
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from sqlalchemy import Connection, select

from quorum.core.errors import UsageError
from quorum.plans import validation
from quorum.plans.normalize import folded_keywords, keywords
from quorum.plans.records import EntryType, MemoryEntry, Ruling
from quorum.plans.storage import search, vectors
from quorum.plans.storage.repository import load, log, rulings_in_force
from quorum.store.database import reading, writing
from quorum.store.tables.plans import memories

MOST_TERMS = 24
# This is the usual constant of reciprocal rank fusion.
_FUSION = 60


@dataclass(frozen=True)
class MemoryQuery:
    phrases: dict[str, int]
    threshold: int
    vector: bytes | None
    nearness: float


def about_plan(plan: str, concepts: Sequence[str], vector: bytes | None) -> MemoryQuery:
    """Build a strict query, as nobody asked: it needs one concept or several of the words."""
    terms = keywords(plan)[:MOST_TERMS]
    threshold = max(2, math.ceil(len(terms) / 5))
    return MemoryQuery(
        dict.fromkeys(terms, 1) | dict.fromkeys(concepts, threshold), threshold, vector, 0.5
    )


def asking(question: str, vector: bytes | None) -> MemoryQuery:
    terms = keywords(question)[:MOST_TERMS]
    return MemoryQuery(dict.fromkeys(terms, 1), min(math.ceil(len(terms) / 4), 3), vector, 0.35)


def retrieve(db: Connection, project: str, query: MemoryQuery, limit: int) -> list[MemoryEntry]:
    rankings = [search.find(db, project, query.phrases, query.threshold)]
    if query.vector:
        rankings.append(vectors.nearest(db, project, query.vector, query.nearness))
    scores: dict[int, float] = defaultdict(float)
    for ranking in rankings:
        for place, number in enumerate(ranking):
            scores[number] += 1 / (_FUSION + place)
    best = sorted(scores, key=scores.__getitem__, reverse=True)[:limit]
    entries = load(db, memories, MemoryEntry, project, memories.c.id.in_(best))
    return sorted(entries, key=lambda entry: best.index(entry.number))


def recall(project: str, question: str, limit: int) -> list[Ruling | MemoryEntry]:
    """Return the rulings that bear on the question, and then the matching entries."""
    question = validation.clean(question[: validation.LONGEST_NOTE])
    query, terms = asking(question, vectors.prepare(project, question)), folded_keywords(question)
    with reading() as db:
        rulings = [
            ruling
            for ruling in reversed(rulings_in_force(db, project))
            if len(terms & folded_keywords(ruling.sentence)) >= max(query.threshold, 1)
        ]
        found: list[Ruling | MemoryEntry] = [*rulings, *retrieve(db, project, query, limit)]
    return found[:limit]


def newest(project: str, limit: int) -> list[MemoryEntry]:
    current = memories.c.project == project, memories.c.superseded_by.is_(None)
    latest = select(memories.c.id).where(*current).order_by(memories.c.id.desc()).limit(limit)
    with reading() as db:
        return load(db, memories, MemoryEntry, project, memories.c.id.in_(latest))[::-1]


def write(
    project: str,
    agent: str,
    kind: EntryType,
    content: str,
    concepts: Sequence[str] = (),
    supersedes: str | None = None,
) -> tuple[str, bool]:
    """Store an entry. Return its id, and whether the same text was there already."""
    entry = MemoryEntry(
        type=kind,
        agent=validation.phrase("agent_name", agent),
        content=validation.prose("content", content),
        concepts=validation.concepts(list(concepts)),
        written_at=time.time(),
    )
    with writing() as db:
        known = store(db, project, entry)
        if supersedes:
            _supersede(db, project, supersedes, entry)
    return entry.id, known


def store(db: Connection, project: str, entry: MemoryEntry) -> bool:
    """Store the entry and set its number. Return True if an earlier one has the same text."""
    row = {"project": project, "digest": hashlib.sha256(entry.content.encode()).hexdigest()}
    same = select(memories.c.id).filter_by(**row, superseded_by=None)
    if number := db.scalar(same):
        entry.number = number
        return True
    row["record"] = entry.model_dump_json(exclude={"number"})
    entry.number = db.execute(memories.insert().returning(memories.c.id), row).scalar_one()
    search.add(db, entry.number, " ".join([entry.content, *entry.concepts]))
    log(db, project, "remembered", entry.agent, entry_id=entry.id, type=entry.type)
    return False


def _supersede(db: Connection, project: str, typed: str, entry: MemoryEntry) -> None:
    number = validation.number(typed, "M")
    old = db.execute(select(memories).filter_by(id=number, project=project)).first()
    if old is None:
        raise validation.unknown("entry", typed, "`query_memory` finds entries")
    if old.superseded_by not in (None, entry.number):
        raise UsageError(
            f"M{number} is superseded already, by M{old.superseded_by}",
            remedy="Supersede that one, if it is wrong too",
        )
    if number != entry.number:
        db.execute(memories.update().filter_by(id=number).values(superseded_by=entry.number))
        search.remove(db, number)
