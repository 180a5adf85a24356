import json

import httpx
import pytest

from quorum.seats.api import client
from rig.seats import CHOICE, GOOD, in_order

DONE = "data: [DONE]\n\n"
TEXT = GOOD["text"]


def chunk(finish=None, **delta):
    return {"choices": [{"delta": delta, "finish_reason": finish}]}


def call(name=None, arguments="", **fields):
    return chunk(tool_calls=[{"function": {"name": name, "arguments": arguments}, **fields}])


@pytest.mark.parametrize("status", [504, 524])
def test_a_gateway_that_times_out_unless_the_reply_is_streamed_answers(seat, status):
    assert seat.ask(lambda request: GOOD if request.body["stream"] else {"status": status}).findings
    assert seat.progress.usage.output_tokens == 20


@pytest.mark.parametrize(
    "step",
    [
        {"body": {"choices": [CHOICE]}},
        {"events": [json.dumps({"choices": [CHOICE]})]},
        {"events": [": PROCESSING\n\n", *(chunk(content=c) for c in TEXT), chunk("stop"), DONE]},
        {"events": [{"choices": []}, chunk(content=TEXT), DONE]},
        {"events": [f"data:{json.dumps(chunk('stop', content=TEXT))}\r\n"]},
        {"events": [chunk("stop", content=TEXT), DONE], "stall": True},
    ],
    ids=["plain", "plain-as-stream", "by-letter", "no-finish", "no-done", "left-open"],
)
def test_each_form_of_a_whole_reply_takes_one_request(seat, step):
    assert seat.ask([step]).findings
    assert len(seat.bodies) == 1


@pytest.mark.parametrize(
    ("events", "code"),
    [
        ([chunk(content=TEXT)], "provider"),
        ([chunk(content=TEXT), 'data: {"choices": [{"del\n\n', DONE], "provider"),
        ([chunk(content=TEXT), {"error": {"code": 402, "message": "No credit"}}, DONE], "quota"),
        ([chunk(content=TEXT), chunk("error"), DONE], "provider"),
        ([chunk("length", content=TEXT), chunk("stop"), DONE], "cut_off"),
        ([chunk("stop", refusal="No."), DONE], "refused"),
    ],
)
def test_a_stream_that_is_not_whole_is_no_answer(seat, events, code):
    assert seat.fails([{"events": events}]).code == code
    assert seat.progress.unreadable == ([] if code == "refused" else [TEXT])


def test_a_silent_stream_is_tried_again(seat, monkeypatch):
    monkeypatch.setattr(client, "_SILENT_SHARE", 0)
    monkeypatch.setattr(client, "_SHORTEST_SILENCE", 0.2)
    assert seat.ask(in_order({"events": [chunk(content="{")], "stall": True})).findings
    assert len(seat.bodies) == 2


@pytest.mark.parametrize(
    ("option", "refusal", "requests"),
    [
        ("stream_options", {"status": 422, "message": "Extra inputs: stream_options"}, 2),
        ("stream", {"status": 400, "message": "You must be verified to stream this model"}, 2),
        ("stream", {"status": 500, "message": "Cannot use tools with stream"}, 2),
        ("stream", {"status": 400, "message": "Tools are not supported when streaming"}, 2),
        ("stream", {"status": 400, "message": "Bad request"}, 3),
        ("stream", {"events": []}, 3),
    ],
)
def test_a_server_that_cannot_stream_is_asked_without(seat, option, refusal, requests):
    assert seat.ask(lambda request: refusal if option in request.body else GOOD).findings
    assert len(seat.bodies) == requests
    assert "stream_options" not in seat.bodies[-1]
    assert "tools" in seat.bodies[-1]


@pytest.mark.parametrize(
    "events",
    [
        [
            call("read", '{"filePath":', index=0, id="a"),
            call("list", index=1, id="b"),
            call(None, '"app.py"}', index=0),
            call(None, "{}", index=1),
        ],
        [
            call("read", '{"filePath":', id="a"),
            call("read", '"app.py"}', id="a"),
            call("list", id="b"),
        ],
        [call("read", {"filePath": "app.py"}, index=0), call("list", {}, index=0)],
    ],
    ids=["interleaved", "name-repeated", "one-index"],
)
def test_the_parts_of_streamed_calls_are_joined(seat, events):
    assert seat.ask([{"events": [*events, chunk("tool_calls"), DONE]}, GOOD]).findings
    read, listed = (message["content"] for message in seat.bodies[1]["messages"][2:])
    assert (read[:11], listed) == ("1: def mean", "app.py")


def test_streamed_reasoning_goes_back_as_whole_blocks(seat):
    block = {"type": "reasoning.text", "index": 0}
    parts = [{"text": "Let me "}, {"text": "read."}, {"signature": "signed"}]
    thinking = [chunk(reasoning="x", reasoning_details=[block | part]) for part in parts]
    seat.ask([{"events": [*thinking, call("list", "{}"), DONE]}, GOOD])
    said = seat.bodies[1]["messages"][1]
    assert said["reasoning_details"] == [block | {"text": "Let me read.", "signature": "signed"}]


def test_openrouters_recorded_streams_are_read(seat, openrouter, outside_data):
    samples = sorted((outside_data / "api-samples").glob("openrouter*stream*"))
    assert samples
    for sample in samples:
        openrouter.return_value = httpx.Response(200, content=sample.read_bytes())
        expected = ("provider", "context") if "error" in sample.name else ("malformed", "looping")
        assert seat.fails().code in expected, sample.name
