"""Runs the `api` seat against a real llama-server. See AGENTS.md for how to opt in.

The model may be tiny and its answers poor, so these tests look only at the protocol.
"""

import json
import os
import re
import socket
import subprocess
from dataclasses import replace

import anyio
import pytest

from quorum.core.network import http
from quorum.core.replies.answers import Review
from quorum.seats.api.client import Chat
from quorum.seats.api.wire import Conversation, Step, ToolCall, Turn
from quorum.seats.model import Request, Seat
from quorum.seats.registry import adapter_for

PROGRAM, MODEL = (os.environ.get(f"QUORUM_TESTS_LLAMA_{name}") for name in ("SERVER", "MODEL"))
pytestmark = pytest.mark.skipif(
    not (PROGRAM and MODEL),
    reason="QUORUM_TESTS_LLAMA_SERVER and QUORUM_TESTS_LLAMA_MODEL are not set",
)

SCHEMA = {
    "type": "object",
    "properties": {"verdict": {"type": "string", "enum": ["good", "bad"]}},
    "required": ["verdict"],
    "additionalProperties": False,
}
# Small models come with a template that knows no tools. This one has the Hermes form of a call.
TEMPLATE = """\
{%- if tools %}<|im_start|>system
Tools: {% for tool in tools %}{{ tool.function | tojson }}
{% endfor %}<|im_end|>
{% endif %}
{%- for message in messages %}<|im_start|>{{ message.role }}
{{ message.content or "" }}
{%- for call in message.tool_calls or [] %}<tool_call>
{"name": "{{ call.function.name }}", "arguments": {{ call.function.arguments | tojson }}}
</tool_call>
{%- endfor %}<|im_end|>
{% endfor %}
{%- if add_generation_prompt %}<|im_start|>assistant
{% endif %}"""


@pytest.fixture(scope="module")
def llama(tmp_path_factory):
    folder = tmp_path_factory.mktemp("llama")
    (folder / "template.jinja").write_text(TEMPLATE)
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = free.getsockname()[1]
    options = f"--port {port} --offline -c 2048 -n 64 -t 1 -np 1 --temp 0 --no-warmup".split()
    command = [PROGRAM, "-m", MODEL, "--chat-template-file", folder / "template.jinja", *options]
    env = {"HOME": str(folder), "OMP_NUM_THREADS": "1", "MKL_NUM_THREADS": "1"}
    with subprocess.Popen(command, env=env, stderr=subprocess.PIPE, text=True) as server:
        try:
            assert any("listening on" in line for line in server.stderr)
            yield f"http://127.0.0.1:{port}/v1"
        finally:
            server.kill()


@pytest.fixture
def request_(seat, llama):
    seat.settings["base_url"] = llama
    return Request(Seat(name="local", adapter="api", **seat.settings), "", seat.snapshot, 240)


def complete(request, conversation):
    async def once():
        async with http.connect() as client:
            chat = Chat(client, request)
            return await chat.complete(conversation), chat.features.without

    turn, left_out = anyio.run(once)
    assert not left_out
    return turn


def test_it_lists_its_model(request_):
    assert anyio.run(adapter_for(request_.seat).prove_access, request_.seat).models


def example(name, following):
    call = ToolCall(name, "read", json.dumps({"filePath": f"{name}.py"}))
    return Step(Turn("Let me look.", (call,)), [f"Now read {following}.py"])


def test_a_streamed_call_goes_back_as_history_and_the_answer_keeps_to_the_schema(request_):
    # A tiny model calls a tool only when it can copy its own earlier turns.
    prompt, steps = "Now read a.py", (example("a", "b"), example("b", "c"))

    first = complete(request_, Conversation(prompt, SCHEMA, steps))
    (call,) = first.calls
    assert (call.name, json.loads(call.arguments)) == ("read", {"filePath": "c.py"})

    steps += (Step(first, ["Is that code good or bad? Answer in JSON."]),)
    second = complete(request_, Conversation(prompt, SCHEMA, steps, must_answer=True))

    assert json.loads(second.text)["verdict"] in ("good", "bad")
    assert second.usage.input_tokens > first.usage.input_tokens
    assert second.usage.cached_tokens > 0


def test_the_responses_api_takes_the_history_and_streams_a_call(request_):
    seat = request_.seat.model_copy(update={"base_url": f"{request_.seat.base_url}/responses"})
    conversation = Conversation("Now read a.py", SCHEMA, (example("a", "b"), example("b", "c")))
    (call,) = complete(replace(request_, seat=seat), conversation).calls
    assert (call.name, json.loads(call.arguments)) == ("read", {"filePath": "c.py"})


def test_it_takes_the_schema_of_a_real_review(request_):
    conversation = Conversation("Review: x = 1 / 0", Review.wire_schema, must_answer=True)
    assert re.search(r'\{\s*"\w+"\s*:', complete(request_, conversation).text)


def test_a_prompt_that_overflows_the_context_is_named(seat, request_):
    error = seat.fails(prompt="total = price * count + tax\n" * 600)
    assert error.code == "context"
    assert "context_tokens" in error.remedy
