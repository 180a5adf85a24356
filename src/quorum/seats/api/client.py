"""One turn with a chat completions server: its options, its retries and its failures."""

import json
import re
from dataclasses import dataclass, field

import anyio

from quorum.core import http
from quorum.core.answers import Usage
from quorum.core.errors import SeatError
from quorum.core.threads import run_quick
from quorum.seats.api import endpoint
from quorum.seats.api.tools import TOOLS
from quorum.seats.api.wire import ApiError, ApiObject, ApiUsage, Completion, read_body
from quorum.seats.errors import classify
from quorum.seats.model import Request, Schema

_MAX_OUTPUT_BYTES = 32 * 2**20
_MAX_REPLY_TOKENS = 32_000
_RETRY_WAITS = (0.5, 2.0, 5.0)
_LONGEST_WAIT = 60
_PASSING_STATUSES = (408, 429, 500, 502, 503, 504, 529)
_NO_TOOLS = re.compile(
    r"not support.{0,20}(?:tool|function)|support tool use|--jinja|enable-auto-tool-choice"
    r"|(?:tool|function)(?:s|[ _]use|[ _]call\w*)\W.{0,30}not (?:supported|enabled|allowed)"
    r"|(?:unknown|unrecogni[sz]ed|unsupported|not permitted).{0,40}\btools\b",
    re.IGNORECASE,
)
# What can be left out when a server objects. The privacy options and the effort never are.
_OPTIONAL = {
    "response_format": "response_format|json_schema|structured output",
    "tool_choice": "tool_choice",
    "max_tokens": r"max_tokens|max_completion_tokens|\d+ in the output",
}


@dataclass
class Chat:
    client: http.Client
    request: Request
    schema: Schema
    has_tools: bool = True
    _rejected: set[str] = field(default_factory=set)
    _received: int = 0

    async def complete(self, messages: list[ApiObject], *, last: bool) -> Completion:
        """The model's next turn. On the `last` it may not call a tool."""
        waits = iter(_RETRY_WAITS)
        while True:
            body = self._body(messages, last)
            try:
                response = await self._post(body)
            except http.Dropped:
                if (wait := next(waits, None)) is None:
                    raise
            else:
                outcome = await run_quick(read_body, response.status, response.body)
                if isinstance(outcome, Completion):
                    self._account(outcome.usage or ApiUsage())
                    return outcome
                if self._drop_rejected_option(outcome, body):
                    continue
                wait = self._wait_or_fail(outcome, response, next(waits, None))
            self.request.progress.on_activity(f"trying again in {http.in_words(wait)}")
            await anyio.sleep(wait)

    def _body(self, messages: list[ApiObject], last: bool) -> ApiObject:
        seat = self.request.seat
        body: ApiObject = {"model": seat.model, "messages": messages}
        if self.has_tools:
            body["tools"] = TOOLS
        if self.has_tools and last:
            body["tool_choice"] = "none"
        if last or not self.has_tools:
            # Only now: servers that enforce a schema leave the model no way to call a tool.
            answer = {"name": "answer", "strict": True, "schema": self.schema}
            body["response_format"] = {"type": "json_schema", "json_schema": answer}
        if endpoint.is_openrouter(seat):
            body["provider"] = {"data_collection": "deny"}
            body["plugins"] = [{"id": "context-compression", "enabled": False}]
            # Without it, the balance has to cover the longest reply that the model can give.
            body["max_tokens"] = _MAX_REPLY_TOKENS
            if seat.effort:
                body["reasoning"] = {"effort": seat.effort}
        elif seat.effort:
            body["reasoning_effort"] = seat.effort
        return {key: value for key, value in body.items() if key not in self._rejected}

    async def _post(self, body: ApiObject) -> http.Response:
        seat = self.request.seat
        text = json.dumps(body, ensure_ascii=False)
        try:
            response = await self.client.send(
                "POST",
                endpoint.completions_url(seat),
                headers={"Content-Type": "application/json"} | endpoint.authorization(seat),
                content=text.encode(errors="replace"),
                limit=_MAX_OUTPUT_BYTES - self._received,
            )
        except http.TooLarge:
            raise SeatError(
                "Its server sent more than the limit of 32 MB for one call",
                remedy="Check `base_url`, or narrow the review with `--path`",
                code="too_large",
            ) from None
        self._received += len(response.body)
        if 300 <= response.status < 400:
            raise SeatError(
                f"Its server answered with a redirect (HTTP {response.status}), "
                "and the material is never sent on to another address",
                remedy="Set the seat's `base_url` in models.toml to the final address",
                code="provider",
            )
        return response

    def _account(self, reported: ApiUsage) -> None:
        self.request.progress.usage += Usage(
            input_tokens=reported.prompt_tokens,
            output_tokens=reported.completion_tokens,
            cost_usd=reported.cost,
        )

    def _drop_rejected_option(self, error_text: ApiError, body: ApiObject) -> bool:
        """Whether the server objected to something that the next request can do without."""
        if error_text.status not in (400, 404, 422, 500, 501):
            return False
        if self.has_tools and _NO_TOOLS.search(error_text.message):
            if self.request.must_read:
                raise SeatError(
                    "Its model or server takes no tools, so it cannot read the project",
                    remedy="Choose a model that can call tools, or turn them on in the server",
                    code="unsupported",
                )
            self.has_tools = False
            return True
        for option, wording in _OPTIONAL.items():
            if option in body and re.search(wording, error_text.message, re.IGNORECASE):
                self._rejected.add(option)
                return True
        if self.request.seat.effort and re.search("reasoning.?effort|thinking", error_text.message):
            raise SeatError(
                f"Its server does not take the effort `{self.request.seat.effort}`",
                remedy="Change or remove the seat's `effort`",
                code="unsupported",
            )
        return False

    def _wait_or_fail(
        self, error_text: ApiError, response: http.Response, backoff: float | None
    ) -> float:
        """How long to wait before the next try. `backoff` is None once the tries are used up."""
        seat, message = self.request.seat, error_text.message
        if response.resets_in and error_text.status in (402, 429, 503):
            message = f"Try again in {http.in_words(response.resets_in)}. {message}"
        login = endpoint.login_remedy(seat)
        error = classify(seat, message, status=error_text.status, login=login)
        lasting = error_text.status not in _PASSING_STATUSES or error.code in ("quota", "context")
        if lasting or backoff is None:
            raise error
        wait = backoff if response.retry_after is None else response.retry_after
        if wait > min(_LONGEST_WAIT, anyio.current_effective_deadline() - anyio.current_time()):
            raise error
        return wait
