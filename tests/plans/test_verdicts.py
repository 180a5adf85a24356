import sqlite3
import tomllib
from collections import Counter
from contextlib import closing
from pathlib import Path

import pytest

from quorum.core.errors import UsageError
from quorum.plans.local.checkout import Checkout
from quorum.plans.records import Actor
from quorum.plans.rules.normalize import fold
from quorum.plans.service import declaring, finishing, status
from quorum.plans.stance import PlanStance


@pytest.mark.parametrize(
    ("one", "another"),
    [
        ("Signed Tokens.", "signed-token"),
        ("cookies", "cookie"),
        ("queries, caches and classes", "query cache and class"),
        ("statuses aliases indices", "status alias index"),
        ("JWTs", "jwt"),
        ("the user's IDs", "the users id"),
        ("web sockets", "WebSocket"),
        ("ＲＥＳＴ", "rest"),
        ("ResponseCache", "response caches"),
        ("statusCodes", "status_code"),
        ("retries ≤ 3", "retries <= 3"),
        ("SHA-256", "sha256"),
    ],
)
def test_case_plurals_and_punctuation_are_folded(one, another):
    assert fold(one) == fold(another)


@pytest.mark.parametrize(
    ("one", "another"),
    [
        ("Redis to Postgres", "Postgres to Redis"),
        ("Redis -> Postgres", "Redis <- Postgres"),
        ("HTTP", "HTTPS"),
        ("ws", "wss"),
        ("C++", "C#"),
        ("v1.2", "v12"),
        ("retries < 3", "retries > 3"),
        ("retries <= 3", "retries < 3"),
        ("retries ≤ 3", "retries ≥ 3"),
        ("owner ≠ caller", "owner = caller"),
        ("prices in €", "prices in £"),
        ("return -1", "return 1"),
        ("iOS", "I/O"),
        ("retry", "no retry"),
        ("署名トークン", "サーバーセッション"),
        ("काम", "कीमा"),
    ],
)
def test_order_and_meaningful_signs_are_not(one, another):
    assert fold(one) != fold(another)


def test_every_clash_is_reported_and_nothing_else_is_one(board):
    board.declare("a", "tokens", data_access="Redis")
    board.declare("b", "tokens", api_shape="REST")
    board.declare("elsewhere", "cookies", ["billing"])

    assert board.declare("silent", None, error_handling="raise").verdict == "proceed_with_context"
    assert board.declare("A", None, data_access="files", task_ref="2").may_proceed
    told = board.declare("c", "cookies", data_access="Redis", api_shape="gRPC")

    assert sorted((clash["with_agent"], clash["axis"]) for clash in told.clashes) == [
        ("A", "data_access"),
        ("a", "auth_check"),
        ("b", "api_shape"),
        ("b", "auth_check"),
    ]


def test_a_waiting_plan_blocks_nobody_and_waiters_go_one_at_a_time(board):
    first = board.declare("a", "tokens")
    waiters = [board.declare(name, f"way {name}", data_access=name) for name in "bcd"]

    passing = board.declare("e", None, data_access="something else")
    assert passing.may_proceed
    board.withdraw(passing)
    board.declare("b", "way b", data_access="b", claim_id=waiters[0].claim_id)
    board.withdraw(first)
    assert board.verdicts(*waiters) == ["proceed", "wait", "wait"]
    assert {clash["with_agent"] for clash in board.check(waiters[2]).clashes} == {"b"}
    board.withdraw(waiters[0])
    assert board.verdicts(*waiters) == [None, "proceed", "wait"]


@pytest.mark.parametrize("names_the_plan", [True, False])
def test_adopting_the_other_position_clears_a_wait_and_leaves_nothing(board, names_the_plan):
    board.declare("a", "tokens")
    waiting = board.declare("b", "cookies")

    again = board.declare("b", "Tokens", claim_id=waiting.claim_id if names_the_plan else None)

    assert (again.claim_id, again.verdict) == (waiting.claim_id, "proceed_with_context")
    seen = board.call(status.overview)
    assert (len(seen.plans), seen.clashes) == (2, [])


def test_the_same_plan_with_a_corrected_stance_replaces_itself(board):
    first = board.declare("a", "tokens", plan="Rework the login")
    waiting = board.declare("b", "cookies")

    assert board.declare("a", "cookies", plan="Rework the login").claim_id == first.claim_id
    assert board.verdicts(waiting) == ["proceed"]
    assert board.declare("a", "cookies", plan="Add a logout").claim_id != first.claim_id


def test_a_plan_that_changes_keeps_its_place_but_displaces_nobody(board):
    first, beside = board.declare("a", "tokens"), board.declare("b", None, data_access="Redis")
    waiting = board.declare("c", "cookies")

    board.declare("a", "passkeys", claim_id=first.claim_id)
    assert board.verdicts(first, beside, waiting) == ["proceed", "proceed", "wait"]
    board.declare("a", "passkeys", data_access="files", claim_id=first.claim_id)
    assert board.verdicts(first, beside, waiting) == ["wait", "proceed", "proceed"]


@pytest.mark.parametrize(
    ("choice", "ruled", "retracted"),
    [
        ("first", ["proceed", "revise"], ["proceed", "wait"]),
        ("second", ["revise", "proceed"], ["wait", "proceed"]),
        ("both", ["proceed", "proceed"], ["proceed", "wait"]),
        ("same", ["proceed", "proceed"], ["proceed", "wait"]),
    ],
)
def test_a_ruling_binds_later_plans_until_it_is_retracted(board, choice, ruled, retracted):
    plans = board.declare("a", "tokens"), board.declare("b", "cookies")

    ruling = board.rule(plans[1], choice)
    later = board.declare("c", "Token"), board.declare("d", "cookie")
    assert board.verdicts(*plans) == board.verdicts(*later) == ruled
    assert board.verdicts(board.declare("e", "passkeys")) == ["wait"]
    with pytest.raises(UsageError, match="--retract R1"):
        board.rule(plans[1], "both")

    board.retract(ruling)
    assert board.verdicts(*plans) == board.verdicts(*later) == retracted
    assert board.call(status.case, "C1").status == "open"
    board.rule(plans[1], "first")
    assert board.verdicts(*plans) == ["proceed", "revise"]


def test_a_ruling_keeps_to_its_concept_and_axis_and_follows_aliases(board):
    first = board.declare("a", "cookies")
    board.rule(board.declare("b", "signed tokens"), "first")
    board.withdraw(first)
    assert board.declare("c", None, data_access="signed tokens").may_proceed
    assert board.declare("d", "signed tokens", ["download"]).may_proceed
    jwt = board.declare("e", "JWT")

    board.rule(board.declare("f", "JWT", ["download"]), "same")

    assert board.verdicts(jwt) == ["revise"]


def test_a_plan_in_review_blocks_until_it_has_been_idle_for_72_hours(board, user, other):
    first = board.declare("a", "tokens")
    board.hand_off(first)
    waiting = board.declare("b", "cookies")

    def age(hours):
        older = f"json_extract(record, '$.active_at') - {hours * 3600}"
        change = f"UPDATE claims SET record = json_set(record, '$.active_at', {older}) WHERE id = ?"
        with closing(sqlite3.connect(user.state / "quorum.db")) as db, db:
            db.execute(change, [first.claim_id])

    age(71)
    board.call_as("a", status.overview, str(board.project.root))
    age(71)
    board.call_as("a", status.overview, str(other.path))
    assert board.verdicts(waiting) == ["wait"]
    age(2)
    assert board.verdicts(waiting, first) == ["proceed", None]


def test_two_worktrees_under_one_name_are_pointed_out(board, other):
    board.declare("claude", "tokens")

    assert "another name" in type(board)(other).declare("claude", "cookies").notes[-1]


@pytest.mark.parametrize(
    ("label", "row"), [("clash", "Clash"), ("same", "in other words"), ("unrelated", "Unrelated")]
)
@pytest.mark.anyio
async def test_the_figures_in_the_docs_are_those_of_the_labelled_pairs(board, label, row):
    pairs = tomllib.loads(Path(__file__).with_name("pairs.toml").read_text())[label]
    verdicts, direct = Counter(), Checkout(board.project).client.board
    for pair in pairs:
        told = []
        for name, (plan, concepts, positions) in zip("ab", pair, strict=True):
            intent = declaring.Intent(plan, PlanStance(concepts=concepts, **positions))
            told.append(await declaring.declare(direct, Actor(name), intent, declaring.Origin()))
        verdicts[told[1].verdict] += 1
        for each in told:
            board.call(finishing.withdraw, each.plan.id)

    counts = len(pairs), verdicts["wait"], verdicts["proceed_with_context"], verdicts["proceed"]
    docs = (Path(__file__).parents[2] / "docs/plans.md").read_text()
    assert f"{row} | {' | '.join(map(str, counts))} |" in docs


def test_a_merged_plan_stays_the_rival_of_those_that_waited_however_they_declare(board):
    first, waiting = board.declare("a", "tokens"), board.declare("b", "cookies", plan="Add a login")
    assert "`seat` under [plans]" in waiting.notes[-1]

    board.merge(first)

    assert board.check(waiting).clashes == waiting.clashes
    assert board.withdraw(first) == []
    board.withdraw(waiting)
    for again in (
        lambda: board.declare("B", "passkeys", task_ref="another"),
        lambda: board.declare("b", "cookies", ["renamed"]),
        lambda: board.declare("b", None, ["renamed"], "Add a login"),
        lambda: board.declare_text("b", "Keep the session on the server"),
    ):
        told = again()
        assert told.verdict == "wait"
        board.withdraw(told)
    assert board.declare("b", None, ["theme"], "Add a dark theme").may_proceed
    assert board.declare("b", "tokens").may_proceed
    (remembered,) = [c for c in board.declare("later").context if c["type"] == "decision"]
    assert "auth_check: tokens" in remembered["content"]


@pytest.mark.parametrize(
    ("choice", "verdict"), [("first", "revise"), ("second", "proceed"), ("both", "proceed")]
)
def test_a_person_can_rule_on_a_clash_with_a_merged_plan(board, choice, verdict):
    first, waiting = board.declare("a", "tokens"), board.declare("b", "cookies")
    board.merge(first)

    ruling = board.rule(waiting, choice)
    assert board.verdicts(waiting) == [verdict]
    board.retract(ruling)
    assert board.check(waiting).clashes == waiting.clashes


def test_two_agents_that_declare_the_same_work_are_both_told(board):
    first = board.declare("a", plan="Add a logout button to the header")
    second = board.declare("b", plan="Add the logout button in the header.")
    third = board.declare("c", plan="Add a search box to the header")

    assert "a has declared what looks like the same work" in second.notes[-1]
    assert "b has declared" in board.check(first).notes[-1]
    assert "same work" not in " ".join(third.notes)
