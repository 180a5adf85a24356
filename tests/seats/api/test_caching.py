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
