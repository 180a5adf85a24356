"""What a chat completions server sends back, read as leniently as servers differ."""

import json
from dataclasses import dataclass
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, Field, OnErrorOmit, ValidationError, WrapValidator
from pydantic_core.core_schema import ValidatorFunctionWrapHandler

ApiObject = dict[str, Any]


def _text(content: object) -> object:
    if isinstance(content, list):
        parts = (part for part in content if isinstance(part, dict) and part.get("type") == "text")
        return "".join(str(part.get("text") or "") for part in parts)
    return content or ""


def _or_none(value: object, validate: ValidatorFunctionWrapHandler) -> object:
    try:
        return validate(value)
    except ValidationError:
        return None


# An odd figure must not cost an answer that was paid for.
_Tokens = Annotated[int | None, Field(ge=0, lt=2**40), WrapValidator(_or_none)]
_Cost = Annotated[float | None, Field(ge=0, allow_inf_nan=False), WrapValidator(_or_none)]


class Function(BaseModel):
    name: Annotated[str, BeforeValidator(_text)] = ""
    arguments: Annotated[
        str, BeforeValidator(lambda value: value if isinstance(value, str) else json.dumps(value))
    ] = "{}"


class ToolCall(BaseModel, extra="allow"):
    """Its other fields are kept: Gemini wants its thought signatures back."""

    id: str | None = None
    function: Function


class Message(BaseModel):
    content: Annotated[str, BeforeValidator(_text)] = ""
    refusal: Any = None
    tool_calls: list[OnErrorOmit[ToolCall]] | None = None
    reasoning_details: Any = None
    reasoning_content: Any = None


class ApiChoice(BaseModel):
    message: Message = Message()
    finish_reason: str | None = None


class ApiUsage(BaseModel):
    prompt_tokens: _Tokens = None
    completion_tokens: _Tokens = None
    cost: _Cost = None


class Completion(BaseModel):
    choices: Annotated[list[ApiChoice], Field(min_length=1)]
    usage: Annotated[ApiUsage | None, WrapValidator(_or_none)] = None


@dataclass(frozen=True)
class ApiError:
    status: int | None
    message: str


def read_body(status: int, body: bytes) -> Completion | ApiError:
    try:
        data = json.loads(body.decode(errors="replace"), strict=False)
    except (ValueError, RecursionError):
        data = None
    if status >= 300:
        return ApiError(status, _message(data) if data else _plain(body))
    if error := _embedded_error(data):
        code = error.get("code") if isinstance(error, dict) else None
        failed = int(str(code)) if str(code) in map(str, range(400, 600)) else None
        return ApiError(failed, _message(error))
    try:
        return Completion.model_validate(data)
    except ValidationError:
        # The body stays out of the error, since it may be the model's words in another form.
        return ApiError(None, "what the server sent is not a chat completion")


def _embedded_error(data: object) -> object:
    """An error under HTTP 200, which may come beside half an answer."""
    match data:
        case {"error": error} if error:
            return error
        case {"choices": [{"error": error}, *_]} if error:
            return error
        case {"choices": [{"finish_reason": "error"}, *_]}:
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
        case {"message": str(said), "code": 429, "metadata": {"raw": str(upstream)}}:
            return f"{said}: {upstream}"
        case {"message": str(said), "code": str(code)} if code not in said:
            return f"{said} [{code}]"
        case {"message": str(said)} | {"detail": str(said)}:
            return said
        case {"detail": [{"msg": str(said), "loc": list(place)}, *_]}:
            return f"{said}: {'.'.join(map(str, place))}"
    return ""


def _plain(body: bytes) -> str:
    text = body[:2000].decode(errors="replace").strip()
    return "" if text.startswith(("<", "{")) else text
