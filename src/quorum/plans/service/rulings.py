"""Makes and retracts a person's rulings. No MCP tool can call this."""

import time

from quorum.core.errors import UsageError
from quorum.core.text import one_line
from quorum.plans import validation
from quorum.plans.board import Board
from quorum.plans.records import Actor, ClashChoice, ClashSide, Dispute, Ruling
from quorum.plans.results import Ruled
from quorum.plans.rules.normalize import shared
from quorum.plans.service.status import case_of
from quorum.plans.storage.repository import BoardStore

LONGEST_TEXT = 2000


def rule(
    board: Board,
    actor: Actor,
    clash_id: str,
    choice: ClashChoice,
    note: str,
    version: str | None = None,
) -> Ruled:
    """Rule on an open clash. `version` is that of the `Case` which the person has read."""
    note = _checked_note(note)
    with board.write_plans() as store:
        clash = store.clash(clash_id)
        if earlier := store.rulebook.settling(clash):
            in_shell = f"first run `quorum rule --retract {earlier.id}`"
            how = "retract the ruling first" if board.clash_page else in_shell
            whose = f" ({earlier.owner})" if earlier.owner else ""
            raise UsageError(
                f"{clash.id} is settled already by {earlier.id}{whose}, on {earlier.sentence}",
                remedy=f"To change that, {how}",
                code="ruled",
            )
        if not clash.open:
            raise UsageError(
                f"{clash.id} is no longer open, so nothing was ruled. {clash.ended.rstrip('.')}",
                remedy="To settle the matter for later plans, make a standing rule",
                code="conflict",
            )
        if version and version != case_of(store, clash).version:
            cause = f"A plan in {clash.id} has changed since you read it, so nothing was ruled"
            raise UsageError(cause, remedy="Read both plans again, and then rule", code="conflict")
        ruling = Ruling(
            **clash.model_dump(include=set(Dispute.model_fields)),
            clash_id=clash.id,
            choice=choice,
            note=note,
            owner=actor.owner,
            ruled_at=time.time(),
        )
        return _apply(store, actor, ruling, "ruled")


def rule_always(board: Board, actor: Actor, text: str, concepts: list[str], note: str) -> Ruled:
    """Make a standing rule, which needs no clash. The same rule is not made twice."""
    text = one_line(validation.prose("--always", text, LONGEST_TEXT))
    ruling = Ruling(
        axis="design",
        concepts=validation.concepts(concepts),
        first=ClashSide(claim_id="", agent="", position=text),
        second=ClashSide(claim_id="", agent="", position=""),
        clash_id=None,
        choice="always",
        note=_checked_note(note),
        owner=actor.owner,
        ruled_at=time.time(),
    )
    if not ruling.concepts:
        raise UsageError(
            "A standing rule needs a concept", remedy="Name what it is about with `--concept NAME`"
        )
    with board.write_plans() as store:
        for earlier in store.rulebook.rulings:
            if earlier.sentence == ruling.sentence:
                return Ruled(earlier, [])
        return _apply(store, actor, ruling, "ruled")


def retract(board: Board, actor: Actor, ruling_id: str) -> Ruled:
    with board.write_plans() as store:
        ruling = store.ruling(ruling_id)
        if ruling.retracted_at:
            raise UsageError(f"{ruling.id} is retracted already", remedy="There is nothing to do")
        ruling.retracted_at = time.time()
        return _apply(store, actor, ruling, "retracted")


def in_force(board: Board, actor: Actor) -> list[Ruling]:
    with board.read() as store:
        return list(store.rulebook.rulings)


def _checked_note(note: str) -> str:
    return one_line(validation.prose("--note", note, LONGEST_TEXT, required=False))


def _apply(store: BoardStore, actor: Actor, ruling: Ruling, event: str) -> Ruled:
    before = {plan.id: plan.decision for plan in store.plans.values()}
    store.save_ruling(ruling)
    facts = {"ruling_id": ruling.id, "clash_id": ruling.clash_id, "ruling": ruling.sentence}
    logged = store.log(event, actor, **facts)
    store.recompare()
    concerned = [
        plan
        for plan in store.plans.values()
        if plan.decision != before[plan.id]
        or plan.id in (ruling.first.claim_id, ruling.second.claim_id)
        or (
            (ruling.choice == "always" or ruling.axis in plan.stance.positions)
            and shared(plan.stance.concepts, ruling.concepts)
        )
    ]
    return store.attach(logged, Ruled(ruling, concerned))
