"""Stores, changes and searches what agents and people have learnt about a repository."""

import math
import time
from collections.abc import Sequence
from dataclasses import dataclass

from quorum.plans import validation
from quorum.plans.board import Board
from quorum.plans.records import Actor, MemoryEntry, NoteType
from quorum.plans.results import Recalled, Written
from quorum.plans.rules.candidates import fused
from quorum.plans.rules.normalize import folded_keywords, keywords
from quorum.plans.storage import entries
from quorum.plans.storage.repository import BoardStore

MOST_TERMS = 24
_EMBEDDED_AT_ONCE = 100


@dataclass(frozen=True)
class MemoryQuery:
    phrases: dict[str, int]
    threshold: int
    vector: bytes | None
    nearness: float


def recall(board: Board, actor: Actor, question: str, limit: int) -> Recalled:
    """Return the rulings that bear on the question, and then the matching entries."""
    question = validation.clean(question[: validation.LONGEST_NOTE])
    terms, wanted = keywords(question)[:MOST_TERMS], folded_keywords(question)
    threshold = min(math.ceil(len(terms) / 4), 3)
    query = MemoryQuery(dict.fromkeys(terms, 1), threshold, prepare_vector(board, question), 0.35)
    with board.read() as store:
        rulings = [
            ruling
            for ruling in reversed(store.rulebook.rulings)
            if len(wanted & folded_keywords(ruling.sentence)) >= max(threshold, 1)
        ][:limit]
        found = retrieve(board, store, query, limit - len(rulings))
    return Recalled(rulings, found, board.embedder.trouble() if board.embedder else None)


def matching(board: Board, actor: Actor, text: str, limit: int) -> list[MemoryEntry]:
    """Return the entries that clearly bear on a task or a question, by their words alone."""
    query = about_plan(validation.clean(text[: validation.LONGEST_PLAN]), [], None)
    with board.read() as store:
        return retrieve(board, store, query, limit)


def newest(board: Board, actor: Actor, limit: int) -> list[MemoryEntry]:
    with board.read() as store:
        return entries.newest(store, limit)


def write(
    board: Board,
    actor: Actor,
    kind: NoteType,
    content: str,
    concepts: Sequence[str] = (),
    supersedes: str | None = None,
) -> Written:
    entry = MemoryEntry(
        type=kind,
        agent=actor.agent,
        owner=actor.owner,
        content=validation.prose("content", content),
        concepts=validation.concepts(list(concepts)),
        written_at=time.time(),
    )
    with board.write() as store:
        # A repeated call finds the old entry superseded by this very text, which is no mistake.
        successor = entries.successor(store, supersedes) if supersedes else None
        old = entries.current(store, supersedes) if supersedes and not successor else None
        known = entries.add(store, entry)
        if supersedes and successor not in (None, entry.id):
            old = entries.current(store, supersedes)
        if old and old.id != entry.id:
            entries.supersede(store, old.id, entry)
            store.log("memory_superseded", actor, entry_id=old.id, by_entry=entry.id)
    return Written(entry, known)


def edit(
    board: Board,
    actor: Actor,
    entry_id: str,
    content: str,
    kind: NoteType | None = None,
    concepts: Sequence[str] = (),
) -> MemoryEntry:
    """Rewrite an entry under its id. The actor becomes its author, and the old text is erased."""
    text, named = validation.prose("content", content), validation.concepts(list(concepts))
    with board.write() as store:
        entry = entries.current(store, entry_id)
        entry.content, entry.written_at = text, time.time()
        entry.type, entry.concepts = kind or entry.type, named or entry.concepts
        entry.agent, entry.owner = actor.agent, actor.owner
        entries.replace(store, entry)
        store.log("memory_edited", actor, entry_id=entry.id)
    return entry


def delete(board: Board, actor: Actor, entry_id: str) -> MemoryEntry:
    with board.write() as store:
        entry = entries.current(store, entry_id)
        entries.erase(store, entry.id)
        store.log("memory_deleted", actor, entry_id=entry.id)
    return entry


def about_plan(plan: str, concepts: Sequence[str], vector: bytes | None) -> MemoryQuery:
    """Build a strict query, as nobody asked: it needs one concept or several of the words."""
    terms = keywords(plan)[:MOST_TERMS]
    threshold = max(2, math.ceil(len(terms) / 5))
    return MemoryQuery(
        dict.fromkeys(terms, 1) | dict.fromkeys(concepts, threshold), threshold, vector, 0.5
    )


def retrieve(board: Board, store: BoardStore, query: MemoryQuery, limit: int) -> list[MemoryEntry]:
    text, vectors = board.storage.text, board.storage.vectors
    rankings = [text.find(store.db, board.key, query.phrases, query.threshold)]
    if query.vector and board.embedder:
        model = board.embedder.name
        rankings.append(vectors.nearest(store.db, board.key, model, query.vector, query.nearness))
    # A few more are read, because an entry can be superseded while its vector is being made.
    return entries.by_row(store, fused(rankings)[: limit * 2])[:limit]


def prepare_vector(board: Board, text: str) -> bytes | None:
    """Embed the entries that are due, and return the text's vector. Hold no transaction."""
    embedder, index = board.embedder, board.storage.vectors
    if not (text and embedder and embedder.is_ready()):
        return None
    with board.read() as store:
        done = index.last_row(store.db, board.key, embedder.name)
        due = entries.texts_after(store, done, _EMBEDDED_AT_ONCE)
    if vectors := {row: embedder.embed(content) for row, content in due.items()}:
        with board.write() as store:
            # Another process may have been quicker.
            done = index.last_row(store.db, board.key, embedder.name)
            if fresh := {row: vector for row, vector in vectors.items() if row > done}:
                index.add(store.db, board.key, embedder.name, fresh)
    return embedder.embed(text)
