"""Writes and reads the chat completions protocol, which nearly every server speaks."""

import re
from collections.abc import Collection
from dataclasses import replace

from quorum.core.network import http
from quorum.seats.api import endpoint, wire
from quorum.seats.api.tools import TOOLS
from quorum.seats.api.wire import ApiError, ApiObject, Conversation, Step, ToolCall, Turn
from quorum.seats.model import Request

RESOURCE = "/chat/completions"
THINKING_FIELDS = ("reasoning_details", "reasoning_content", "reasoning", "thinking_blocks")

_CALL_EXTRAS = ("extra_content", "provider_specific_fields")
_MAX_REPLY_TOKENS = 32_000
_CACHE = {"cache_control": {"type": "ephemeral"}}
# Anthropic's and Alibaba's models cache a prompt only when they are asked to.
_CACHES_BY_REQUEST = re.compile(r"~?anthropic/")
_CACHES_BY_BLOCK = re.compile(r"claude|\A~?(?:qwen|alibaba)/", re.IGNORECASE)
# OpenAI sends requests with the same key to the machine that holds their cache.
_CACHES_BY_KEY = re.compile(r"(?:~?openai/|azure/)?(?:gpt-\d|o\d)")
# Some servers refuse an empty content beside tool calls, and others a null or missing one.
_WHILE_CALLING = "Let me look."


def write(request: Request, conversation: Conversation, without: Collection[str]) -> ApiObject:
    """Return a request's body, leaving out the features that the server has refused."""
    seat, model = request.seat, request.seat.model or ""
    messages: list[ApiObject] = [{"role": "user", "content": conversation.prompt}]
    for step in conversation.steps:
        messages += _messages(step, without)
    body: ApiObject = {"model": model, "messages": messages}
    if "stream" not in without:
        body |= {"stream": True, "stream_options": {"include_usage": True}}
    if "tools" not in without:
        body["tools"] = TOOLS
        if conversation.must_answer:
            body["tool_choice"] = "none"
    # A server that enforces a schema leaves the model no way to call a tool, so it comes last.
    if conversation.must_answer or "tools" in without:
        answer = wire.answer_format(conversation.schema)
        body["response_format"] = {"type": "json_schema", "json_schema": answer}
    if _CACHES_BY_REQUEST.match(model):
        body |= _CACHE
    elif _CACHES_BY_BLOCK.search(model) and "cache_control" not in without:
        _mark_for_cache(messages)
    if _CACHES_BY_KEY.match(model) or endpoint.is_openai(seat):
        body["prompt_cache_key"] = wire.cache_key(request)
    if endpoint.is_openrouter(seat):
        body |= _openrouter_options(request)
    elif seat.effort:
        body["reasoning_effort"] = seat.effort
    elif "default_effort" in without and "tools" in body:
        body["reasoning_effort"] = "none"
    return {key: value for key, value in body.items() if key not in without}


def _messages(step: Step, without: Collection[str]) -> list[ApiObject]:
    turn, keeps_thinking = step.turn, "thinking" not in without
    calls = [
        {"id": c.id, "type": "function", "function": {"name": c.name, "arguments": c.arguments}}
        | (c.extra if keeps_thinking else {})
        for c in turn.calls
    ]
    said = {"role": "assistant", "content": turn.text.strip() or _WHILE_CALLING}
    thinking = {name: turn.thinking[name] for name in THINKING_FIELDS if name in turn.thinking}
    results = (
        {"role": "tool", "tool_call_id": call.id, "content": result}
        for call, result in zip(turn.calls, step.results, strict=True)
    )
    return [{**said, **(thinking if keeps_thinking else {}), "tool_calls": calls}, *results]


def _mark_for_cache(messages: list[ApiObject]) -> None:
    """Mark the end of the material, and the end of the conversation so far."""
    for message in messages:
        if message["role"] != "assistant":
            message["content"] = [{"type": "text", "text": message["content"]}]
    for message in (messages[0], messages[-1]):
        message["content"][0] |= _CACHE


def _openrouter_options(request: Request) -> ApiObject:
    return {
        "provider": {"data_collection": "deny"},
        "plugins": [{"id": "context-compression", "enabled": False}],
        # Without it, the balance has to cover the longest reply that the model can give.
        "max_tokens": _MAX_REPLY_TOKENS,
        # It keeps the conversation with the provider that holds its cache.
        "session_id": wire.cache_key(request),
    } | ({"reasoning": {"effort": request.seat.effort}} if request.seat.effort else {})


def read(response: http.Response) -> Turn | ApiError:
    return wire.read_reply(response, _read_whole, _read_stream)


def _read_whole(completion: ApiObject) -> Turn | ApiError:
    choice = next(wire.objects_in(completion.get("choices")), None)
    if choice is None or not isinstance(message := choice.get("message") or {}, dict):
        return wire.NOT_A_REPLY
    thinking = {name: message[name] for name in THINKING_FIELDS if message.get(name) is not None}
    if thinking.get("reasoning_details"):
        # OpenRouter sends the same reasoning in both forms, and wants back only the details.
        thinking.pop("reasoning", None)
    calls = wire.objects_in(message.get("tool_calls") or [message.get("function_call")])
    return Turn(
        text=_text(message.get("content")),
        calls=tuple(map(_call, calls)),
        thinking=thinking,
        is_cut_off=choice.get("finish_reason") == "length",
        is_refusal=choice.get("finish_reason") == "content_filter" or bool(message.get("refusal")),
        usage=wire.read_usage(completion.get("usage")),
    )


def _text(content: object) -> str:
    parts = (part.get("text") for part in wire.objects_in(content) if part.get("type") == "text")
    return content if isinstance(content, str) else "".join(map(_text, parts))


def _call(call: ApiObject) -> ToolCall:
    function = call["function"] if isinstance(call.get("function"), dict) else call
    return ToolCall(
        id=str(call.get("id") or ""),
        name=_text(function.get("name")),
        arguments=wire.as_arguments(function.get("arguments")),
        extra={name: call[name] for name in _CALL_EXTRAS if call.get(name)},
    )


def _read_stream(chunks: list[ApiObject], is_closed: bool) -> Turn | ApiError:
    """Join the chunks into the completion that the server would have sent without a stream."""
    choices = [choice for chunk in chunks for choice in wire.objects_in(chunk.get("choices"))]
    finishes = [choice["finish_reason"] for choice in choices if choice.get("finish_reason")]
    if not (choices and (finishes or is_closed)):
        return wire.BROKEN_STREAM
    deltas = list(wire.objects_in([c.get("delta") or c.get("message") for c in choices]))
    message: ApiObject = {}
    for name in ("content", "refusal", "reasoning", "reasoning_content"):
        if parts := [delta[name] for delta in deltas if delta.get(name) is not None]:
            message[name] = "".join(map(_text, parts))
    for name in ("reasoning_details", "thinking_blocks"):
        if blocks := [block for delta in deltas for block in wire.objects_in(delta.get(name))]:
            message[name] = _join_thinking(blocks)
    usage = next((chunk["usage"] for chunk in reversed(chunks) if chunk.get("usage")), None)
    choice = {"message": message, "finish_reason": finishes[0] if finishes else None}
    turn = _read_whole({"choices": [choice], "usage": usage})
    parts = [part for delta in deltas for part in wire.objects_in(delta.get("tool_calls"))]
    return replace(turn, calls=_join_calls(parts)) if isinstance(turn, Turn) else turn


def _join_thinking(parts: list[ApiObject]) -> list[ApiObject]:
    """Join the parts of each block of reasoning, because its signature covers the whole text."""
    blocks: list[ApiObject] = []
    for part in parts:
        last = blocks[-1] if blocks else {}
        is_same = all(last.get(key) == part.get(key) for key in ("type", "index"))
        if not (last and is_same) or "data" in part or last.get("signature"):
            blocks.append(dict(part))
            continue
        for key, value in part.items():
            if key in ("text", "summary", "thinking"):
                last[key] = _text(last.get(key)) + _text(value)
            elif value:
                last[key] = value
    return blocks


def _join_calls(parts: list[ApiObject]) -> tuple[ToolCall, ...]:
    groups: list[list[ToolCall]] = []
    by_index: dict[str, list[ToolCall]] = {}
    for part in parts:
        piece, index = _call(part), str(part.get("index") or 0)
        if index not in by_index or _starts_another(piece, by_index[index]):
            groups.append([])
            by_index[index] = groups[-1]
        by_index[index].append(piece)
    return tuple(
        ToolCall(
            id=next((piece.id for piece in group if piece.id), ""),
            name=next((piece.name for piece in group if piece.name), ""),
            arguments="".join(piece.arguments for piece in group),
            extra={name: value for piece in group for name, value in piece.extra.items()},
        )
        for group in groups
    )


def _starts_another(piece: ToolCall, group: list[ToolCall]) -> bool:
    """Gemini and Ollama send several whole calls under one index, or under none."""
    if not (piece.name and group[0].name):
        return False
    is_whole = isinstance(wire.load(piece.arguments), dict)
    return piece.id not in ("", group[0].id) or (is_whole and bool(group[-1].arguments))
