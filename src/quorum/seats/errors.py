"""Turns a provider's error message into a code, a cause and a remedy."""

import re

from quorum.core.errors import SeatError
from quorum.core.text import one_line
from quorum.seats.model import Seat
from quorum.seats.redaction import scrub

_CAUSE_LENGTH = 300
_LONGEST_MESSAGE = 20_000

# The first match wins. Wording comes before the status, since one status has several meanings.
_WORDING = {
    "context": r"context[ _](?:length|window|size)|maximum context|(?:prompt|input) is too long"
    r"|input token count|too many (?:input )?tokens|request (?:entity )?too large"
    r"|range of input length|maximum (?:model|prompt) length",
    "quota": r"usage[ _]limit|hit your .{0,30}limit|insufficient[ _](?:credit|quota|balance|fund)"
    r"|credit balance|(?:more|out of) credits|(?:exceeded|exhausted) your .{0,30}(?:quota|capacity)"
    r"|quota (?:\w+ ){0,2}(?:exceeded|exhausted|reached)|(?:daily|weekly|monthly|spending|key) "
    r"(?:limit|quota)|per[- ]?day|payment required|budget (?:\w+ )?exceeded",
    "refused": r"moderation|guardrail|\bflagged\b|content (?:\w+ )?(?:policy|filter)"
    r"|request (?:was )?blocked|prompt injection",
    "rate_limit": r"rate[ _-]?limit|too many requests|resource[ _]exhausted",
    "auth": r"unauthori[sz]ed|unauthenticated|authenticat|auth method|api[ _-]?key|credential"
    r"|not (?:logged|signed) in|/login|(?:log|sign) in again|(?:access|refresh|oauth) token",
    "model": r"\bmodels?\b.{0,120}(?:not[ _]found|not exist|not supported|not available)"
    r"|(?:unknown|invalid|unsupported|not a valid|no such) model|model_?not_?found|no endpoints",
    "network": r"connection (?:refused|reset|error|closed|failed)|(?:unable|failed) to connect"
    r"|\bE(?:CONNREFUSED|CONNRESET|NOTFOUND|AI_AGAIN|NETUNREACH|TIMEDOUT)"
    r"|fetch failed|cannot connect"
    r"|error sending request|stream disconnected|network (?:error|is unreachable)|certificate",
}
_STATUSES = {
    401: "auth",
    402: "quota",
    403: "refused",
    404: "model",
    413: "context",
    429: "rate_limit",
}
_NO_ACCESS = re.compile(r"forbidden|denied|\btoken\b|\bkey\b|no body", re.IGNORECASE)
_PER_MINUTE = re.compile(r"per[ _-]?min", re.IGNORECASE)
_QUOTED_STATUS = re.compile(r"\b(?:status|HTTP|API Error)\W{1,3}([45]\d\d)\b", re.IGNORECASE)
_RESET = re.compile(
    r"\b(?:resets?|try again|retry)(?: (?:at|in|on|after))? (?:[a-z]{3,9} )?\d"
    r"(?:[^.\"\n]|\.\d){0,50}",
    re.IGNORECASE,
)
# A server that cannot parse what its model wrote goes on to quote it.
_MODEL_WORDS = re.compile(
    r"raw=|failed_generation|last read:|(?:(?<=tool call)|(?<=tool calls)|(?<=arguments)):"
    r"|at pos \d+:|input_value=",
    re.IGNORECASE,
)


def classify(
    seat: Seat, message: str, *, status: int | None = None, login: str, code: str | None = None
) -> SeatError:
    """Name a failure that a provider or a CLI reported. `login` is the remedy for `auth`."""
    message = without_model_words(scrub(seat, message[:_LONGEST_MESSAGE]))
    code = code or _code(message, status)
    said = one_line(message, _CAUSE_LENGTH)
    if status:
        said = f"{said} (HTTP {status})" if said else f"HTTP {status}"
    another = f"`--model {seat.name}=ID`"
    reset = _RESET.search(message)
    when = f" ({one_line(reset[0])})" if reset else ""
    resume = "then run `quorum resume` with the run's id"
    lead, remedy = {
        "auth": ("Its login or key was not accepted", login),
        "quota": ("Its quota or credit is used up", f"Add credit or wait{when}, {resume}"),
        "rate_limit": ("It is being rate-limited", f"Wait a little{when}, {resume}"),
        "refused": (
            "Its provider refused the request",
            "Check the account's guardrails and permissions, leave the flagged files out with "
            f"`--exclude`, or choose another model with {another}",
        ),
        "model": (
            f"The model `{seat.model}` is not available" if seat.model else "It has no such model",
            f"Choose another with {another} or `model` in models.toml"
            + (", and check `base_url` there" if seat.base_url else ""),
        ),
        "context": (
            "The material does not fit its model's context",
            "Set the seat's `context_tokens` in models.toml to what the model can hold, "
            f"narrow the review with `--path`, or choose a larger model with {another}",
        ),
        "network": (
            "It could not reach its provider",
            f"Check {'`base_url`, that its server is up, ' if seat.base_url else ''}"
            f"the network and any proxy, {resume}",
        ),
        "provider": (
            "It reported an error",
            f"Run `quorum resume` with the run's id to try again, or use another model: {another}",
        ),
    }[code]
    return SeatError(f"{lead}: {said}" if said else lead, remedy=remedy, code=code)


def without_model_words(message: str) -> str:
    return _MODEL_WORDS.split(message[:_LONGEST_MESSAGE], maxsplit=1)[0]


def _code(message: str, status: int | None) -> str:
    if status is None and (quoted := _QUOTED_STATUS.search(message)):
        status = int(quoted[1])
    if status == 402 and "in-flight" in message:
        return "rate_limit"
    if status in (401, 402):
        return _STATUSES[status]
    for code, wording in _WORDING.items():
        # A 429 often mentions a key or a model, though neither is the cause.
        if status == 429 and code not in ("context", "quota"):
            break
        if re.search(wording, message, re.IGNORECASE):
            # Gemini calls its per-minute limit a quota too.
            return "rate_limit" if code == "quota" and _PER_MINUTE.search(message) else code
    if status == 403 and (not message.strip() or _NO_ACCESS.search(message)):
        return "auth"
    return _STATUSES.get(status or 0, "provider")
