import json
import socket

import httpx
import pytest

from quorum.seats.errors import classify
from quorum.seats.model import Seat
from rig.model_server import ModelServer
from rig.seats import CHOICE, GOOD, in_order

LONG_PROMPT = "total = price * count + tax\n" * 4300


@pytest.mark.parametrize("status", [429, 500, 502, 503])
def test_one_passing_error_and_then_success_is_kept(seat, status):
    assert seat.ask(in_order({"status": status})).findings
    assert len(seat.bodies) == 2


def test_a_402_that_says_when_to_retry_is_waited_out_even_for_two_minutes(seat, monkeypatch):
    waits = []

    async def note(seconds):
        waits.append(seconds)

    monkeypatch.setattr("quorum.seats.api.client.anyio.sleep", note)
    settling = {"status": 402, "message": "Out of credits", "headers": {"Retry-After": 120}}
    assert seat.ask(in_order(settling), timeout=600).findings
    assert 120 in waits


def test_a_short_retry_after_is_honoured(seat):
    activities = []
    seat.progress.on_activity = activities.append
    assert seat.ask(in_order({"status": 429, "headers": {"Retry-After": 0.2}})).findings
    assert activities == ["trying again in 1 s"]


@pytest.mark.parametrize(
    ("step", "code", "calls", "remedy"),
    [
        ({"status": 401}, "auth", 1, "api_key_env"),
        ({"status": 402}, "quota", 1, "credit"),
        ({"status": 402, "headers": {"Retry-After": 0}}, "rate_limit", 4, "Wait"),
        ({"status": 403, "message": "Invalid API key"}, "auth", 1, "api_key_env"),
        ({"status": 403, "message": "A guardrail of this API key says no"}, "refused", 1, "guard"),
        ({"status": 403, "message": "Your input was flagged"}, "refused", 1, "--exclude"),
        ({"status": 403, "message": "Budget limit exceeded"}, "quota", 1, "credit"),
        ({"status": 429, "message": "Daily limit hit; resets at 17:00 UTC"}, "quota", 1, "17:00"),
        ({"status": 429, "headers": {"Retry-After": 10_800}}, "rate_limit", 1, "3 h"),
        (
            {
                "status": 429,
                "message": "free-models-per-day",
                "headers": {"X-RateLimit-Reset": 4102444800000},
            },
            "quota",
            1,
            " days",
        ),
        (
            {"status": 429, "message": "Quota exceeded for requests per minute"},
            "rate_limit",
            4,
            "Wait",
        ),
        ({"status": 429}, "rate_limit", 4, "quorum resume"),
        ({"status": 500}, "provider", 4, "quorum resume"),
        ({"status": 404, "message": "model 'small' not found"}, "model", 1, "--model local=ID"),
        ({"status": 400, "message": "exceeds the context size"}, "context", 1, "context_tokens"),
    ],
)
def test_a_lasting_error_is_named_with_its_remedy(seat, step, code, calls, remedy):
    error = seat.fails([step])
    assert (error.code, len(seat.bodies)) == (code, calls)
    assert remedy in error.remedy


def test_an_error_holds_neither_the_key_nor_the_models_words(seat, monkeypatch):
    monkeypatch.setenv("MY_KEY", " plain-secret-value\n")
    seat.settings["api_key_env"] = "MY_KEY"
    said = "plain-secret-value\x1b[2J\nerror parsing tool call: raw='MODEL-WORDS'"

    error = seat.fails([{"status": 400, "message": said}])

    assert seat.models.requests[0].headers["authorization"] == "Bearer plain-secret-value"
    assert (
        error.cause == r"It reported an error: [REDACTED]\x1b[2J error parsing tool call (HTTP 400)"
    )


def test_a_server_that_is_down_is_named_without_the_keys_in_its_address(seat):
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        place = f"127.0.0.1:{unheard.getsockname()[1]}"
        seat.settings["base_url"] = f"http://me:hunter2@{place}/v1?key=hunter3"
        error = seat.fails()
    assert error.code == "network"
    assert place in error.cause
    assert "hunter" not in str(error)


def test_a_prompt_beyond_context_tokens_is_not_sent(seat):
    seat.settings["context_tokens"] = 4096
    assert "context_tokens" in seat.fails([GOOD], prompt=LONG_PROMPT).cause
    assert not seat.bodies


def without(option, message):
    return lambda request: {"status": 400, "message": message} if option in request.body else GOOD


def test_a_server_without_tools_can_review_a_diff_but_not_a_whole_project(seat):
    script = without("tools", "library/small does not support tools")
    assert seat.ask(script).findings
    assert seat.progress.lost_tools
    assert seat.fails(script, must_read=True).code == "unsupported"


def test_a_schema_that_the_server_rejects_is_left_out(seat):
    def script(request):
        if "tools" in request.body:
            return {"status": 500, "message": "tools param requires --jinja flag"}
        return without("response_format", "response_format is unavailable")(request)

    assert seat.ask(script).findings
    assert len(seat.bodies) == 3


def test_an_effort_that_the_server_rejects_fails_the_seat(seat):
    script = without("reasoning_effort", "Unknown parameter: reasoning_effort")
    assert seat.ask(script).findings
    seat.settings["effort"] = "high"
    assert seat.fails(script).code == "unsupported"


def test_a_redirect_is_not_followed(seat):
    seat.models.scripts["elsewhere"] = [GOOD]
    moved = {"Location": f"{seat.models.url('elsewhere')}/v1/chat/completions"}
    assert "base_url" in seat.fails([{"status": 307, "headers": moved}]).remedy
    assert not seat.models.sent("elsewhere")


def test_a_local_server_gets_no_openrouter_key_and_goes_through_no_proxy(seat, monkeypatch):
    monkeypatch.setenv("OPENROUTER_API_KEY", "router-key-123")
    with ModelServer({}) as proxy:
        monkeypatch.setenv("ALL_PROXY", f"http://127.0.0.1:{proxy.server_port}")
        assert seat.ask([GOOD]).findings
    assert "authorization" not in seat.models.requests[0].headers
    assert "provider" not in seat.bodies[0]


def test_openrouter_gets_its_key_and_privacy_options_and_reports_the_cost(seat, openrouter):
    usage = {"prompt_tokens": 400, "completion_tokens": "many", "cost": 0.002}
    openrouter.respond(text="\n  \n" + json.dumps({"choices": [CHOICE], "usage": usage}))

    assert seat.ask().findings

    sent = openrouter.calls.last.request
    assert sent.headers["authorization"] == "Bearer router-key-123"
    assert json.loads(sent.content)["provider"] == {"data_collection": "deny"}
    assert dict(seat.progress.usage) == {
        "input_tokens": 400,
        "output_tokens": None,
        "cost_usd": 0.002,
        "cached_tokens": None,
    }


def test_local_only_stops_a_remote_seat_before_anything_is_sent(seat, openrouter):
    assert seat.fails(local_only=True).code == "local_only"
    assert not openrouter.called


def test_the_privacy_options_are_never_relaxed_to_get_an_answer(seat, openrouter):
    openrouter.respond(404, json={"error": {"message": "No endpoints found for your data policy"}})
    assert (seat.fails().code, openrouter.call_count) == ("model", 1)


@pytest.mark.parametrize(
    ("body", "code"),
    [
        ({"error": {"code": 402, "message": "Insufficient credits"}}, "quota"),
        ({"error": {"code": "server_error", "message": "Oops"}, "choices": [CHOICE]}, "provider"),
        ({"choices": [CHOICE | {"error": {"code": 502, "message": "Gone"}}]}, "provider"),
        ({"choices": [CHOICE | {"finish_reason": "error"}]}, "provider"),
        ({"choices": [CHOICE | {"finish_reason": "length"}]}, "cut_off"),
        ({"choices": [CHOICE | {"finish_reason": "content_filter"}]}, "refused"),
        ({"choices": [{"message": {"content": None}}]}, "empty"),
        ({"choices": []}, "provider"),
        (["MODEL-WORDS"], "provider"),
    ],
)
def test_http_200_without_a_finished_answer_is_a_failure(seat, openrouter, body, code):
    openrouter.respond(json=body)
    error = seat.fails()
    assert error.code == code
    assert "MODEL-WORDS" not in str(error)


@pytest.mark.parametrize("wrap", [str, lambda said: json.dumps({"error": {"message": said}})])
def test_the_cause_that_openrouter_passes_on_is_read(seat, openrouter, wrap):
    upstream = {"raw": wrap("prompt is too long: 210000 tokens")}
    error = {"code": 400, "message": "Provider returned error", "metadata": upstream}
    openrouter.respond(400, json={"error": error})
    assert (seat.fails().code, openrouter.call_count) == ("context", 1)


def test_a_dropped_connection_is_tried_again(seat, openrouter):
    openrouter.side_effect = [httpx.ReadError, httpx.Response(200, json={"choices": [CHOICE]})]
    assert seat.ask().findings


def test_output_past_32_mb_is_refused(seat, openrouter):
    openrouter.respond(content=b" " * (32 * 2**20 + 1))
    assert "32 MB" in seat.fails().cause


def test_reasoning_goes_back_unchanged_and_a_call_without_an_id_gets_one(seat, openrouter):
    thought = [{"type": "reasoning.encrypted", "data": "abc", "id": None}]
    call = {"function": {"name": "read", "arguments": {"filePath": "app.py"}}}
    turn = {"message": {"content": None, "reasoning_details": thought, "tool_calls": [call]}}
    openrouter.side_effect = [httpx.Response(200, json={"choices": [c]}) for c in (turn, CHOICE)]

    assert seat.ask(must_read=True).findings

    _, said, result = json.loads(openrouter.calls.last.request.content)["messages"]
    assert said["reasoning_details"] == thought
    assert said["tool_calls"][0]["id"] == result["tool_call_id"]


@pytest.mark.parametrize(
    ("sample", "status", "code"),
    [
        ("openrouter_error_401.json", 401, "auth"),
        ("openrouter_error_429.json", 429, "rate_limit"),
        ("spec_examples/openrouter_error_402.json", 402, "quota"),
        ("openrouter_tool_call.json", 200, "looping"),
        ("openrouter_json_schema.json", 200, "malformed"),
    ],
)
def test_openrouters_recorded_bodies_are_read(seat, openrouter, outside_data, sample, status, code):
    openrouter.respond(status, content=(outside_data / "api-samples" / sample).read_bytes())
    assert seat.fails().code == code


@pytest.mark.parametrize(
    ("message", "code", "remedy"),
    [
        ("Not logged in · Please run /login", "auth", "LOG IN"),
        ("unexpected status 401 Unauthorized: Incorrect API key provided", "auth", "LOG IN"),
        ("Your access token could not be refreshed", "auth", "LOG IN"),
        ("You've hit your 5-hour limit · resets 10:49am (UTC)", "quota", "10:49am (UTC)"),
        (
            f"You’ve hit your usage limit. {'Upgrade. ' * 50}Try again at 10:49 AM.",
            "quota",
            "10:49",
        ),
        ("exceeded retry limit, last status: 429 Too Many Requests", "rate_limit", "resume"),
        ("[API Error: Rate limit exceeded]\nrequest a quota increase", "rate_limit", "resume"),
        ("There's an issue with the selected model (x). It may not exist", "model", "--model"),
        ("[API Error: models/nope is not found]", "model", "--model"),
        ("Prompt is too long", "context", "context_tokens"),
        ("stream disconnected before completion: error sending request", "network", "proxy"),
        ("We’re currently experiencing high demand", "provider", "resume"),
    ],
)
def test_a_vendors_message_gets_its_code_and_remedy(message, code, remedy):
    error = classify(Seat(name="codex", adapter="codex"), message, login="LOG IN")
    assert error.code == code
    assert remedy in error.remedy
    assert len(error.cause) < 400
