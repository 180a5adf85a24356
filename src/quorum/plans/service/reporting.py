"""Works out what an agent should know about its plan."""

from collections.abc import Iterator
from functools import cache
from itertools import islice

from quorum.core.text import one_line
from quorum.plans.board import Board
from quorum.plans.records import Plan
from quorum.plans.results import PlanReport
from quorum.plans.rules.comparison import judgement_on
from quorum.plans.rules.normalize import fold, topics
from quorum.plans.service import memory
from quorum.plans.storage.repository import BoardStore

_MOST_OF_A_KIND = 5
_MOST_RULINGS = 20
_LONGEST_RULING = 1000
# Two plans are the same work if they have this share of their keywords in common.
_SAME_WORK = 0.8


def report(board: Board, store: BoardStore, plan: Plan, vector: bytes | None = None) -> PlanReport:
    told = PlanReport(plan, next_step(board, store, plan), store.last_event())
    if plan.state == "retired":
        return told
    query = memory.about_plan(plan.text, plan.stance.concepts, vector)
    twins, near = _neighbours(store, plan, query.threshold)
    same_files = list(islice(_on_same_files(store, plan), _MOST_OF_A_KIND))
    related = {other.id: other for other in [*twins, *(o for o, _ in same_files), *near]}
    told.related = list(related.values())[:_MOST_OF_A_KIND]
    told.entries = memory.retrieve(board, store, query, _MOST_OF_A_KIND)
    told.rulings = store.rulebook.concerning(plan)[:_MOST_RULINGS]
    told.clashes = store.holding(plan)
    if plan.judging and plan.judging.problem:
        told.notes.append(plan.judging.problem)
    if told.clashes and not (plan.judging or board.judge):
        advice = "The word rule found this clash, and it cannot tell what plans mean."
        told.notes.append(f"{advice} {board.how_to_get_a_judge}".strip())
    told.notes += [
        f"{twin.author} has declared what looks like the same work, as plan {twin.id}. Ask the "
        "user whether both of you should do it."
        for twin in twins
    ]
    told.overlaps = [_overlap(plan, other, path) for other, path in same_files]
    told.notes += told.overlaps
    if told.may_proceed and (plan.is_unchecked or same_files):
        told.next = f"{_caveats(plan, same_files)} {told.next}"
    return told


def overlaps(store: BoardStore, plan: Plan) -> list[str]:
    found = islice(_on_same_files(store, plan), _MOST_OF_A_KIND)
    return [_overlap(plan, other, path) for other, path in found]


def next_step(board: Board, store: BoardStore, plan: Plan) -> str:
    again = f'call declare_intent again with claim_id "{plan.id}"'
    if plan.state == "retired":
        return f"This plan is retired ({plan.retired_as}). Declare a new one for further work."
    if against := store.rulebook.against(plan):
        ruled = " ".join(one_line(ruling.sentence, _LONGEST_RULING) for ruling in against)
        return f"Do not edit yet. Change the plan to follow a person's ruling, and {again}. {ruled}"
    for clash in store.holding(plan):
        theirs = clash.sides(plan.id)[1]
        merged = "" if theirs.claim_id in store.plans else ", which has merged"
        how = (
            f"Give the user this link, where they rule: {board.clash_page(clash.id)}"
            if board.clash_page
            else "Give the user the command, and do not run it for them: "
            f"`quorum rule {clash.id} --for first|second|both|same --note TEXT`"
        )
        return (
            f"Do not edit yet: the plan clashes with {theirs.author}'s{merged}. Adopt "
            f"their position and {again}; or ask the user to rule, and call check_verdict with "
            f'clash_id "{clash.id}" and wait_seconds. {how}'
        )
    if plan.decision != "proceed":
        return f"Do not edit yet: the judge has not seen the newest plans or rulings. Just {again}."
    return "Go ahead. Call file_handoff when the work is done, or withdraw_claim if you drop it."


def _caveats(plan: Plan, same_files: list[tuple[Plan, str]]) -> str:
    said = ["This plan is unchecked, so a clash may have been missed."] if plan.is_unchecked else []
    said += [
        f"First read {o.author}'s plan, which also names {path}." for o, path in same_files[:1]
    ]
    return " ".join(said)


def _overlap(plan: Plan, other: Plan, path: str) -> str:
    return (
        f"Plan {plan.id} and {other.author}'s plan {other.id} both name {path}. Nothing has "
        "checked that both can be carried out. If they cannot, the user must choose."
    )


def _on_same_files(store: BoardStore, plan: Plan) -> Iterator[tuple[Plan, str]]:
    """Yield other agents' plans that name one of this plan's files, unless a judge read both."""

    @cache
    def is_ours(path: str) -> bool:
        return any(
            f"/{path}".endswith(f"/{ours}") or ours.endswith(f"/{path}") for ours in plan.files
        )

    for other in reversed(store.plans.values()) if plan.files else ():
        path = next(filter(is_ours, other.files), None)
        if path and not other.belongs_to(plan) and not judgement_on(plan, other):
            yield other, path


def _neighbours(store: BoardStore, plan: Plan, threshold: int) -> tuple[list[Plan], list[Plan]]:
    """Return the plans that are the same work, and those that are related, nearest first.

    Being related is looser than a clash: "file upload" is near "uploads".
    """
    words, concepts = set(plan.keywords.split()), set(map(fold, plan.stance.concepts))
    subjects = frozenset[str]().union(*map(topics, plan.stance.concepts))

    @cache
    def is_near(concept: str) -> bool:
        return fold(concept) in concepts or not subjects.isdisjoint(topics(concept))

    twins, near = [], []
    for other in store.plans.values():
        common = len(words.intersection(theirs := other.keywords.split()))
        if (
            common >= max(2, _SAME_WORK * (len(words) + len(theirs) - common))
            or plan.plan == other.plan
            or (plan.task_ref and plan.task_ref == other.task_ref)
        ):
            twins.append(other)
        judged = judgement_on(plan, other) if plan.judging or other.judging else None
        bears_on = bool(judged and judged.relation != "unrelated")
        if names := list(filter(is_near, other.stance.concepts)):
            same_concepts = len(concepts.intersection(map(fold, names)))
            same_words = len(subjects & frozenset[str]().union(*map(topics, names)))
            near.append(((bears_on, same_concepts, same_words, common), other))
        elif bears_on or common >= threshold:
            near.append(((bears_on, 0, 0, common), other))
    near.sort(key=lambda found: found[0], reverse=True)
    return _of_others(plan, twins), _of_others(plan, [other for _, other in near])


def _of_others(plan: Plan, plans: list[Plan]) -> list[Plan]:
    return list(islice((other for other in plans if not other.belongs_to(plan)), _MOST_OF_A_KIND))
