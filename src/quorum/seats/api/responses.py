"""Writes and reads OpenAI's Responses API, where its reasoning models can use tools."""

from collections.abc import Collection

from quorum.core.network import http
from quorum.seats.api import wire
from quorum.seats.api.tools import TOOLS
from quorum.seats.api.wire import ApiError, ApiObject, Conversation, Step, ToolCall, Turn
from quorum.seats.model import Request

RESOURCE = "/responses"

# A strict tool could have no optional parameter, and tools are strict here by default.
_TOOLS = [{"type": "function", **tool["function"], "strict": False} for tool in TOOLS]
_LAST_EVENTS = ("response.completed", "response.incomplete")


def write(request: Request, conversation: Conversation, without: Collection[str]) -> ApiObject:
    """Return a request's body, leaving out the features that the server has refused."""
    items: list[ApiObject] = [{"role": "user", "content": conversation.prompt}]
    for step in conversation.steps:
        items += _items(step, without)
    body: ApiObject = {
        "model": request.seat.model,
        "input": items,
        "stream": True,
        # The provider would keep the code otherwise. So the reasoning travels with the history.
        "store": False,
        "include": ["reasoning.encrypted_content"],
        "prompt_cache_key": wire.cache_key(request),
    }
    if "tools" not in without:
        body["tools"] = _TOOLS
        if conversation.must_answer:
            body["tool_choice"] = "none"
    if "response_format" not in without and (conversation.must_answer or "tools" in without):
        body["text"] = {"format": {"type": "json_schema"} | wire.answer_format(conversation.schema)}
    if request.seat.effort:
        body["reasoning"] = {"effort": request.seat.effort}
    return {key: value for key, value in body.items() if key not in without}


def _items(step: Step, without: Collection[str]) -> list[ApiObject]:
    turn = step.turn
    reasoning = [] if "thinking" in without else turn.thinking.get("items", [])
    said = {"type": "message", "role": "assistant", "content": turn.text}
    # The server pairs reasoning with the items after it by their ids, and refuses either alone.
    items = reasoning or ([said] if turn.text.strip() else [])
    calls = [
        {
            "type": "function_call",
            "call_id": call.id,
            "name": call.name,
            "arguments": call.arguments,
        }
        | (call.extra if reasoning else {})
        for call in turn.calls
    ]
    results = [
        {"type": "function_call_output", "call_id": call.id, "output": result}
        for call, result in zip(turn.calls, step.results, strict=True)
    ]
    return [*items, *calls, *results]


def read(response: http.Response) -> Turn | ApiError:
    return wire.read_reply(response, _read_whole, _read_stream)


def _read_whole(response: ApiObject) -> Turn | ApiError:
    status = response.get("status") or "completed"
    if status not in ("completed", "incomplete") or not isinstance(response.get("output"), list):
        return wire.NOT_A_REPLY
    items = list(wire.objects_in(response["output"]))
    messages = [item for item in items if item.get("type") == "message"]
    parts = [part for message in messages for part in wire.objects_in(message.get("content"))]
    is_filtered = "content_filter" in str(response.get("incomplete_details"))
    # Reasoning that is not encrypted was not stored either, so the server could not find it.
    kept = [item for item in items if item.get("encrypted_content") or item in messages]
    return Turn(
        text="\n".join(str(p.get("text") or "") for p in parts if p.get("type") == "output_text"),
        calls=tuple(_call(item) for item in items if item.get("type") == "function_call"),
        thinking={"items": kept} if len(kept) > len(messages) else {},
        is_cut_off=status == "incomplete" and not is_filtered,
        is_refusal=is_filtered or any(part.get("type") == "refusal" for part in parts),
        usage=wire.read_usage(response.get("usage")),
    )


def _call(item: ApiObject) -> ToolCall:
    return ToolCall(
        id=str(item.get("call_id") or ""),
        name=str(item.get("name") or ""),
        arguments=wire.as_arguments(item.get("arguments")),
        extra={"id": item["id"]} if item.get("id") else {},
    )


def _read_stream(events: list[ApiObject], is_closed: bool) -> Turn | ApiError:
    last = next((event for event in events if event.get("type") in _LAST_EVENTS), {})
    if not isinstance(response := last.get("response"), dict):
        return wire.BROKEN_STREAM
    # Some servers do not repeat the items in their last event.
    items = [e.get("item") for e in events if e.get("type") == "response.output_item.done"]
    status = last["type"].removeprefix("response.")
    return _read_whole(response | {"output": response.get("output") or items, "status": status})
