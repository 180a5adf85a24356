"""Words a board's events for a person."""

from dataclasses import dataclass

from quorum.core.text import counted, one_line
from quorum.plans.records import BoardEvent
from quorum.plans.storage.repository import BoardStore
from quorum.store.tables.plans import plan_events

_VERDICTS = {
    "proceed": ("may proceed", "good"),
    "wait": ("must wait", "held"),
    "revise": ("must revise its plan", "bad"),
}
_PLAIN = {
    "handed_off": "handed its work off",
    "merged": "had its work merged",
    "idle": "went idle, and its plan was retired",
    "pull_linked": "has a pull request",
}
_WORDED = (
    *("declared", "compared", "withdrawn", "ruled", "retracted", "usage"),
    *("remembered", "memory_edited", "memory_deleted", "memory_superseded", *_PLAIN),
)


@dataclass(frozen=True)
class Happening:
    event: BoardEvent
    words: str
    """These follow the name of the agent or the person."""
    detail: str = ""
    tone: str = ""


def latest(store: BoardStore, limit: int) -> list[Happening]:
    """Return what has happened, newest first. The calls to a seat are left to the API's log."""
    events = store.events(plan_events.c.kind.in_(_WORDED), limit=2 * limit)
    return [worded for event in reversed(events) if (worded := _word(event))][:limit]


def _word(event: BoardEvent) -> Happening | None:
    match event.kind, event.facts:
        case "declared", {"plan": plan}:
            return Happening(event, "declared a plan", one_line(plan[:1000], 100))
        case "compared", {"verdict": verdict, "clashes": clashes}:
            words, tone = _VERDICTS[verdict]
            on = f" on {', '.join(clashes)}" if clashes and verdict == "wait" else ""
            return Happening(event, words + on, tone=tone)
        case "withdrawn", facts:
            words = (
                f"had its plan withdrawn by {facts['by']}" if "by" in facts else "withdrew a plan"
            )
            return Happening(event, words, one_line(facts["note"], 100))
        case "ruled", {"clash_id": clash, "ruling": ruling}:
            words = f"ruled on {clash}" if clash else "made a standing rule"
            return Happening(event, words, one_line(ruling, 140), "info")
        case "retracted", {"ruling_id": ruling}:
            return Happening(event, f"retracted {ruling}", tone="info")
        case "usage", {"tokens": tokens, "purpose": purpose}:
            return Happening(event, f"reported {counted(tokens, 'token')}", purpose)
        case "remembered", {"type": "handoff"}:
            return None
        case "remembered", {"type": kind, "entry_id": entry}:
            return Happening(event, f"noted a {kind.replace('_', ' ')}, {entry}")
        case "memory_edited", {"entry_id": entry}:
            return Happening(event, f"rewrote {entry}")
        case "memory_superseded", {"entry_id": entry, "by_entry": later}:
            return Happening(event, f"replaced {entry} with {later}")
        case "memory_deleted", {"entry_id": entry}:
            return Happening(event, f"deleted {entry}")
    return Happening(event, _PLAIN[event.kind])
