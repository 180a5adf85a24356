"""The built-in seat: a model behind an HTTP API, which can read, list and search the snapshot."""

import json
import secrets
from dataclasses import replace

from quorum.core.errors import SeatError
from quorum.core.network import http
from quorum.core.system.threads import run_quick
from quorum.seats.adapter import Adapter
from quorum.seats.api import dialects, endpoint
from quorum.seats.api.client import Chat, ToolsRefused
from quorum.seats.api.context_window import Window
from quorum.seats.api.tools import TOOLS, Tools
from quorum.seats.api.wire import Conversation, Step, Turn
from quorum.seats.cut_prompt import cut_error
from quorum.seats.model import Reply, Request, Schema, Seat
from quorum.seats.unreadable import keep_unreadable

MAX_STEPS = 30
_MAX_CALLS_A_STEP = 16
_MOST_IN_PLACE_OF_TOOLS = 16 * 1024
_ANSWER_NOW = "\n\n[You cannot use the tools any more. Give your final JSON answer now.]"


def check(seat: Seat) -> None:
    if not seat.model:
        raise SeatError(
            "It names no model",
            remedy=f'Add model = "ID" under [seats.{seat.name}] in models.toml',
            code="unsupported",
        )
    if seat.api_key_header and not endpoint.key_variable(seat):
        raise SeatError(
            "It sets `api_key_header` but names no key",
            remedy=endpoint.login_remedy(seat),
            code="auth",
        )
    endpoint.headers(seat)


def route(seat: Seat) -> tuple[str, bool]:
    receiver = endpoint.server_name(seat)
    if endpoint.is_openrouter(seat):
        receiver = "OpenRouter and the provider that it picks"
    elif endpoint.is_ollama_cloud(seat):
        receiver = f"Ollama's cloud, through {receiver}"
    elif endpoint.is_local(seat):
        receiver = f"the server on this machine at {receiver}"
    variable = endpoint.key_variable(seat)
    return (f"{receiver}, billed to {variable}", True) if variable else (receiver, False)


async def call(request: Request, schema: Schema) -> Reply:
    try:
        async with http.connect(direct=request.local_only) as client:
            return await _run_turns(Chat(client, request), schema)
    except http.Unreachable as error:
        raise endpoint.unreachable(request.seat, str(error)) from None


async def _run_turns(chat: Chat, schema: Schema) -> Reply:
    request = chat.request
    prompt = _prompt(request, schema)
    tools = Tools(request.snapshot, request.progress)
    window = Window(request.seat.context_tokens)
    await run_quick(window.open, prompt, overhead=len(json.dumps(TOOLS)) + len(_ANSWER_NOW))

    steps: list[Step] = []
    while True:
        must_answer = len(steps) + 1 == MAX_STEPS or window.is_full
        if must_answer and steps:
            # Mistral refuses a user's message straight after a tool's, so this joins the result.
            steps[-1].results[-1] += _ANSWER_NOW
        conversation = Conversation(prompt, schema, tuple(steps), must_answer)
        try:
            turn = await chat.complete(conversation)
        except ToolsRefused:
            room = 0 if window.is_full else min(window.room, _MOST_IN_PLACE_OF_TOOLS)
            window.add(code := await run_quick(request.without_tools, room))
            prompt = _prompt(replace(request, prompt=request.prompt + code), schema)
            continue
        try:
            await _require_whole_prompt(chat, conversation, turn, window)
            _require_finished(turn)
        except SeatError:
            await run_quick(keep_unreadable, request, turn.text)
            raise
        turn = await run_quick(dialects.understood, turn)
        if not turn.calls:
            if tools.failed_calls and not (tools.reads_done or request.progress.opened):
                request.progress.lost_tools = True
            return Reply(turn.text, tools.reads_tried, tools.reads_done)
        if must_answer:
            raise SeatError(
                "It went on calling tools after it was asked for its answer",
                remedy="Narrow the review with `--path`, or use another model: `--model SEAT=ID`",
                code="looping",
            )
        steps.append(await _use_tools(turn, steps, tools, window))


def _prompt(request: Request, schema: Schema) -> str:
    """Return the one user message. Some local models' templates have no system role."""
    if request.shows_form:
        return request.prompt
    compact = json.dumps(schema, separators=(",", ":"))
    return f"{request.prompt}\n\nYour final message is one JSON object of this schema:\n{compact}"


async def _require_whole_prompt(
    chat: Chat, conversation: Conversation, turn: Turn, window: Window
) -> None:
    reported = turn.usage.input_tokens
    if reported and (window.is_in_doubt(reported) or window.may_be_full(reported)):
        # No cache holds a prompt with a new first line, so the server has to count all of it.
        longer = f"{secrets.token_hex(32)} Reply with only OK.\n{conversation.prompt}"
        again = (await chat.complete(replace(conversation, prompt=longer))).usage.input_tokens
        if again and again <= reported and window.may_be_full(reported):
            raise cut_error(reported)
        reported = again or reported
    if reported:
        window.require_whole(reported)
    # OpenRouter refuses a prompt that does not fit, since its compression is turned off.
    if not endpoint.is_openrouter(chat.request.seat):
        window.require_known()


def _require_finished(turn: Turn) -> None:
    if turn.is_cut_off:
        raise SeatError(
            "Its reply was cut off at the model's output limit",
            remedy="Lower the seat's `effort`, raise the server's context or output limit, "
            "or narrow the review with `--path`",
            code="cut_off",
        )
    if turn.is_refusal:
        raise SeatError(
            "It declined to answer, or its provider's filter did",
            remedy="Give the seat another model with `--model SEAT=ID`",
            code="refused",
        )


async def _use_tools(turn: Turn, earlier: list[Step], tools: Tools, window: Window) -> Step:
    ids = {call.id for step in earlier for call in step.turn.calls}
    calls, results = [], []
    await run_quick(window.add, turn.text)
    for call in turn.calls[:_MAX_CALLS_A_STEP]:
        result = "Error: your context is full."
        if not window.is_full:
            result = await tools.run(call.name, call.arguments, window.room)
        calls.append(dialects.valid_call(call, ids))
        results.append(result)
        ids.add(calls[-1].id)
        await run_quick(window.add, calls[-1].arguments + result)
    return Step(replace(turn, calls=tuple(calls)), results)


ADAPTER = Adapter(
    check=check,
    route=route,
    call=call,
    is_local=endpoint.is_local,
    prove_access=endpoint.prove_access,
)
