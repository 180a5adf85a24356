"""Reads and writes one repository's board in a transaction, and logs what happens on it."""

import json
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

from pydantic import ValidationError
from sqlalchemy import ColumnElement, Connection, Table, func, select

from quorum.plans import validation
from quorum.plans.comparison import Comparison, Rulebook, decide
from quorum.plans.normalize import fold
from quorum.plans.records import Clash, MemoryEntry, Plan, Ruling
from quorum.store.database import damaged, reading, writing
from quorum.store.tables.plans import claims, clashes, plan_events, rulings

IDLE_SECONDS = 72 * 3600

BoardRecord = TypeVar("BoardRecord", Plan, Clash, Ruling, MemoryEntry)


def load(
    db: Connection,
    table: Table,
    shape: type[BoardRecord],
    project: str,
    *where: ColumnElement[bool],
) -> list[BoardRecord]:
    query = select(table.c.id, table.c.record).where(table.c.project == project, *where)
    records = []
    for key, text in db.execute(query.order_by(table.c.id)):
        try:
            records.append(record := shape.model_validate_json(text))
        except ValidationError:
            raise damaged(f"its record {key} in `{table.name}` cannot be read") from None
        if not isinstance(record, Plan):
            record.number = key
    return records


def live_plans(db: Connection, project: str) -> list[Plan]:
    found = load(db, claims, Plan, project, claims.c.state.in_(["open", "in_review"]))
    return sorted(found, key=lambda plan: plan.turn)


def rulings_in_force(db: Connection, project: str) -> list[Ruling]:
    return load(db, rulings, Ruling, project, rulings.c.retracted_at.is_(None))


def log(db: Connection, project: str, kind: str, agent: str | None, **facts: Any) -> int:
    row = {"project": project, "at": time.time(), "kind": kind, "agent": agent}
    logged = plan_events.insert().returning(plan_events.c.id)
    return int(db.execute(logged, row | {"record": json.dumps(facts)}).scalar_one())


def last_event(project: str) -> int:
    """Return the id of the latest event, which changes when any process changes the board."""
    last = select(func.max(plan_events.c.id)).where(plan_events.c.project == project)
    with reading() as db:
        return int(db.scalar(last) or 0)


class BoardStore:
    def __init__(self, db: Connection, project: str) -> None:
        self.db, self.project = db, project
        self.plans = {plan.id: plan for plan in live_plans(db, project)}
        self.clashes = load(db, clashes, Clash, project, clashes.c.status == "open")
        self.rulebook = Rulebook(rulings_in_force(db, project))

    def plan(self, claim_id: str) -> Plan:
        """Return the plan with this id, even if it is retired."""
        if live := self.plans.get(claim_id):
            return live
        key = validation.clean(claim_id)
        for plan in load(self.db, claims, Plan, self.project, claims.c.id == key):
            return plan
        raise validation.unknown("plan", claim_id, "`get_status` and `quorum plans` list the plans")

    def clash(self, clash_id: str) -> Clash:
        """Return the clash with this id, even if it is closed."""
        wanted = clashes.c.id == validation.number(clash_id, "C")
        for clash in load(self.db, clashes, Clash, self.project, wanted):
            return clash
        raise validation.unknown(
            "clash", clash_id, "`get_status` and `quorum plans` list the clashes"
        )

    def log(self, kind: str, agent: str | None, **facts: Any) -> int:
        return log(self.db, self.project, kind, agent, **facts)

    def save(self, plan: Plan) -> None:
        row = {"project": self.project, "state": plan.state, "record": plan.model_dump_json()}
        if not self.db.execute(claims.update().where(claims.c.id == plan.id), row).rowcount:
            self.db.execute(claims.insert(), row | {"id": plan.id})
        if plan.state == "retired":
            self.plans.pop(plan.id, None)
        else:
            self.plans[plan.id] = plan

    def touch(self, plan: Plan) -> None:
        plan.active_at = time.time()
        self.save(plan)

    def retire(self, plan: Plan, why: str, note: str = "") -> None:
        plan.state, plan.retired_as = "retired", why
        self.save(plan)
        self.log(why, plan.agent, claim_id=plan.id, note=note)

    def reopen(self, closed: Clash) -> None:
        """Make the next `recompare` keep this id and these sides, if the two plans still clash."""
        if _identity(closed) not in map(_identity, self.clashes):
            self.clashes.append(closed)

    def recompare(self, declared: Plan | None = None) -> None:
        """Bring every verdict and clash up to date with the plans and the rulings."""
        outcomes = decide(self.plans.values(), self.rulebook)
        before = {_identity(clash): clash for clash in self.clashes}
        self.clashes = []
        for claim_id, outcome in outcomes.items():
            plan, news = self.plans[claim_id], False
            for clash in outcome.clashes:
                if earlier := before.pop(_identity(clash), None):
                    clash.number = earlier.number
                    clash.first, clash.second = clash.sides(earlier.first.claim_id)
                if clash != earlier:
                    self._save_clash(clash)
                    news = True
                self.clashes.append(clash)
            if news or plan is declared or plan.decision != outcome.decision:
                plan.decision = outcome.decision
                self.save(plan)
                self._log_comparison(plan, outcome)
        for gone in before.values():
            gone.open = False
            self._save_clash(gone)

    def _save_clash(self, clash: Clash) -> None:
        row = {"project": self.project, "status": "open" if clash.open else "closed"}
        row["record"] = clash.model_dump_json(exclude={"number"})
        if clash.number:
            self.db.execute(clashes.update().where(clashes.c.id == clash.number), row)
        else:
            added = self.db.execute(clashes.insert().returning(clashes.c.id), row)
            clash.number = added.scalar_one()

    def _log_comparison(self, plan: Plan, outcome: Comparison) -> None:
        aliases = [ruling for ruling in self.rulebook.rulings if ruling.choice == "same"]
        rulings = self.rulebook.about(plan.stance.concepts) + aliases
        self.log(
            "compared",
            plan.agent,
            claim_id=plan.id,
            verdict=outcome.decision,
            clashes=[clash.id for clash in outcome.clashes],
            stance=plan.stance.model_dump(exclude_none=True),
            against={o.id: o.stance.model_dump(exclude_none=True) for o in outcome.compared},
            rulings=list(dict.fromkeys(ruling.id for ruling in rulings)),
        )


@contextmanager
def opened(project: str) -> Iterator[BoardStore]:
    """Open the board and lock out other writers. Call no model or network while it is open."""
    with writing() as db:
        store = BoardStore(db, project)
        cutoff = time.time() - IDLE_SECONDS
        if idle := [plan for plan in store.plans.values() if plan.active_at < cutoff]:
            for plan in idle:
                store.retire(plan, "idle")
            store.recompare()
        yield store


def _identity(clash: Clash) -> object:
    sides = frozenset((side.claim_id, fold(side.position)) for side in (clash.first, clash.second))
    return clash.axis, sides
