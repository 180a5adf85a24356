import json
import re

import pytest

from quorum.seats.api.adapter import MAX_STEPS
from rig.seats import GOOD, in_order, says
from rig.user import answer, finding

READ = '{"name": "read", "arguments": {"filePath": "app.py"}}'
XML = "<function=read>\n<parameter=filePath>\napp.py\n</parameter>\n</function>"


def calls(*functions, **message):
    made = [
        {"id": "same", "index": 0, "function": {"name": n, "arguments": a}} for n, a in functions
    ]
    return says(content=None, tool_calls=made, **message)


@pytest.mark.parametrize(
    "name", ["read<|channel|>commentary", "functions.read", " Read\n", "read_file", "read()"]
)
def test_a_garbled_tool_name_still_reads(seat, name):
    assert seat.ask([{"tool": name, "input": {"path": "app.py"}}, GOOD], must_read=True).findings
    assert (set(seat.progress.opened), seat.progress.lost_tools) == ({"app.py"}, False)


@pytest.mark.parametrize(
    "message",
    [
        {"content": f"I will look.\n<tool_call>\n{READ}\n</tool_call>"},
        {"content": f'<think>Perhaps {{"a": 1}}.</think><tool_call>{READ}'},
        {"content": f"<tool_call>\n{XML}\n</tool_call>"},
        {"content": XML},
        {"content": "<tool_call>read<arg_key>filePath</arg_key><arg_value>app.py</arg_value>"},
        {"content": f"[TOOL_CALLS][{READ}]"},
        {"content": '[TOOL_CALLS]read[ARGS]{"filePath": "app.py"}'},
        {"content": f"```json\n{READ}\n```"},
        {"content": READ.replace("arguments", "parameters")},
        {"content": "", "reasoning_content": f"First the file. <tool_call>{READ}</tool_call>"},
        {"function_call": json.loads(READ)},
    ],
)
def test_a_tool_call_that_arrives_as_text_is_carried_out(seat, message):
    assert seat.ask([says(**message), GOOD], must_read=True).findings
    assert set(seat.progress.opened) == {"app.py"}


@pytest.mark.parametrize("before", ["", "The <tool_call> parser is broken.\n"])
def test_an_answer_that_quotes_a_tool_call_is_an_answer(seat, before):
    quoting = answer(finding()) | {"summary": f"It mishandles <tool_call>{XML}</tool_call>"}
    assert seat.ask([{"text": before + json.dumps(quoting)}]).findings
    assert len(seat.bodies) == 1


@pytest.mark.parametrize("field", ["reasoning_content", "reasoning"])
def test_an_answer_in_the_reasoning_counts_but_a_draft_does_not(seat, field):
    assert seat.ask([says(content="", **{field: f"It divides.\n{GOOD['text']}\n"})]).findings
    draft = f"So far {json.dumps(answer())}. But wait, the list may be"
    assert seat.fails([says(content=None, **{field: draft})]).code == "empty"
    assert seat.ask([says(content=GOOD["text"], **{field: json.dumps(answer())})]).findings


def test_only_a_file_that_was_read_counts_as_opened(seat):
    (seat.snapshot / "docs").mkdir()
    (seat.snapshot / "docs/use.md").write_text("Call mean.\n")
    looks = [{"tool": "search", "input": {"pattern": "mean"}}, {"tool": "list", "input": {}}]
    seat.ask([*looks, {"read": "ghost.py"}, {"read": f"{seat.snapshot}/docs/./use.md"}, GOOD])
    assert (set(seat.progress.opened), seat.progress.lost_tools) == ({"docs/use.md"}, False)


def test_a_model_whose_calls_all_failed_is_reported(seat):
    seat.ask([{"tool": "fetch_source", "input": {"path": "app.py"}}, GOOD])
    assert seat.progress.lost_tools


def strict(steps):
    """A server that makes every objection to a history that real servers are known to make."""

    def script(request):
        messages = request.body["messages"]
        made = [call for message in messages for call in message.get("tool_calls", [])]
        ids = [call["id"] for call in made]
        assert ids == [message["tool_call_id"] for message in messages if message["role"] == "tool"]
        assert len(set(ids)) == len(ids)
        assert all(message["content"].strip() for message in messages)
        assert "user" not in [message["role"] for message in messages[1:]]
        for call in made:
            assert call.keys() == {"id", "type", "function"}
            assert re.fullmatch(r"[\w-]{1,64}", call["function"]["name"])
            assert isinstance(json.loads(call["function"]["arguments"]), dict)
        return GOOD if "tool_choice" in request.body else steps[min(request.turn, len(steps) - 1)]

    return script


def test_the_history_is_valid_whatever_the_model_sent(seat):
    broken = calls(("read", '{"filePath": "app'), ("list", ""), ("", "[1]"), ("no such!", None))
    assert seat.ask(strict([broken, {"read": "app.py"}])).findings
    assert len(seat.bodies) == MAX_STEPS
    assert "not valid JSON" in seat.bodies[1]["messages"][2]["content"]


@pytest.mark.parametrize("field", ["reasoning", "reasoning_content"])
def test_reasoning_goes_back_unless_the_server_refuses_it(seat, field):
    steps = [calls(("list", "{}"), **{field: "Look first."}), GOOD]
    seat.ask(steps)
    assert seat.bodies[-1]["messages"][1][field] == "Look first."

    refusal = {"status": 400, "message": f"'messages.1': property '{field}' is unsupported"}
    assert seat.ask(
        lambda sent: refusal if "Look first" in sent.text else steps[sent.turn]
    ).findings


@pytest.mark.parametrize(
    "message",
    [
        "Failed to call a function. Please adjust your prompt. [tool_use_failed]",
        "tool call validation failed: tool 'open' is not supported in request.tools",
        "error parsing tool call: raw='the stream is not supported, context length'",
        "Something went wrong",
    ],
)
def test_a_400_for_one_sample_is_tried_again_unchanged(seat, message):
    assert seat.ask(in_order({"status": 400, "message": message})).findings
    assert seat.bodies[0] == seat.bodies[1]
    assert seat.fails([{"status": 400, "message": message}]).code == "provider"
    assert len(seat.bodies) == 6
