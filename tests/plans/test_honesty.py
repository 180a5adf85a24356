"""A board says what it has not checked, why a clash ended, and what merged against a ruling."""

import pytest

from quorum.core.errors import UsageError
from quorum.plans.agents.arguments import GetStatus, HandOff
from quorum.plans.agents.tools import PlanTools
from quorum.plans.agents.views import reply_text, standing
from quorum.plans.local.checkout import Checkout
from quorum.plans.records import Plan
from quorum.plans.rules import comparison
from quorum.plans.rules.normalize import named_files
from quorum.plans.rules.rulebook import Rulebook
from quorum.plans.service import memory, rulings, status
from quorum.plans.stance import PlanStance
from rig.host import connect
from rig.plans import DONE, TOKENS, finish, judge


def tools(board):
    return PlanTools(Checkout(board.project).client)


def stands(board, told):
    return standing(board.call(status.plan, told.claim_id))


def proceeding(number, **stance):
    return Plan(
        id=f"p{number}",
        agent=f"a{number}",
        plan=f"Plan {number} " + "語" * 200,
        stance=PlanStance(**stance),
        stance_from="caller",
        decision="proceed",
        turn=number,
        declared_at=2e9,
        active_at=2e9,
    )


def test_a_second_clash_is_set_aside_with_its_reason_and_comes_back_under_its_id(board):
    first = board.declare("a", "tokens", data_access="Redis")
    second = board.declare("b", "cookies", data_access="files")

    board.rule(second, "second")
    board.declare("elsewhere", None, ["theme"])

    aside = board.call(status.case, "C2")
    assert (aside.status, board.call(status.overview).clashes) == ("cleared", [])
    assert "the plan of a must be revised under R1" in aside.clash.ended
    with pytest.raises(UsageError, match=r"C2 is no longer open.*under R1"):
        board.call(rulings.rule, "C2", "first", "")
    again = board.declare("a", "cookies", data_access="Redis", claim_id=first.claim_id)
    assert [clash["clash_id"] for clash in again.clashes] == ["C2"]
    assert board.rule(again, "both").id == "R2"


def test_a_plan_is_unchecked_until_a_judge_has_read_it(board, user, models):
    early = board.declare_text("a", "Keep times in UTC")
    assert (early.unchecked, stands(board, early)) == (True, "proceeding, unchecked")
    user.api_seat("judge", lambda _: {"status": 401})
    user.configure(plans={"seat": "judge"})

    told = board.declare("b", None, ["importer"], "Import local times")

    assert (told.may_proceed, told.unchecked) == (True, True)
    assert told.next.startswith("This plan is unchecked")
    models.scripts["judge"] = judge(lambda *_: "clash")
    assert board.verdicts(told, early) == ["wait", "proceed"]
    assert [stands(board, each) for each in (told, early)] == ["waiting", "proceeding"]


def test_two_plans_that_name_one_file_are_each_told_of_the_other(board):
    first = board.declare("a", None, ["cleanup"], "Delete lib/view.js")
    beside = board.declare("c", None, ["preview"], "Rework lib/preview.js")
    second = board.declare("b", None, ["cache"], "Add caching to ./lib/view.js.")

    assert second.next.startswith("First read a's plan, which also names lib/view.js.")
    assert second.context[0]["claim_id"] == first.claim_id
    for reply in (
        finish(tools(board).get_status, GetStatus(agent_name="a")),
        finish(tools(board).file_handoff, HandOff(claim_id=first.claim_id, **DONE)),
    ):
        assert f"b's plan {second.claim_id} both name lib/view.js" in reply["notes"][0]
    assert board.check(beside).next.startswith("Go ahead")


def test_files_are_told_from_other_words_with_dots():
    text = "Node.js, e.g. v1.2 of user.name at a.com: `app.py`, (src/a/b.vue) and/or README.md."

    assert named_files(text) == ["app.py", "src/a/b.vue", "README.md"]


def test_work_that_merges_against_a_ruling_is_flagged_and_is_no_decision(board):
    winner, loser = board.declare("a", "tokens"), board.declare("b", "cookies")
    board.rule(loser, "first")

    for told in (loser, winner):
        board.merge(told)

    assert stands(board, loser) == "retired (merged despite R1)"
    assert [(e.type, e.content.partition(":")[0]) for e in board.call(memory.newest, 9)] == [
        ("decision", "Merged"),
        ("discovery", "Merged despite R1"),
    ]


def test_an_agent_supersedes_no_persons_note_and_no_other_agents_handoff(board):
    board.call(memory.write, "decision", "A person's note")
    told = board.declare("a", "tokens")
    board.hand_off(told)

    for entry, whose in (("M1", "a person's note"), ("M2", "another agent's handoff")):
        with pytest.raises(UsageError, match=whose):
            board.call_as("b", memory.write, "decision", "Mine", [], entry)
    board.call(memory.edit, "M2", "A person's correction")
    board.hand_off(told, changed="More")
    board.call_as("a", memory.write, "decision", "My own correction", [], "M3")

    assert [entry.id for entry in board.call(memory.newest, 9)] == ["M4", "M2", "M1"]


def test_get_status_gives_every_plan_in_pages_that_a_host_accepts(board):
    with Checkout(board.project).client.board.write() as store:
        for number in range(400):
            store.save(proceeding(number, concepts=[f"topic {number}"]))

    pages = [finish(tools(board).get_status, GetStatus())]
    while offset := pages[-1]["next_offset"]:
        pages.append(finish(tools(board).get_status, GetStatus(offset=offset)))

    assert [plan["claim_id"] for page in pages for plan in page["claims"]] == [
        f"p{number}" for number in range(400)
    ]
    assert max(len(reply_text(page).encode()) for page in pages) < 65_000
    assert "There are 400 plans" in pages[0]["notes"][0]


def test_plans_that_agree_are_never_compared_pair_by_pair(monkeypatch):
    plans = [proceeding(n, concepts=["session"], auth_check="tokens") for n in range(700)]
    plans += [proceeding(n, concepts=["session"], api_shape="REST") for n in range(700, 1400)]
    new = proceeding(1400, concepts=["session"], api_shape="gRPC")
    pairs, compare = [], comparison._clashes
    monkeypatch.setattr(comparison, "_clashes", lambda *given: pairs.append(1) or compare(*given))

    outcomes = comparison.decide([*plans, new], [], Rulebook([]), new)

    assert (list(outcomes), len(outcomes[new.id].clashes), len(pairs)) == ([new.id], 700, 700)


@pytest.mark.anyio
async def test_a_typo_in_the_settings_is_named_by_the_plan_tools(user, project):
    user.configure(plans={"enabled": True, "pul_requests": True})

    async with connect(user) as host:
        said = await host.refusal("declare_intent", cwd=str(project.path), agent_name="a", **TOKENS)

    assert "pul_requests" in said
    assert "models.toml" in said
