"""Adds up a board's counters from its log. Nothing in them is an estimate."""

import json
import time
from collections import Counter
from dataclasses import dataclass, field

from sqlalchemy import select

from quorum.plans.storage.repository import BoardStore
from quorum.store.tables.plans import plan_events

_ENDINGS = ("withdrawn", "merged", "idle")


@dataclass(frozen=True)
class BoardCounters:
    last_event: int = 0
    tokens: Counter[tuple[str, str]] = field(default_factory=Counter)
    """Each key is an owner and an agent."""
    waits: int = 0
    finished_seconds: float = 0
    waiting_since: dict[str, float] = field(default_factory=dict)
    """This has each plan that waits now."""

    @property
    def seconds_waited(self) -> float:
        now = time.time()
        return self.finished_seconds + sum(now - since for since in self.waiting_since.values())


# The log only grows, so each process reads every event of a board once.
_counted: dict[str, BoardCounters] = {}


def count(store: BoardStore) -> BoardCounters:
    known, last_event = _counted.get(store.key, BoardCounters()), store.last_event()
    if known.last_event > last_event:
        # Another request has seen a newer board, or a backup has been restored.
        known = BoardCounters()
    tokens, waiting = known.tokens.copy(), known.waiting_since.copy()
    waits, seconds = known.waits, known.finished_seconds
    query = select(plan_events).where(
        plan_events.c.project == store.key,
        plan_events.c.number > known.last_event,
        plan_events.c.kind.in_(["usage", "compared", *_ENDINGS]),
    )
    for event in store.db.execute(query.order_by(plan_events.c.number)):
        facts = json.loads(event.record)
        if event.kind == "usage":
            tokens[event.owner, event.agent] += facts["tokens"]
        elif facts.get("verdict") != "wait":
            seconds += event.at - waiting.pop(facts["claim_id"], event.at)
        elif facts["claim_id"] not in waiting:
            waiting[facts["claim_id"]] = event.at
            waits += 1
    _counted[store.key] = counters = BoardCounters(last_event, tokens, waits, seconds, waiting)
    return counters
