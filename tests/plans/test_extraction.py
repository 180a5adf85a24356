"""A plan that comes without a stance."""

import pytest

from quorum.core.errors import UsageError
from quorum.plans.service import asking
from rig.plans import SERVER_SIDE, TOKENS, Board, agent
from rig.seats import become

TOKEN = "ghp_" + "aB3dE6gH9j" * 3 + "K2mN5p"
PLAN = SERVER_SIDE["plan_text"]
EXTRACTED = [{"answer": SERVER_SIDE["stance"] | {"data_access": "n/a"}}]


def declare_in_words(board, **options):
    return board.declare_text("login", PLAN, **options)


@pytest.mark.anyio
async def test_one_call_extracts_it_in_the_boards_words_and_sees_no_code(user, project, models):
    user.api_seat("other", EXTRACTED)
    user.api_seat("chosen", EXTRACTED)
    user.configure(plans={"seat": "Chosen"})
    async with agent(user, project) as ours:
        await ours.declare_intent(agent_name="tokens", **TOKENS)
        plan = {"agent_name": "login", "plan_text": f"{PLAN} {TOKEN}"}
        told, again = [await ours.declare_intent(**plan) for _ in range(2)]

    assert (told["verdict"], told["stance"]["data_access"]) == ("wait", None)
    assert "The seat chosen" in told["notes"][-1]
    assert (again["claim_id"], again["clashes"]) == (told["claim_id"], told["clashes"])
    (request,) = [each for each in models.requests if "its stance" in each.text]
    assert request.script == "chosen"
    assert '\\"auth_check\\": \\"signed tokens\\"' in request.text
    assert TOKEN not in request.text
    assert not list((user.state / "runs").iterdir())


@pytest.mark.parametrize(
    ("script", "why"),
    [
        (None, "There is no seat"),
        ([{"status": 401}], "401"),
        ([{"text": "It is about sessions."}], "not a valid answer"),
        ([{"stall": True}], "s. "),
    ],
)
def test_without_an_answer_only_concepts_are_compared(board, user, monkeypatch, script, why):
    if script:
        user.api_seat("reader", script)
    if script == [{"stall": True}]:
        monkeypatch.setattr(asking, "SECONDS", 0.3)
    board.declare("tokens", "signed tokens")

    told = declare_in_words(board)

    assert told.verdict == "proceed_with_context"
    assert [found["agent_name"] for found in told.context] == ["tokens"]
    assert why in told.notes[1]
    assert "Only concepts were compared" in told.notes[2]


@pytest.mark.parametrize("names_the_plan", [True, False])
def test_a_plan_declared_again_keeps_the_stance_until_it_gets_another(board, user, names_the_plan):
    board.declare("tokens", "signed tokens")
    waiting = board.declare("login", "cookies")
    again = {"claim_id": waiting.claim_id} if names_the_plan else {}

    told = declare_in_words(board, **again)

    assert (told.claim_id, told.clashes) == (waiting.claim_id, waiting.clashes)
    assert "earlier stance" in told.notes[-1]
    user.api_seat("reader", [{"answer": TOKENS["stance"]}])
    assert declare_in_words(board, **again).may_proceed


def test_a_pasted_blob_does_not_become_a_concept(board):
    told = board.declare_text("a", f"Embed {'QUJD' * 1000} as the logo")

    assert told.stance["concepts"] == ["embed", "logo"]


def test_local_only_asks_a_local_seat_and_no_other(board, user, models):
    models.scripts["cli"] = EXTRACTED
    user.add_seat("codex", base_url=models.url("cli"))
    user.api_seat("local", EXTRACTED)

    user.configure(local_only=True, plans={"seat": "codex"})
    assert "`local_only` is set" in declare_in_words(board).notes[0]
    user.configure(plans={})
    assert declare_in_words(board).stance["auth_check"] == "server-side sessions"
    assert [request.script for request in models.requests] == ["local"]


def test_a_plan_that_would_be_refused_costs_no_call(board, user, models):
    user.api_seat("reader", EXTRACTED)

    with pytest.raises(UsageError, match="has no plan"):
        declare_in_words(board, claim_id="nothing")
    assert not models.requests


@pytest.mark.needs("codex", "sandbox")
def test_a_vendors_cli_extracts_it_inside_its_sandbox(user, project, models, monkeypatch):
    user.install("codex")
    become(user, monkeypatch)
    board = Board(project)
    models.scripts["codex"] = EXTRACTED
    monkeypatch.setenv("MY_KEY", "dummy")
    user.add_seat("codex", base_url=f"{models.url('codex')}/v1", api_key_env="MY_KEY")

    assert declare_in_words(board).stance["auth_check"] == "server-side sessions"
