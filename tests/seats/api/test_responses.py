import json

import pytest
import respx

from rig.seats import GOOD

REFUSAL = {
    "status": 400,
    "message": "Function tools with reasoning_effort are not supported for gpt-5.6 in "
    "/v1/chat/completions. To use function tools, use /v1/responses or set reasoning_effort to "
    "'none'.",
}
STEPS = [{"read": "app.py"}, GOOD]
MESSAGE = {"type": "message", "content": [{"type": "output_text", "text": GOOD["text"]}]}


def openai(*, has_responses, refusal=REFUSAL):
    def script(request):
        if request.protocol == "responses":
            return STEPS[request.turn] if has_responses else {"status": 404}
        if "tools" not in request.body:
            return GOOD
        return STEPS[request.turn] if request.body.get("reasoning_effort") == "none" else refusal

    return script


@pytest.mark.parametrize("effort", [None, "high"])
@pytest.mark.parametrize("message", [REFUSAL["message"], "tools cannot go with reasoning_effort"])
def test_tools_and_effort_are_both_kept_through_the_responses_api(seat, effort, message):
    seat.settings["effort"] = effort

    assert seat.ask(openai(has_responses=True, refusal=REFUSAL | {"message": message})).findings

    assert (set(seat.progress.opened), seat.progress.lost_tools) == ({"app.py"}, False)
    assert [sent.protocol for sent in seat.models.requests] == ["chat", "responses", "responses"]
    assert seat.bodies[-1].get("reasoning") == (effort and {"effort": effort})
    assert seat.bodies[-1]["store"] is False


def test_without_that_api_a_seat_that_chose_no_effort_keeps_its_tools(seat):
    assert seat.ask(openai(has_responses=False), must_read=True).findings
    assert not seat.progress.lost_tools


def test_without_that_api_a_chosen_effort_stays_and_the_loss_of_tools_is_reported(seat):
    seat.settings["effort"] = "high"
    assert seat.ask(openai(has_responses=False)).findings
    assert (seat.bodies[-1]["reasoning_effort"], seat.progress.lost_tools) == ("high", True)
    assert "effort" in seat.fails(openai(has_responses=False), must_read=True).remedy


@pytest.mark.parametrize(
    ("model", "path"),
    [("gpt-5.6-terra", "responses"), ("o3", "responses"), ("gpt-4.1", "chat/completions")],
)
def test_openais_reasoning_models_start_with_it(seat, model, path):
    seat.settings |= {"model": model, "base_url": "https://api.openai.com/v1"}
    both = {"output": [MESSAGE], "choices": [{"message": {"content": GOOD["text"]}}]}
    with respx.mock as router:
        router.post(f"https://api.openai.com/v1/{path}").respond(json=both)
        assert seat.ask().findings


def test_encrypted_reasoning_goes_back_before_its_call(seat):
    seat.settings["base_url"] += "/responses"
    thought = {"type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": "sealed"}
    call = {"type": "function_call", "id": "fc_1", "call_id": "c1", "name": "list"}
    usage = {"input_tokens": 900, "input_tokens_details": {"cached_tokens": 700}}
    first = {"body": {"output": [thought, call | {"arguments": ""}], "usage": usage}}

    seat.ask([first, GOOD])

    result = {"type": "function_call_output", "call_id": "c1", "output": "app.py"}
    assert seat.bodies[1]["input"][1:] == [thought, call | {"arguments": "{}"}, result]
    assert seat.progress.usage.cached_tokens == 700


@pytest.mark.parametrize(
    ("ending", "code"),
    [
        ({"type": "response.incomplete", "response": {}}, "cut_off"),
        ({"type": "response.failed", "response": {"error": {"message": "Oops"}}}, "provider"),
        ({"type": "error", "code": "context_length_exceeded", "message": "Long"}, "context"),
        ({"type": "response.in_progress"}, "provider"),
    ],
)
def test_a_response_that_did_not_complete_is_no_answer(seat, ending, code):
    seat.settings["base_url"] += "/responses"
    item = {"type": "response.output_item.done", "item": MESSAGE}
    error = seat.fails([{"events": [item, ending]}])
    assert error.code == code
    assert json.loads(GOOD["text"])["summary"] not in str(error)
