"""Finds the tool calls and the answer in a turn that a local server did not parse properly."""

import json
import re
from collections.abc import Collection, Iterator
from dataclasses import replace

from quorum.core.replies.thinking import without_thinking
from quorum.seats.api import wire
from quorum.seats.api.wire import ToolCall, Turn

_TOOL_NAMES = {
    **dict.fromkeys(("read", "readfile", "open", "openfile", "viewfile"), "read"),
    **dict.fromkeys(("list", "ls", "listdir", "listdirectory", "listfiles"), "list"),
    **dict.fromkeys(("search", "grep", "searchfiles"), "search"),
}
_CALL_START = re.compile(r"<tool_call>|\[TOOL_CALLS\]|<\|python_tag\|>")
_FUNCTION_START = re.compile(r"(?=<function=)")
_OBJECT_START = re.compile(r'\{\s*"')
_NAME = re.compile(r"(?:<function=)?([\w.-]{1,64})>?(?:\[ARGS\])?")
_PARAMETER = re.compile(
    r"<parameter=(\w+)>(.{0,2000}?)</parameter>"
    r"|<arg_key>(\w+)</arg_key>\s*<arg_value>(.{0,2000}?)</arg_value>",
    re.DOTALL,
)
_FENCE = re.compile(r"\A```\w*|```\Z")
_LONGEST_CALLS = 100_000


def understood(turn: Turn) -> Turn:
    """Return the turn as the model meant it."""
    if not turn.calls:
        turn = _from_text(turn)
    return replace(turn, calls=tuple(replace(c, name=_tool_name(c.name)) for c in turn.calls))


def valid_call(call: ToolCall, taken_ids: Collection[str]) -> ToolCall:
    """Return the call in a form that any server takes back, whatever the model made of it."""
    arguments = wire.load(call.arguments)
    # Mistral takes only ids of nine letters and digits.
    call_id = call.id if call.id and call.id not in taken_ids else f"call{len(taken_ids):05}"
    text = json.dumps(arguments if isinstance(arguments, dict) else {}, ensure_ascii=False)
    return replace(call, id=call_id, arguments=text)


def _tool_name(name: str) -> str:
    """gpt-oss sends names such as `read<|channel|>commentary` and `functions.read`."""
    word = re.findall(r"[A-Za-z][A-Za-z0-9_-]*", re.split("[<(]", name.strip())[0])
    plain = word[-1][:64] if word else "unknown"
    return _TOOL_NAMES.get(re.sub("[_-]", "", plain.lower()), plain)


def _from_text(turn: Turn) -> Turn:
    if turn.text.strip():
        said, calls = _calls_in(turn.text)
        return replace(turn, text=said, calls=calls) if calls else turn
    # A server that misses the end of the thinking takes the whole reply for it.
    thought = str(turn.thinking.get("reasoning_content") or turn.thinking.get("reasoning") or "")
    if calls := _calls_in(thought)[1]:
        return replace(turn, calls=calls)
    # An object that the model went on to think about is a draft, and must not count as an answer.
    return replace(turn, text=thought) if thought.rstrip("` \r\n").endswith("}") else turn


def _calls_in(text: str) -> tuple[str, tuple[ToolCall, ...]]:
    """Return the words before the first call that is written as text, and all such calls."""
    # A model may call a tool without closing its thinking.
    visible = without_thinking(text) or text
    marker = _CALL_START if _CALL_START.search(visible) else _FUNCTION_START
    said, *written = marker.split(visible[:_LONGEST_CALLS])
    # After the start of an object, a marker is a quote inside the answer.
    if written and not _OBJECT_START.search(said):
        first, *others = (tuple(_written_calls(part.strip())) for part in written)
        return said, sum(others, first) if first else ()
    return "", tuple(_json_calls(wire.load(_FENCE.sub("", visible.strip()))))


def _written_calls(text: str) -> Iterator[ToolCall]:
    if text.startswith(("{", "[")):
        yield from list(_json_calls(_leading_json(text))) or [ToolCall("", "unknown", "")]
    elif name := _NAME.match(text):
        rest = text[name.end() :].strip()
        pairs = {(a or c): (b or d).strip() for a, b, c, d in _PARAMETER.findall(rest)}
        arguments = pairs or _leading_json(rest)
        # Prose that only mentions the marker is followed by neither arguments nor a closing tag.
        if isinstance(arguments, dict) or rest.startswith("</"):
            yield ToolCall("", name[1], wire.as_arguments(arguments))


def _json_calls(value: object) -> Iterator[ToolCall]:
    for item in value if isinstance(value, list) else [value]:
        match item:
            case {"name": str(name), "arguments": given} | {"name": str(name), "parameters": given}:
                yield ToolCall("", name, wire.as_arguments(given))


def _leading_json(text: str) -> object:
    try:
        return json.JSONDecoder(strict=False).raw_decode(text)[0]
    except (ValueError, RecursionError):
        return None
