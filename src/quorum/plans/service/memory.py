"""Stores, changes and searches what agents and people have learnt about a repository."""

import math
import re
import time
from collections.abc import Sequence
from dataclasses import dataclass

from quorum.core.errors import UsageError
from quorum.plans import validation
from quorum.plans.board import Board
from quorum.plans.records import Actor, MemoryEntry, NoteType
from quorum.plans.results import EntryHistory, Recalled, Written
from quorum.plans.rules.candidates import fused
from quorum.plans.rules.normalize import keywords, signed_words, spaced, stems
from quorum.plans.storage import entries
from quorum.plans.storage.repository import BoardStore
from quorum.store.tables.plans import memories

MOST_TERMS = 24
_EMBEDDED_AT_ONCE = 100
_MOST_SUPERSEDED = 50


@dataclass(frozen=True)
class MemoryQuery:
    phrases: dict[str, int]
    threshold: int
    vector: bytes | None
    nearness: float


def recall(board: Board, actor: Actor, question: str, limit: int) -> Recalled:
    """Return the rulings that bear on the question, and then the matching entries."""
    question = validation.clean(question[: validation.LONGEST_NOTE])
    signed = sorted(signed_words(question))[:MOST_TERMS]
    ids = re.findall(r"\b[MR][0-9]{1,9}\b", question.upper())[:MOST_TERMS]
    # Words that fit any question, such as "build", count if the question has no others.
    terms = keywords(question) or (() if signed else tuple(spaced(question).split()))
    terms = terms[:MOST_TERMS]
    threshold, wanted = min(math.ceil(len(terms) / 4), 3), stems(" ".join(terms))
    query = MemoryQuery(dict.fromkeys(terms, 1), threshold, prepare_vector(board, question), 0.35)
    with board.read() as store:
        rulings = [
            ruling
            for ruling in reversed(store.rulebook.rulings)
            if ruling.id in ids
            or signed_words(ruling.sentence).intersection(signed)
            or len(wanted & stems(ruling.sentence)) >= max(threshold, 1)
        ][:limit]
        numbers = [validation.number(each, "M") for each in ids]
        named = entries.newest(store, limit, memories.c.number.in_(numbers)) if ids else []
        rankings = [retrieve(board, store, query, limit)]
        rankings += [_with_signed_word(store, word, limit) for word in signed]
    by_id = {entry.id: entry for ranking in (named, *rankings) for entry in ranking}
    order = [entry.id for entry in named] + fused([e.id for e in each] for each in rankings)
    found = [by_id[each] for each in dict.fromkeys(order)][: limit - len(rulings)]
    return Recalled(rulings, found, board.embedder.trouble() if board.embedder else None)


def matching(board: Board, actor: Actor, text: str, limit: int) -> list[MemoryEntry]:
    """Return the entries that clearly bear on a task or a question, by their words alone."""
    query = about_plan(validation.clean(text[: validation.LONGEST_PLAN]), [], None)
    with board.read() as store:
        return retrieve(board, store, query, limit)


def newest(board: Board, actor: Actor, limit: int, offset: int = 0) -> list[MemoryEntry]:
    with board.read() as store:
        return entries.newest(store, limit, offset=offset)


def history(board: Board, actor: Actor, entry_id: str) -> EntryHistory:
    """Return an entry, even if it is superseded, with the ids of those before and after it."""
    with board.read() as store:
        entry = entries.stored(store, entry_id)
        earlier = entries.predecessors(store, entry.id, _MOST_SUPERSEDED)
        return EntryHistory(entry, entries.successor(store, entry.id), earlier)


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
            _require_replaceable(old, actor)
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
    version: str | None = None,
) -> MemoryEntry:
    """Rewrite an entry under its id. The actor becomes its author, and the old text is erased."""
    text, named = validation.prose("content", content), validation.concepts(list(concepts))
    with board.write() as store:
        entry = entries.current(store, entry_id)
        if entry.content != text:
            _require_version(entry, version)
        entry.content, entry.written_at = text, time.time()
        entry.type, entry.concepts = kind or entry.type, named or entry.concepts
        entry.agent, entry.owner = actor.agent, actor.owner
        entries.replace(store, entry)
        store.log("memory_edited", actor, entry_id=entry.id)
    return entry


def delete(board: Board, actor: Actor, entry_id: str, version: str | None = None) -> MemoryEntry:
    """Erase an entry's text, even if it is superseded."""
    with board.write() as store:
        entry = entries.stored(store, entry_id)
        _require_version(entry, version)
        entries.erase(store, entry.id)
        store.log("memory_deleted", actor, entry_id=entry.id)
    return entry


def restore(board: Board, actor: Actor, entry_id: str) -> MemoryEntry:
    """Put a superseded entry back in force, as its author wrote it. Its successor stays."""
    with board.write() as store:
        entry = entries.stored(store, entry_id)
        if entries.successor(store, entry.id):
            entries.replace(store, entry)
            store.log("memory_restored", actor, entry_id=entry.id)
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


def _with_signed_word(store: BoardStore, word: str, limit: int) -> list[MemoryEntry]:
    """The index takes C++ and C# for C, so the texts themselves are searched."""
    found = entries.newest(store, 2 * limit, memories.c.record.icontains(word))
    return [e for e in found if word in signed_words(" ".join([e.content, *e.concepts]))]


def _require_replaceable(old: MemoryEntry, actor: Actor) -> None:
    if old.agent is None or (old.type == "handoff" and not old.is_by(actor)):
        whose = "another agent's handoff" if old.agent else "a person's note"
        raise UsageError(
            f"{old.id} is {whose}, which only a person can change; nothing was written",
            remedy="Write your entry without `supersedes`, and tell the user what is wrong",
            code="not_yours",
        )


def _require_version(entry: MemoryEntry, version: str | None) -> None:
    if version and version != entry.version:
        raise UsageError(
            f"{entry.owner or 'Somebody'} has changed {entry.id} since you read it, so your change "
            "was not made",
            remedy="Read the new text. If your change still holds, send it again",
            code="conflict",
        )
