"""Works out what an agent should know about its plan."""

from quorum.core.text import one_line
from quorum.plans.board import Board
from quorum.plans.records import Plan
from quorum.plans.results import PlanReport
from quorum.plans.rules.comparison import judgement_on
from quorum.plans.rules.normalize import folded_keywords, shared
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
    others = [other for other in store.plans.values() if not other.belongs_to(plan)]
    twins = [other for other in others if _is_same_work(plan, other)][:_MOST_OF_A_KIND]
    query = memory.about_plan(plan.text, plan.stance.concepts, vector)
    related = {other.id: other for other in twins + _related(plan, others, query.threshold)}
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
    return told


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


def _is_same_work(plan: Plan, other: Plan) -> bool:
    if plan.text == other.text or (plan.task_ref and plan.task_ref == other.task_ref):
        return True
    ours, theirs = folded_keywords(plan.text), folded_keywords(other.text)
    common = len(ours & theirs)
    return common >= max(2, _SAME_WORK * (len(ours) + len(theirs) - common))


def _related(plan: Plan, others: list[Plan], threshold: int) -> list[Plan]:
    """Return related plans. This is looser than a clash: "file upload" is near "uploads"."""
    words, topics = folded_keywords(plan.text), folded_keywords(" ".join(plan.stance.concepts))
    nearness = {
        other.id: (
            bool((judged := judgement_on(plan, other)) and judged.relation != "unrelated"),
            len(shared(other.stance.concepts, plan.stance.concepts)),
            len(topics & folded_keywords(" ".join(other.stance.concepts))),
            len(words & folded_keywords(other.text)),
        )
        for other in others
    }
    near = [o for o in others if any(nearness[o.id][:-1]) or nearness[o.id][-1] >= threshold]
    return sorted(near, key=lambda other: nearness[other.id], reverse=True)
