"""The built-in seat: chat completions with read, list and search tools on the snapshot."""

import json

from quorum.core import http
from quorum.core.errors import SeatError
from quorum.core.threads import run_quick
from quorum.seats.adapter import Adapter
from quorum.seats.api import endpoint
from quorum.seats.api.client import Chat
from quorum.seats.api.context_window import Window
from quorum.seats.api.tools import TOOLS, Tools
from quorum.seats.api.wire import ApiChoice, ApiObject, Message
from quorum.seats.model import Reply, Request, Schema, Seat
from quorum.seats.redaction import scrub

MAX_STEPS = 30
_MAX_CALLS_A_STEP = 16
_ANSWER_NOW = "You cannot use the tools any more. Give your final JSON answer now."


def check(seat: Seat) -> None:
    if not seat.model:
        raise SeatError(
            "It names no model",
            remedy=f'Add model = "ID" under [seats.{seat.name}] in models.toml',
            code="unsupported",
        )
    endpoint.authorization(seat)


def route(seat: Seat) -> tuple[str, bool]:
    receiver = endpoint.server_name(seat)
    if endpoint.is_openrouter(seat):
        receiver = "OpenRouter and the provider that it picks"
    elif endpoint.is_local(seat):
        receiver = f"the server on this machine at {receiver}"
    variable = endpoint.key_variable(seat)
    return (f"{receiver}, billed to {variable}", True) if variable else (receiver, False)


async def call(request: Request, schema: Schema) -> Reply:
    seat = request.seat
    try:
        async with http.connect(direct=request.local_only or endpoint.is_local(seat)) as client:
            return await _run_turns(Chat(client, request, schema))
    except http.Unreachable as error:
        remedy = "Check the network and any proxy"
        if seat.base_url:
            remedy = "Check that the server is running, and the seat's `base_url` in models.toml"
        cause = f"It got no reply from {endpoint.server_name(seat)}: {error}"
        raise SeatError(scrub(seat, cause), remedy=remedy, code="network") from None


async def _run_turns(chat: Chat) -> Reply:
    request = chat.request
    # One user message, since some local models' templates have no system role.
    schema = json.dumps(chat.schema, separators=(",", ":"))
    prompt = f"{request.prompt}\n\nYour final message is one JSON object of this schema:\n{schema}"
    messages: list[ApiObject] = [{"role": "user", "content": prompt}]
    tools = Tools(request.snapshot, request.progress.on_activity)
    window = Window(request.seat.context_tokens)
    await run_quick(window.open, prompt, overhead=len(json.dumps(TOOLS)) + len(_ANSWER_NOW))

    for step in range(1, MAX_STEPS + 1):
        last = step == MAX_STEPS or window.is_full
        if last and step > 1:
            messages.append({"role": "user", "content": _ANSWER_NOW})
        completion = await chat.complete(messages, last=last)
        window.require_whole(completion.usage.prompt_tokens if completion.usage else None)
        message = _finished(completion.choices[0])
        if not message.tool_calls:
            return Reply(message.content, tools.reads_tried, tools.reads_done)
        if last:
            break
        messages += await _use_tools(message, step, tools, window)
    raise SeatError(
        "It went on calling tools after it was asked for its answer",
        remedy="Narrow the review with `--path`, or use another model with `--model SEAT=ID`",
        code="looping",
    )


def _finished(choice: ApiChoice) -> Message:
    if choice.finish_reason == "length":
        raise SeatError(
            "Its reply was cut off at the model's output limit",
            remedy="Lower the seat's `effort`, raise the server's context or output limit, "
            "or narrow the review with `--path`",
            code="cut_off",
        )
    if choice.finish_reason == "content_filter" or choice.message.refusal:
        raise SeatError(
            "It declined to answer, or its provider's filter did",
            remedy="Give the seat another model with `--model SEAT=ID`",
            code="refused",
        )
    return choice.message


async def _use_tools(message: Message, step: int, tools: Tools, window: Window) -> list[ApiObject]:
    """The model's turn as it is sent back, and a result for each of its calls."""
    calls = (message.tool_calls or [])[:_MAX_CALLS_A_STEP]
    ids = [call.id or f"call{step:03}{place:02}" for place, call in enumerate(calls)]
    window.add(message.content + "".join(call.function.arguments for call in calls))
    turn = message.model_dump(exclude_none=True, exclude={"refusal"}) | {
        "role": "assistant",
        "tool_calls": [
            call.model_dump(exclude={"index"}) | {"id": call_id, "type": "function"}
            for call, call_id in zip(calls, ids, strict=True)
        ],
    }
    results = []
    for call, call_id in zip(calls, ids, strict=True):
        result = "Error: your context is full."
        if not window.is_full:
            result = await tools.run(call.function.name, call.function.arguments, window.room)
        window.add(result)
        results.append({"role": "tool", "tool_call_id": call_id, "content": result})
    return [turn, *results]


ADAPTER = Adapter(
    check=check,
    route=route,
    call=call,
    is_local=endpoint.is_local,
    prove_access=endpoint.prove_access,
)
