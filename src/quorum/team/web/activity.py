"""Words a board's events for a person."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from quorum.core.text import counted, one_line
from quorum.plans.records import BoardEvent, Plan
from quorum.plans.storage.repository import BoardStore
from quorum.store.tables.plans import claims, plan_events

_VERDICTS = {
    "proceed": ("may proceed", "good"),
    "wait": ("must wait", "held"),
    "revise": ("must revise its plan", "bad"),
}
_PLAIN = {
    "declared": "declared a plan",
    "checked": "has now been checked by the judge",
    "handed_off": "handed its work off",
    "merged": "had its work merged",
    "idle": "went idle, and its plan was retired",
    "pull_linked": "has a pull request",
    "pull_refused": "could not get a pull request",
}
_ON_MEMORY = {"memory_edited": "rewrote", "memory_restored": "restored"}
_WORDED = ("compared", "withdrawn", "ruled", "retracted", "usage", *_PLAIN, *_ON_MEMORY)
_IS_WORDED = plan_events.c.kind.in_([*_WORDED, "memory_deleted", "memory_superseded"]) | (
    # The entry of a handoff or a merge has that event beside it, and is no note of the agent's.
    (plan_events.c.kind == "remembered")
    & ~plan_events.c.record.contains('"handoff"')
    & ~plan_events.c.record.contains('"claim_id"')
)
_MOST_CLASHES = 3


@dataclass(frozen=True)
class Happening:
    event: BoardEvent
    words: str
    """These follow the name of whoever acted."""
    detail: str = ""
    tone: str = ""
    links: Mapping[str, str] = field(default_factory=dict)
    """Each is the path of a page that the event is about, and the link's words."""

    @property
    def person(self) -> str | None:
        return self.event.facts.get("by") or self.event.owner

    @property
    def agent(self) -> str | None:
        """Return None if the person acted themselves."""
        return None if "by" in self.event.facts else self.event.agent


def latest(store: BoardStore, limit: int, offset: int) -> list[Happening]:
    """Return what has happened, newest first. The calls to a seat are left to the API's log."""
    events = store.events(_IS_WORDED, limit=limit, offset=offset)
    named = {event.facts["claim_id"] for event in events if "claim_id" in event.facts}
    plans = {each: store.plans[each] for each in named if each in store.plans}
    if retired := named - plans.keys():
        plans |= {plan.id: plan for plan in store.load(claims, Plan, claims.c.id.in_(retired))}
    return [
        _of_plan(event, plans[event.facts["claim_id"]]) if "claim_id" in event.facts else _of(event)
        for event in reversed(events)
    ]


def _of_plan(event: BoardEvent, plan: Plan) -> Happening:
    links = {f"/board/plans/{plan.id}": one_line(event.facts.get("plan", plan.text)[:1000], 100)}
    match event.kind, event.facts:
        case "compared", {"verdict": verdict, "clashes": clashes}:
            words, tone = _VERDICTS[verdict]
            links |= {f"/board/clashes/{clash}": clash for clash in clashes[:_MOST_CLASHES]}
            return Happening(event, words, "", tone, links)
        case "withdrawn", facts:
            words = f"withdrew the plan of {plan.author}" if "by" in facts else "withdrew a plan"
            return Happening(event, words, one_line(facts["note"], 100), links=links)
        case "merged", {"despite": [obstacle, *_]}:
            return Happening(event, f"had its work merged despite {obstacle}", "", "bad", links)
    return Happening(event, _PLAIN[event.kind], links=links)


def _of(event: BoardEvent) -> Happening:
    facts = event.facts
    entries = (facts[name] for name in ("entry_id", "by_entry") if name in facts)
    links = {f"/board/memory/{entry}": entry for entry in entries}
    if clash := facts.get("clash_id"):
        links[f"/board/clashes/{clash}"] = clash
    match event.kind:
        case "ruled" | "retracted":
            made = f"ruled on {clash}" if clash else "made a standing rule"
            words = made if event.kind == "ruled" else f"retracted {facts['ruling_id']}"
            return Happening(event, words, one_line(facts["ruling"], 140), "info", links)
        case "usage":
            words = f"reported {counted(facts['tokens'], 'token')}"
            return Happening(event, words, facts["purpose"])
        case "remembered":
            return Happening(event, f"noted a {facts['type'].replace('_', ' ')}", links=links)
        case "memory_superseded":
            words = f"replaced {facts['entry_id']} with {facts['by_entry']}"
            return Happening(event, words, links=links)
        case "memory_deleted":
            return Happening(event, f"deleted {facts['entry_id']}")
    return Happening(event, f"{_ON_MEMORY[event.kind]} an entry", links=links)
