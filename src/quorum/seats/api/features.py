"""Learns from a server's errors which parts of a request it does not take.

The privacy options and an effort that the user chose are never left out to get an answer.
"""

import re
from dataclasses import dataclass, field

from quorum.core.errors import SeatError
from quorum.seats.api import endpoint
from quorum.seats.api.wire import ApiError, ApiObject
from quorum.seats.errors import without_model_words
from quorum.seats.model import Request

_REFUSING_STATUSES = (400, 404, 405, 406, 415, 422, 500, 501)
_NO_SUCH_RESOURCE = (403, 404, 405, 501)
_REFUSAL = (
    r"support|cannot|can't|allow|permit|unknown|unrecogni|invalid|must|extra|enabled|disabled"
)
# A request can do without each of these. The first match is the one that is left out.
_OPTIONAL = {
    "stream_options": "stream_options|include_usage",
    "stream": rf"\A(?=.*\bstream)(?=.*(?:{_REFUSAL}))",
    "prompt_cache_key": "prompt_cache_key",
    "cache_control": "cache_control|prompt caching|content.{0,40}(?:valid|be a) string",
    "session_id": "session_id",
    "include": r"\binclude\b|encrypted content is not",
    "thinking": r"\A(?!.*(?:missing|passed back|required))(?=.*(?:messages|input|property))"
    r"(?=.*(?:reasoning(?![ _.]?effort)|thinking_blocks|extra_content|provider_specific))",
    "response_format": r"response.format|json_schema|structured output|text\.format|json mode"
    "|response mime",
    "tool_choice": "tool_choice",
    "max_tokens": r"max_tokens|max_completion_tokens|\d+ in the output",
}
_NO_TOOLS = (
    r"not support.{0,20}(?:tool|function)|support tool use|--jinja|enable-auto-tool-choice"
    r"|(?:tool|function)(?:s|[ _]use|[ _]call\w*)\W.{0,30}not (?:supported|enabled|allowed)"
    r"|(?:unknown|unrecogni[sz]ed|unsupported|not permitted).{0,40}\btools\b"
)
_TOOLS_WITH_EFFORT = r"\A(?=.*tool)(?=.*reasoning.?effort)"
_USE_RESPONSES = rf"/responses\b|responses (?:api|endpoint)|{_TOOLS_WITH_EFFORT}"
_NO_RESPONSES = rf"{_USE_RESPONSES}|{_NO_TOOLS}|\b(?:messages|route|path|url)\b"
_BAD_SAMPLE = re.compile(
    r"tool_use_failed|json_validate_failed|output_parse_failed|failed_generation"
    r"|failed to (?:call a function|generate|parse (?:tool|input|the tool))|tool call validation"
    r"|(?:parsing|invalid|malformed)[ _](?:tool|function)[ _]call\b|model (?:generated|produced)",
    re.IGNORECASE,
)


def is_bad_sample(error: ApiError) -> bool:
    """Say whether the server could not parse what its model wrote, so another try may pass."""
    return bool(_BAD_SAMPLE.search(error.message))


@dataclass
class Features:
    request: Request
    uses_responses: bool = field(init=False)
    without: set[str] = field(default_factory=set)

    def __post_init__(self) -> None:
        self.uses_responses = endpoint.starts_with_responses(self.request.seat)

    def adapt(self, error: ApiError, body: ApiObject) -> bool:
        """Change what the next request asks for. Return False if the error gives no reason to."""
        if is_bad_sample(error):
            return False
        message = without_model_words(error.message)

        def says(wording: str) -> bool:
            found = re.search(wording, message, re.IGNORECASE | re.DOTALL)
            return error.status in _REFUSING_STATUSES and bool(found)

        if not self.uses_responses and says(_USE_RESPONSES) and self._may_use_responses():
            self.uses_responses = True
            return True
        for feature, wording in _OPTIONAL.items():
            if feature not in self.without and _holds(body, feature) and says(wording):
                self.without.add(feature)
                return True
        is_unserved = error.status in _NO_SUCH_RESOURCE or says(_NO_RESPONSES)
        if self.uses_responses and is_unserved and len(body["input"]) == 1:
            # A gateway may pass on OpenAI's advice to use an API that it does not serve itself.
            self.uses_responses = False
            self.without.add("responses")
            return True
        if "tools" in body and says(_TOOLS_WITH_EFFORT) and not self._has_effort():
            self.without.add("default_effort")
            return True
        if "tools" in body and says(f"{_NO_TOOLS}|{_TOOLS_WITH_EFFORT}"):
            self._give_up_tools(is_for_effort=says(_TOOLS_WITH_EFFORT))
            return True
        if (effort := self.request.seat.effort) and says("reasoning.?effort|thinking"):
            raise SeatError(
                f"Its server does not take the effort `{effort}`",
                remedy="Change or remove the seat's `effort`",
                code="unsupported",
            )
        return False

    def keep_to_basics(self) -> None:
        """Stop streaming and caching, for a server that fails without saying why."""
        self.without |= {"stream", "cache_control", "prompt_cache_key"}

    def _may_use_responses(self) -> bool:
        # OpenRouter's privacy options are written for chat completions only.
        return "responses" not in self.without and not endpoint.is_openrouter(self.request.seat)

    def _has_effort(self) -> bool:
        return bool(self.request.seat.effort) or "default_effort" in self.without

    def _give_up_tools(self, *, is_for_effort: bool) -> None:
        if self.request.must_read:
            remedy = "Choose a model that can call tools, or turn them on in the server"
            if is_for_effort:
                remedy = (
                    'Set the seat\'s `effort` to "none", or use a server with the Responses API'
                )
            raise SeatError(
                "Its model or server takes no tools, so it cannot read the project",
                remedy=remedy,
                code="unsupported",
            )
        self.without.add("tools")
        self.request.progress.lost_tools = True


def _holds(body: ApiObject, feature: str) -> bool:
    """Say whether the request may have used the feature. Some are not keys of its body."""
    history = body.get("messages") or body["input"]
    return feature in body or {
        "thinking": len(history) > 1,
        "cache_control": isinstance(history[0]["content"], list),
        "response_format": "text" in body,
    }.get(feature, False)
