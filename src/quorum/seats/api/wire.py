"""Defines what the two protocols share: a conversation, a model's turn and a server's error."""

import json
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from typing import Annotated, Any

from pydantic import AliasChoices, AliasPath, BaseModel, Field, ValidationError, WrapValidator
from pydantic_core.core_schema import ValidatorFunctionWrapHandler

from quorum.core.network import http
from quorum.core.replies.answers import Usage
from quorum.core.text import key_of
from quorum.seats.model import Request, Schema

ApiObject = dict[str, Any]


@dataclass(frozen=True)
class ToolCall:
    id: str
    name: str
    arguments: str
    extra: ApiObject = field(default_factory=dict)
    """These fields go back with the call. Gemini keeps its thought signatures in them."""


@dataclass(frozen=True)
class Turn:
    """One reply of the model, in either protocol."""

    text: str = ""
    calls: tuple[ToolCall, ...] = ()
    thinking: ApiObject = field(default_factory=dict)
    """The model's reasoning goes back with its calls, in the fields in which it came."""
    is_cut_off: bool = False
    is_refusal: bool = False
    usage: Usage = field(default_factory=Usage)


@dataclass(frozen=True)
class Step:
    """A turn that called tools, and the result of each call."""

    turn: Turn
    results: list[str]


@dataclass(frozen=True)
class Conversation:
    prompt: str
    schema: Schema
    steps: tuple[Step, ...] = ()
    must_answer: bool = False


@dataclass(frozen=True)
class ApiError:
    status: int | None
    message: str
    model_text: str = field(default="", compare=False)
    """This is what the model had written before the failure."""


BROKEN_STREAM = ApiError(None, "the reply ended before it was whole")
# The body stays out of this error, since it may hold the model's words.
NOT_A_REPLY = ApiError(None, "what the server sent is not a chat completion")


def _or_none(value: object, validate: ValidatorFunctionWrapHandler) -> object:
    try:
        return validate(value)
    except ValidationError:
        return None


# An odd figure must not cost an answer that was paid for.
_Tokens = Annotated[int | None, Field(ge=0, lt=2**40), WrapValidator(_or_none)]
_Cost = Annotated[float | None, Field(ge=0, allow_inf_nan=False), WrapValidator(_or_none)]


class _ApiUsage(BaseModel):
    inputs: _Tokens = Field(None, validation_alias=AliasChoices("prompt_tokens", "input_tokens"))
    outputs: _Tokens = Field(
        None, validation_alias=AliasChoices("completion_tokens", "output_tokens")
    )
    cached: _Tokens = Field(
        None,
        validation_alias=AliasChoices(
            AliasPath("prompt_tokens_details", "cached_tokens"),
            AliasPath("input_tokens_details", "cached_tokens"),
            "prompt_cache_hit_tokens",
            "cache_read_input_tokens",
            "cached_tokens",
        ),
    )
    cache_creation_input_tokens: _Tokens = None
    cost: _Cost = None
    is_byok: object = None
    upstream_cost: _Cost = Field(
        None, validation_alias=AliasPath("cost_details", "upstream_inference_cost")
    )


def read_usage(reported: object) -> Usage:
    usage = _ApiUsage.model_validate(reported if isinstance(reported, dict) else {})
    inputs, in_cache = usage.inputs, (usage.cached or 0) + (usage.cache_creation_input_tokens or 0)
    # Some gateways count as Anthropic does, with the cache's tokens outside the prompt's.
    if inputs is not None and in_cache > inputs:
        inputs += in_cache
    cost = usage.cost
    # With the user's own provider key, OpenRouter's `cost` is only its fee, which may be zero.
    if usage.is_byok or (usage.upstream_cost and not cost):
        cost = None if usage.upstream_cost is None else usage.upstream_cost + (cost or 0)
    return Usage(
        input_tokens=inputs,
        output_tokens=usage.outputs,
        cached_tokens=usage.cached,
        cost_usd=cost,
    )


def cache_key(request: Request) -> str:
    """Name the requests that may share a cached prefix: one seat's, about one project."""
    return key_of(str(request.project or request.snapshot), request.seat.name)[:32]


def answer_format(schema: Schema) -> ApiObject:
    return {"name": "answer", "strict": True, "schema": schema}


def as_arguments(value: object) -> str:
    """Return a call's arguments as text. Some servers send them as an object."""
    return value if isinstance(value, str) else "" if value is None else json.dumps(value)


def objects_in(value: object) -> Iterator[ApiObject]:
    """Yield the objects in a list, and nothing for any other value."""
    if isinstance(value, list):
        yield from (item for item in value if isinstance(item, dict))


def load(text: str) -> Any:
    """Return the JSON value in the text, or None if there is none."""
    try:
        return json.loads(text, strict=False)
    except (ValueError, RecursionError):
        return None


def read_reply(
    response: http.Response,
    read_whole: Callable[[ApiObject], Turn | ApiError],
    read_stream: Callable[[list[ApiObject], bool], Turn | ApiError],
) -> Turn | ApiError:
    """Read a reply in the form in which it came, since a server may ignore `stream`.

    `read_stream` gets the events, and whether `[DONE]` closed them.
    """
    events = response.events()
    if events is None:
        texts = [response.body.decode("utf-8-sig", errors="replace")]
    else:
        texts = [data for data in events if data.strip() != "[DONE]"]
    values = [load(text) for text in texts]
    if response.status >= 300:
        return ApiError(response.status, _message(values) or _plain("".join(texts)))
    # An error under HTTP 200 may come beside half an answer.
    if error := next(filter(None, map(_embedded_error, values)), None):
        code = error.get("code") if isinstance(error, dict) else None
        status = int(str(code)) if str(code) in map(str, range(400, 600)) else None
        return ApiError(status, _message(error), _written(values))
    if not response.body.strip():
        return BROKEN_STREAM
    if events is None:
        return read_whole(values[0]) if isinstance(values[0], dict) else NOT_A_REPLY
    # An event that cannot be read may have held a part of the answer.
    if any(value is None and "{" in text for text, value in zip(texts, values, strict=True)):
        return replace(BROKEN_STREAM, model_text=_written(values))
    outcome = read_stream(list(objects_in(values)), len(texts) < len(events))
    return outcome if isinstance(outcome, Turn) else replace(outcome, model_text=_written(values))


def _written(values: list[object]) -> str:
    parts = []
    for value in values:
        match value:
            case (
                {"choices": [{"delta": {"content": str(text)}}, *_]}
                | {"choices": [{"message": {"content": str(text)}}, *_]}
                | {"type": "response.output_text.delta", "delta": str(text)}
            ):
                parts.append(text)
    return "".join(parts)


def _embedded_error(data: object) -> object:
    match data:
        case {"error": error} if error:
            return error
        case {"choices": [{"error": error}, *_]} | {"response": {"error": error}} if error:
            return error
        case {"type": "error"} | {"object": "error"}:
            return data
        case {"choices": [{"finish_reason": "error"}, *_]} | {"type": "response.failed"}:
            return "the provider failed in the middle of the reply"
    return None


def _message(error: object) -> str:
    match error:
        case str():
            return error
        case [first, *_]:
            return _message(first)
        case {"error": inner, **rest} if inner and "message" not in rest:
            return _message(inner)
        # OpenRouter's own message is generic, and the provider's error is under `raw`.
        case {"message": str(said), "metadata": {"raw": str(raw)}} if raw:
            return f"{said}: {_message(load(raw)) or _plain(raw)}".removesuffix(": ")
        case {"message": str(said), "metadata": {"raw": dict(raw)}}:
            return f"{said}: {_message(raw)}".removesuffix(": ")
        # `flagged_input` stands beside the reasons, and is left out because it quotes the material.
        case {"message": str(said), "metadata": {"reasons": list(reasons)}}:
            return f"{said} (flagged for: {', '.join(map(str, reasons))})"
        case {"message": str(said), "code": str(code)} if code not in said:
            return f"{said} [{code}]"
        case {"message": str(said)} | {"detail": str(said)}:
            return said
        case {"detail": [{"msg": str(said), "loc": list(place)}, *_]}:
            return f"{said}: {'.'.join(map(str, place))}"
        case {"message": dict(inner)}:
            return _message(inner)
    return ""


def _plain(body: str) -> str:
    """Return an error that is plain text. Pages and broken JSON say nothing useful."""
    text = body[:2000].strip()
    return "" if text.startswith(("<", "{")) else text
