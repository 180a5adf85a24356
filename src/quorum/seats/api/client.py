"""Gets one turn from an `api` seat's server, and tries again where that can help."""

import json
import math
from dataclasses import dataclass, field

import anyio

from quorum.core.errors import SeatError
from quorum.core.network import http
from quorum.core.system.threads import run_quick
from quorum.seats.api import completions, endpoint, responses, wire
from quorum.seats.api.features import Features, is_bad_sample
from quorum.seats.api.wire import ApiError, ApiObject, Conversation, Turn
from quorum.seats.errors import classify
from quorum.seats.model import Request
from quorum.seats.unreadable import keep_unreadable

_MAX_REPLY_BYTES = 32 * 2**20
_RETRY_WAITS = (0.5, 2.0, 5.0)
_LONGEST_WAIT = 60
_LONGEST_SETTLING = 300
_SILENT_SHARE = 1 / 3
_SHORTEST_SILENCE = 5.0
_TEMPORARY_STATUSES = (408, 429, 500, 502, 503, 504, *range(520, 525), 529)
_UNEXPLAINED_STATUSES = (None, 400, 422)


class ToolsRefused(Exception):
    """The server takes no tools. The next request offers none, so its prompt may need more."""


@dataclass
class Chat:
    client: http.Client
    request: Request
    features: Features = field(init=False)
    _silence: float = field(init=False)

    def __post_init__(self) -> None:
        self.features = Features(self.request)
        self._silence = max(self.request.timeout * _SILENT_SHARE, _SHORTEST_SILENCE)

    async def complete(self, conversation: Conversation) -> Turn:
        failures, previous = 0, None
        while True:
            self.request.progress.require_money()
            protocol = responses if self.features.uses_responses else completions
            body = protocol.write(self.request, conversation, self.features.without)
            try:
                response = await self._post(protocol.RESOURCE, body)
            except http.Dropped as error:
                if failures == len(_RETRY_WAITS):
                    raise
                if isinstance(error, http.Silent):
                    # A slow model looks like a stalled one, so the next try gets all the time left.
                    self._silence = math.inf
                wait = _RETRY_WAITS[failures]
            else:
                outcome = await run_quick(protocol.read, response)
                if isinstance(outcome, Turn):
                    self.request.progress.usage += outcome.usage
                    return outcome
                if self.features.adapt(outcome, body):
                    if "tools" in body and "tools" in self.features.without:
                        raise ToolsRefused
                    continue
                try:
                    wait = self._wait_or_fail(outcome, response, failures)
                except SeatError:
                    await run_quick(keep_unreadable, self.request, outcome.model_text)
                    raise
                # One unlucky sample does not fail twice, so the request itself may be the cause.
                if _is_unexplained(outcome) and previous and _is_unexplained(previous):
                    self.features.keep_to_basics()
                previous = outcome
            failures += 1
            self.request.progress.on_activity(f"trying again in {http.in_words(wait)}")
            await anyio.sleep(wait)

    async def _post(self, resource: str, body: ApiObject) -> http.Response:
        seat = self.request.seat
        try:
            response = await self.client.send(
                "POST",
                endpoint.url_of(seat, resource),
                headers=endpoint.headers(seat) | {"content-type": "application/json"},
                content=json.dumps(body, ensure_ascii=False).encode(errors="replace"),
                limit=_MAX_REPLY_BYTES,
                silence=self._silence,
            )
        except http.TooLarge:
            raise SeatError(
                "Its server sent more than the limit of 32 MB for one reply",
                remedy="Check `base_url`, or narrow the review with `--path`",
                code="too_large",
            ) from None
        if 300 <= response.status < 400:
            raise SeatError(
                f"Its server answered with a redirect (HTTP {response.status}), "
                "and the material is never sent on to another address",
                remedy="Set the seat's `base_url` in models.toml to the final address",
                code="provider",
            )
        return response

    def _wait_or_fail(self, error: ApiError, response: http.Response, failures: int) -> float:
        """Return the seconds to wait before the next try, or raise if there should be none."""
        failure = self._failure(error, response)
        if failures == len(_RETRY_WAITS) or failure.code in ("quota", "context"):
            raise failure
        is_settling = error.status == 402
        if is_settling or error.status in _TEMPORARY_STATUSES:
            wait = _RETRY_WAITS[failures] if response.retry_after is None else response.retry_after
            longest = _LONGEST_SETTLING if is_settling else _LONGEST_WAIT
            if wait > min(longest, anyio.current_effective_deadline() - anyio.current_time()):
                raise failure
            return wait
        is_named = failure.code in ("auth", "model")
        if is_bad_sample(error) or (_is_unexplained(error) and not is_named):
            return _RETRY_WAITS[0]
        raise failure

    def _failure(self, error: ApiError, response: http.Response) -> SeatError:
        seat, message = self.request.seat, error.message
        if response.resets_in and error.status in (402, 429, 503):
            message = f"Try again in {http.in_words(response.resets_in)}. {message}"
        # OpenRouter holds back part of a small balance for each request until its cost is settled.
        code = "rate_limit" if error.status == 402 and response.retry_after is not None else None
        login = endpoint.login_remedy(seat)
        return classify(seat, message, status=error.status, login=login, code=code)


def _is_unexplained(error: ApiError) -> bool:
    has_other_cause = error == wire.NOT_A_REPLY or is_bad_sample(error)
    return error.status in _UNEXPLAINED_STATUSES and not has_other_cause
