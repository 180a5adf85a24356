"""Reads and writes one board in a transaction, and logs what happens on it."""

import json
import time
from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError
from sqlalchemy import ColumnElement, Connection, Table, func, select

from quorum.plans import validation
from quorum.plans.records import (
    Actor,
    BoardEvent,
    ByAgent,
    Clash,
    Judgement,
    MemoryEntry,
    Plan,
    Ruling,
)
from quorum.plans.rules.comparison import Comparison, decide
from quorum.plans.rules.normalize import fold
from quorum.plans.rules.rulebook import Rulebook
from quorum.plans.storage.interfaces import Storage
from quorum.store.tables.plans import claims, clashes, judgements, plan_events, rulings

IDLE_SECONDS = 72 * 3600
# A retired plan that is still somebody's rival has this in its `state` column.
_MERGED_RIVAL = "merged_rival"
_FATES: dict[str | None, str] = {"idle": "went idle", "withdrawn": "was withdrawn"}

Record = TypeVar("Record", bound=BaseModel)
Result = TypeVar("Result")


def last_number(db: Connection, table: Table, board: str) -> int:
    return db.scalar(select(func.max(table.c.number)).where(table.c.project == board)) or 0


class BoardStore:
    """Each part of the board is loaded on first use."""

    def __init__(self, db: Connection, key: str, storage: Storage) -> None:
        self.db, self.key, self.storage = db, key, storage
        self.logged: list[BoardEvent] = []

    @cached_property
    def plans(self) -> dict[str, Plan]:
        """Return the plans that are open or in review, in their order in the queue."""
        found = self.load(claims, Plan, claims.c.state.in_(["open", "in_review"]))
        return {plan.id: plan for plan in sorted(found, key=lambda plan: plan.turn)}

    @cached_property
    def merged(self) -> list[Plan]:
        """Return the merged plans that are still somebody's rival."""
        return self.load(claims, Plan, claims.c.state == _MERGED_RIVAL)

    @cached_property
    def clashes(self) -> list[Clash]:
        return self.load(clashes, Clash, clashes.c.status == "open")

    @cached_property
    def rulebook(self) -> Rulebook:
        return Rulebook(self.load(rulings, Ruling, rulings.c.retracted_at.is_(None)))

    def load(self, table: Table, shape: type[Record], *where: ColumnElement[bool]) -> list[Record]:
        key = table.c.get("number", table.c.id)
        query = select(key, table.c.record).where(table.c.project == self.key, *where)
        # Sorting here leaves the database free to use the index that suits `where`.
        rows = sorted(map(tuple, self.db.execute(query).all()))
        return [self.parse(table, shape, *row) for row in rows]

    def parse(self, table: Table, shape: type[Record], key: int | str, text: str) -> Record:
        try:
            record = shape.model_validate_json(text)
        except ValidationError:
            problem = f"its record {key} in `{table.name}` cannot be read"
            raise self.storage.database.damaged(problem) from None
        if isinstance(record, Clash | Ruling | MemoryEntry):
            record.number = int(key)
        return record

    def next_number(self, table: Table) -> int:
        return last_number(self.db, table, self.key) + 1

    def last_event(self) -> int:
        return last_number(self.db, plan_events, self.key)

    def plan(self, claim_id: str) -> Plan:
        """Return the plan with this id, even if it is retired."""
        key = validation.clean(claim_id)
        # If the open plans are loaded, the same object must be returned, as callers change it.
        if "plans" in vars(self) and key in self.plans:
            return self.plans[key]
        for plan in self.load(claims, Plan, claims.c.id == key):
            return plan
        raise validation.unknown("plan", claim_id, "`get_status` and `quorum plans` list the plans")

    def has(self, claim_id: str) -> bool:
        return bool(self.load(claims, Plan, claims.c.id == claim_id))

    def clash(self, clash_id: str) -> Clash:
        """Return the clash with this id, even if it is closed."""
        wanted = clashes.c.number == validation.number(clash_id, "C")
        for clash in self.load(clashes, Clash, wanted):
            return clash
        raise validation.unknown(
            "clash", clash_id, "`get_status` and `quorum plans` list the clashes"
        )

    def ruling(self, ruling_id: str) -> Ruling:
        """Return the ruling with this id, even if it is retracted."""
        wanted = rulings.c.number == validation.number(ruling_id, "R")
        for ruling in self.load(rulings, Ruling, wanted):
            return ruling
        raise validation.unknown("ruling", ruling_id, "`quorum rule --list` lists them")

    def holding(self, plan: Plan) -> list[Clash]:
        """Return the open clashes on which the plan waits."""
        return [clash for clash in self.clashes if clash.held == plan.id]

    def idle_plans(self) -> list[Plan]:
        cutoff = time.time() - IDLE_SECONDS
        return [plan for plan in self.plans.values() if plan.active_at < cutoff]

    def events(
        self,
        *where: ColumnElement[bool],
        limit: int | None = None,
        offset: int = 0,
        after: int | None = None,
    ) -> list[BoardEvent]:
        """Return the next events after `after`, or else the latest ones, oldest first."""
        number = plan_events.c.number
        query = select(plan_events).where(plan_events.c.project == self.key, *where).limit(limit)
        query = query.order_by(number.desc() if after is None else number)
        rows = self.db.execute(query.where(number > (after or 0)).offset(offset)).mappings()
        found = [BoardEvent.model_validate({**r, "facts": json.loads(r["record"])}) for r in rows]
        return sorted(found, key=lambda event: event.number)

    def log(self, kind: str, by: Actor | ByAgent, /, **facts: Any) -> int:
        number = self.logged[-1].number + 1 if self.logged else self.next_number(plan_events)
        event = BoardEvent(
            number=number, at=time.time(), kind=kind, agent=by.agent, owner=by.owner, facts=facts
        )
        row = event.model_dump(exclude={"facts"}) | {"record": json.dumps(facts)}
        self.db.execute(plan_events.insert(), row | {"project": self.key})
        self.logged.append(event)
        return number

    def attach(self, event: int, result: Result) -> Result:
        """Give an event of this transaction its `result`, and return that."""
        next(each for each in self.logged if each.number == event).result = result
        return result

    def judgements(self, keys: Iterable[str]) -> dict[str, Judgement]:
        query = select(judgements.c.key, judgements.c.record).filter_by(project=self.key)
        rows = self.db.execute(query.where(judgements.c.key.in_(keys)))
        return {key: self.parse(judgements, Judgement, key, text) for key, text in rows}

    def add_judgement(self, key: str, judgement: Judgement) -> None:
        row = {"project": self.key, "key": key, "record": judgement.model_dump_json()}
        self.db.execute(judgements.insert(), row)

    def save(self, plan: Plan) -> None:
        state = _MERGED_RIVAL if plan.waiters else plan.state
        self._put(claims, {"id": plan.id}, state=state, record=plan.model_dump_json())
        if plan.state == "retired":
            self.plans.pop(plan.id, None)
            others = [other for other in self.merged if other.id != plan.id]
            self.merged = [*others, plan] if plan.waiters else others
        else:
            self.plans[plan.id] = plan

    def save_ruling(self, ruling: Ruling) -> None:
        ruling.number = ruling.number or self.next_number(rulings)
        record, key = ruling.model_dump_json(exclude={"number"}), {"number": ruling.number}
        self._put(rulings, key, retracted_at=ruling.retracted_at, record=record)
        vars(self).pop("rulebook", None)

    def touch(self, plan: Plan) -> None:
        plan.active_at = time.time()
        self.save(plan)

    def retire(self, plan: Plan, why: str, by: Actor | None = None, /, **facts: Any) -> None:
        """`by` is whoever did it, if that was not the plan's own agent."""
        plan.state, plan.retired_as = "retired", why
        self.save(plan)
        self.log(why, by or plan, claim_id=plan.id, **{"note": ""} | facts)

    def recompare(self, declared: Plan | None = None) -> None:
        """Bring every verdict and clash up to date with the plans and the rulings."""
        outcomes = decide(self.plans.values(), self.merged, self.rulebook, declared)
        before = {_identity(clash): clash for clash in self.clashes}
        self.clashes = []
        for claim_id, outcome in outcomes.items():
            plan = self.plans[claim_id]
            is_news = plan is declared or plan.decision != outcome.decision
            # Until it is revised, a plan that was ruled against gets into no further clash.
            is_shelved = outcome.decision == "revise" and plan is not declared
            kept = [c for c in outcome.clashes if not is_shelved or _identity(c) in before]
            closed = self._closed(plan) if any(_identity(c) not in before for c in kept) else {}
            for clash in kept:
                # A clash that comes back keeps its id and its sides, and so counts once.
                if earlier := before.pop(key := _identity(clash), None) or closed.get(key):
                    clash.number = earlier.number
                    clash.first, clash.second = clash.sides(earlier.first.claim_id)
                if clash != earlier:
                    self._save_clash(clash)
                    is_news = True
            self.clashes += kept
            if is_news:
                plan.decision = outcome.decision
                plan.compared_in = self._log_comparison(plan, replace(outcome, clashes=kept))
                self.save(plan)
        for gone in before.values():
            gone.open, gone.ended = False, self._why_ended(gone)
            self._save_clash(gone)

    def _closed(self, plan: Plan) -> dict[object, Clash]:
        """Return the plan's closed clashes. One that has had no verdict yet has none."""
        ours = clashes.c.status == "closed", clashes.c.record.contains(f'"{plan.id}"')
        return {_identity(c): c for c in self.load(clashes, Clash, *ours)} if plan.decision else {}

    def _why_ended(self, clash: Clash) -> str:
        for plan in (self.plan(side.claim_id) for side in (clash.first, clash.second)):
            whose = f"the plan of {plan.author}"
            if plan.state == "retired":
                fate = _FATES.get(plan.retired_as, "has merged")
                return f"This ended without a ruling: {whose} {fate}."
            if against := self.rulebook.against(plan):
                return (
                    f"This is set aside, since {whose} must be revised under {against[0].id}. "
                    "It comes back if the revised plan still differs."
                )
            if plan.id != clash.held and self.holding(plan):
                return f"This is set aside while {whose} waits on another clash."
        return "This ended without a ruling: a plan changed."

    def _put(self, table: Table, key: dict[str, Any], **values: Any) -> None:
        key = key | {"project": self.key}
        if not self.db.execute(table.update().filter_by(**key).values(values)).rowcount:
            self.db.execute(table.insert(), key | values)

    def _save_clash(self, clash: Clash) -> None:
        clash.number = clash.number or self.next_number(clashes)
        record, key = clash.model_dump_json(exclude={"number"}), {"number": clash.number}
        self._put(clashes, key, status="open" if clash.open else "closed", record=record)

    def _log_comparison(self, plan: Plan, outcome: Comparison) -> int:
        book = self.rulebook
        aliases = [ruling for ruling in book.rulings if ruling.choice == "same"]
        applied = book.concerning(plan) + aliases
        return self.log(
            "compared",
            plan,
            claim_id=plan.id,
            verdict=outcome.decision,
            clashes=[clash.id for clash in outcome.clashes],
            stance=plan.stance.model_dump(exclude_none=True),
            against={o.id: o.stance.model_dump(exclude_none=True) for o in outcome.compared},
            rulings=list(dict.fromkeys(ruling.id for ruling in applied)),
        )


def _identity(clash: Clash) -> object:
    sides = frozenset((side.claim_id, fold(side.position)) for side in (clash.first, clash.second))
    return clash.axis, sides
