"""Plans that a seat compares by what they mean."""

from dataclasses import replace
from functools import partial

import anyio
import pytest

from quorum.plans.local.checkout import Checkout
from quorum.plans.service import asking, rulings, status
from rig.conformance import ScriptedJudge
from rig.plan_pairs import labelled, score
from rig.plans import judge, judged_texts, prompt_of

UTC, LOCAL = "Store starts_at in UTC", "Import visits with starts_at in local time"


def by_zone(plan, candidate):
    # A ruling names the side that it chose first.
    zones = {"UTC" in text.partition('", not "')[0] for text in (plan, candidate)}
    return "clash" if len(zones) == 2 else "compatible"


@pytest.fixture
def judged(board, user):
    user.api_seat("judge", judge(by_zone))
    user.configure(plans={"seat": "judge"})
    return lambda agent, text, position=None, **more: board.declare(
        agent, position, plan=text, **more
    )


def test_the_judge_overrules_the_words_both_ways_and_is_asked_once(board, user, judged, models):
    first = judged("a", UTC, "tokens")
    assert not models.requests
    same = judged("b", "Show UTC times", "cookies")
    board.withdraw(same)
    told = judged("c", LOCAL, concepts=["importer"])

    assert (same.may_proceed, told.verdict) == (True, "wait")
    (clash,) = told.clashes
    assert (clash["axis"], clash["your_position"], clash["their_position"]) == (
        "design",
        LOCAL,
        UTC,
    )
    again = judged("c", LOCAL, concepts=["importer"]), judged("a", UTC, "tokens")
    assert (again[0].clashes, again[1].claim_id) == (told.clashes, first.claim_id)
    assert (board.verdicts(*again), len(models.requests)) == (["wait", "proceed"], 2)
    assert [event.kind for event in board.call(status.events, 99)].count("judged") == 2
    shown = user.quorum("plans", "C1", cwd=board.project.root).stdout
    assert "The judge found that the plans clash. As labelled." in shown


def said(relation, ours=None, theirs=None, name="P1"):
    return {"id": name, "relation": relation, "ours": ours, "theirs": theirs, "reason": "So."}


def test_without_a_valid_judgement_the_word_rule_decides(judged, models, monkeypatch):
    judged("a", UTC, "tokens")
    for step in [
        {"status": 401},
        {"stall": True},
        {"answer": {"relations": [said("compatible", name="P2")]}},
        {"answer": {"relations": [said("fine")]}},
        {"answer": {"relations": [said("clash", "invented", "UTC")]}},
        {"answer": {"relations": [said("clash", "local", None)]}},
        {"answer": {"relations": [said("compatible", "local", "invented")]}},
        {"answer": {"relations": [said("compatible"), said("clash", "local", "UTC")]}},
    ]:
        models.scripts["judge"] = [step]
        models.requests.clear()
        with monkeypatch.context() as patch:
            patch.setattr(asking, "SECONDS", 0.3 if "stall" in step else 45)
            told = judged("b", LOCAL, "cookies")

        assert models.requests or "stall" in step
        assert (told.verdict, told.clashes[0]["axis"]) == ("wait", "auth_check"), step
        assert "the word rule decided" in " ".join(told.notes), step

    models.scripts["judge"] = judge(lambda *_: "compatible")
    told = judged("b", LOCAL, "cookies")
    assert (told.may_proceed, "word rule" in " ".join(told.notes)) == (True, False)


@pytest.mark.parametrize(
    ("choice", "ruled"),
    [
        ("first", ["proceed", "revise"]),
        ("second", ["revise", "proceed"]),
        ("both", ["proceed", "proceed"]),
        ("same", ["proceed", "proceed"]),
    ],
)
def test_a_persons_ruling_outranks_the_judge(board, judged, models, choice, ruled):
    plans = judged("a", UTC), judged("b", LOCAL)
    models.scripts["judge"] = judge(lambda *_: "clash")

    ruling = board.rule(plans[1], choice)
    assert board.verdicts(judged("a", UTC), judged("b", LOCAL)) == ruled
    assert board.call(status.case, "C1").status == "ruled"
    board.retract(ruling)
    assert "wait" in board.verdicts(*plans)
    assert len(models.requests) == 1


def test_a_ruling_binds_other_words_and_holds_when_the_judge_fails(board, judged, models):
    plans = judged("a", UTC, "tokens"), judged("b", LOCAL, "cookies")
    board.rule(plans[1], "first")
    for each in plans:
        board.withdraw(each)

    assert judged("c", "Keep wall-clock times", concepts=["clinic"]).verdict == "revise"
    assert judged("d", "Export UTC", concepts=["export"]).may_proceed
    models.scripts["judge"] = [{"status": 401}]
    assert judged("e", "Something else", "cookies").verdict == "revise"


def test_a_standing_rule_binds_open_and_later_plans(board, user, judged):
    earlier = judged("a", LOCAL)
    words = "rule", "--always", "All times are UTC", "--concept", "time"
    made = user.json(*words, cwd=board.project.root)

    assert (made["for"], made["summary"]) == ("always", "design for time: All times are UTC.")
    assert user.json(*words, cwd=board.project.root)["ruling_id"] == made["ruling_id"]
    later = judged("b", "Keep wall-clock times"), judged("c", UTC)
    assert board.verdicts(earlier, *later) == ["revise", "revise", "proceed"]
    assert "All times are UTC" in later[0].next
    board.call(rulings.retract, "R1")
    assert "revise" not in board.verdicts(earlier, *later)


def test_a_rival_that_appears_during_the_call_is_judged_too(board, judged, models):
    judged("a", "Tidy the docs")
    asked = []

    def let_a_rival_in(request):
        asked.append(list(judged_texts(prompt_of(request))[1].values()))
        if len(asked) == 1:
            assert judged("rival", UTC).may_proceed
        return judge(lambda *texts: "clash" if set(texts) == {UTC, LOCAL} else "unrelated")(request)

    models.scripts["judge"] = let_a_rival_in
    told = judged("b", LOCAL)

    assert (told.verdict, told.clashes[0]["with_agent"], asked[-1]) == ("wait", "rival", [UTC])


def test_a_changed_text_displaces_no_plan_that_is_proceeding(board, judged):
    first, second = judged("a", UTC), judged("b", "Show UTC times")

    judged("a", LOCAL, claim_id=first.claim_id)

    assert board.verdicts(first, second) == ["wait", "proceed"]


def test_waiters_that_the_judge_never_compared_are_not_released_together(board, judged, models):
    models.scripts["judge"] = judge(lambda *_: "clash")
    first, *waiters = [judged(f"agent {n}", f"Use store number{n}") for n in range(14)]
    assert max(len(judged_texts(prompt_of(each))[1]) for each in models.requests) == 10

    for blocker, *rest in ([first, *waiters], waiters):
        board.withdraw(blocker)
        assert [p.decision for p in board.call(status.overview).plans].count("proceed") == 1
        assert board.verdicts(*rest) == ["proceed"] + ["wait"] * (len(rest) - 1)
        assert all(board.check(each).clashes for each in rest[1:])


def test_a_merged_plan_holds_its_waiter_until_a_person_rules(board, judged):
    first, waiting = judged("a", UTC), judged("b", LOCAL)
    board.merge(first)
    board.withdraw(waiting)

    told = judged("b", "Keep wall-clock times", concepts=["clinic"])
    assert (told.verdict, told.clashes[0]["with_agent"]) == ("wait", "a")
    board.rule(told, "second")
    assert judged("b", "Keep the clinic's own times", claim_id=told.claim_id).may_proceed


def test_text_alone_finds_the_rival_among_sixty_plans(board):
    judged = replace(Checkout(board.project).client.board, judge=ScriptedJudge(labelled))

    waits = anyio.run(partial(score, judged, stances=False, one_board=True))

    assert waits["clash"] >= 19
    assert waits["compatible"] == waits["unrelated"] == 0
