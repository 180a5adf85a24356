"""Makes and retracts a person's rulings on clashes. No MCP tool can call this."""

import time
from dataclasses import dataclass

from quorum.core.errors import UsageError
from quorum.plans import validation
from quorum.plans.comparison import Rulebook, shared
from quorum.plans.records import Dispute, Plan, Ruling, RulingChoice
from quorum.plans.storage.repository import BoardStore, load, opened, rulings_in_force
from quorum.store.database import reading
from quorum.store.tables.plans import rulings


@dataclass(frozen=True)
class Ruled:
    ruling: Ruling
    concerned: list[Plan]
    """These are the open plans that the ruling affects, with their new verdicts."""


def rule(project: str, clash_id: str, choice: RulingChoice, note: str) -> Ruled:
    note = " ".join(validation.prose("--note", note, 2000, required=False).split())
    with opened(project) as store:
        clash = store.clash(clash_id)
        if earlier := store.rulebook.settling(clash):
            raise UsageError(
                f"{clash.id} is settled already by {earlier.id}, on {earlier.sentence}",
                remedy=f"To change that, first run `quorum rule --retract {earlier.id}`",
                code="ruled",
            )
        dispute = clash.model_dump(include=set(Dispute.model_fields))
        ruling = Ruling(
            **dispute, clash_id=clash.id, choice=choice, note=note, ruled_at=time.time()
        )
        row = {"project": project, "record": ruling.model_dump_json(exclude={"number"})}
        ruling.number = store.db.execute(rulings.insert().returning(rulings.c.id), row).scalar_one()
        return _apply(store, ruling, "ruled")


def retract(project: str, ruling_id: str) -> Ruled:
    with opened(project) as store:
        wanted = rulings.c.id == validation.number(ruling_id, "R")
        ruling = next(iter(load(store.db, rulings, Ruling, project, wanted)), None)
        if ruling is None:
            raise validation.unknown("ruling", ruling_id, "`quorum rule --list` lists them")
        if ruling.retracted_at:
            raise UsageError(f"{ruling.id} is retracted already", remedy="There is nothing to do")
        ruling.retracted_at = time.time()
        record = ruling.model_dump_json(exclude={"number"})
        row = {"retracted_at": ruling.retracted_at, "record": record}
        store.db.execute(rulings.update().where(wanted), row)
        store.reopen(store.clash(ruling.clash_id))
        return _apply(store, ruling, "retracted")


def in_force(project: str) -> list[Ruling]:
    with reading() as db:
        return rulings_in_force(db, project)


def _apply(store: BoardStore, ruling: Ruling, event: str) -> Ruled:
    before = {plan.id: plan.decision for plan in store.plans.values()}
    store.log(event, None, ruling_id=ruling.id, clash_id=ruling.clash_id, ruling=ruling.sentence)
    store.rulebook = Rulebook(rulings_in_force(store.db, store.project))
    store.recompare()
    concerned = [
        plan
        for plan in store.plans.values()
        if plan.decision != before[plan.id]
        or (ruling.axis in plan.stance.positions and shared(plan.stance.concepts, ruling.concepts))
    ]
    return Ruled(ruling, concerned)
