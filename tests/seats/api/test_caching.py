import json

import pytest

from rig.seats import CHOICE, GOOD

STEPS = [{"read": "app.py"}, {"tool": "list", "input": {}}, GOOD]
MARK = {"type": "ephemeral"}


@pytest.mark.parametrize(("model", "mark"), [("anthropic/claude-opus", MARK), ("small", None)])
def test_each_request_starts_with_the_one_before_and_anthropic_is_asked_to_cache(seat, model, mark):
    seat.settings["model"] = model
    seat.ask(STEPS)
    first, second, third = seat.bodies
    assert first | {"messages": None} == third | {"messages": None}
    assert third["messages"][:3] == second["messages"]
    assert third.get("cache_control") == mark


@pytest.mark.parametrize("model", ["qwen/qwen3-max", "claude-opus"])
def test_other_models_that_need_asking_get_marks_on_the_material_and_the_end(seat, model):
    seat.settings["model"] = model
    seat.ask(STEPS)
    marked = ["cache_control" in json.dumps(message) for message in seat.bodies[-1]["messages"]]
    assert marked == [True, False, False, False, True]


@pytest.mark.parametrize("model", ["anthropic/claude-opus", "qwen/qwen3-max"])
def test_a_server_that_refuses_the_marks_is_asked_without(seat, model):
    seat.settings["model"] = model
    refusal = {"status": 400, "message": "Unknown field: cache_control"}
    assert seat.ask(lambda request: refusal if "cache_control" in request.text else GOOD).findings
    assert len(seat.bodies) == 2


def test_the_path_that_is_new_in_each_run_comes_after_the_material(seat):
    seat.ask([GOOD], prompt="THE MATERIAL")
    prompt = seat.bodies[0]["messages"][0]["content"]
    assert prompt.index("THE MATERIAL") < prompt.index(str(seat.snapshot))


@pytest.mark.parametrize(("model", "resource"), [("gpt-5.4", ""), ("small", "/responses")])
def test_openai_gets_one_cache_key_for_a_project_unless_the_server_refuses_it(
    seat, model, resource
):
    seat.ask([GOOD])
    seat.settings |= {"model": model, "base_url": seat.settings["base_url"] + resource}
    seat.ask([GOOD], project="/one")
    seat.snapshot = seat.snapshot.parent
    seat.ask([GOOD], project="/one")
    refusal = {"status": 400, "message": "Unknown parameter: prompt_cache_key"}
    seat.ask(lambda sent: refusal if "prompt_cache_key" in sent.body else GOOD, project="/two")

    other_model, first, again, other_project, refused = (
        body.get("prompt_cache_key") for body in seat.bodies
    )
    assert (other_model, refused) == (None, None)
    assert first == again != other_project


def test_openrouter_gets_one_session_for_a_seats_calls(seat, openrouter):
    seat.ask()
    seat.ask()
    first, second = (json.loads(call.request.content)["session_id"] for call in openrouter.calls)
    assert first == second


@pytest.mark.parametrize(
    "usage",
    [
        {"prompt_tokens": 1000, "prompt_tokens_details": {"cached_tokens": 900}},
        {"prompt_tokens": 1000, "prompt_tokens_details": None, "prompt_cache_hit_tokens": 900},
        {"prompt_tokens": 60, "cache_read_input_tokens": 900, "cache_creation_input_tokens": 40},
    ],
)
def test_cached_tokens_are_reported_as_a_part_of_the_input(seat, usage):
    seat.ask([{"body": {"choices": [CHOICE], "usage": usage}}])
    assert (seat.progress.usage.input_tokens, seat.progress.usage.cached_tokens) == (1000, 900)


@pytest.mark.parametrize(("is_byok", "fee", "cost"), [(True, 0, 2), (True, 1, 3), (False, 2, 2)])
def test_what_the_users_own_provider_key_is_billed_is_a_cost(seat, is_byok, fee, cost):
    usage = {"is_byok": is_byok, "cost": fee, "cost_details": {"upstream_inference_cost": 2}}
    seat.ask([{"body": {"choices": [CHOICE], "usage": usage}}])
    assert seat.progress.usage.cost_usd == cost
