"""Finds the one answer in a model's reply, or says why there is none."""

import json
import re
from collections.abc import Iterator
from typing import Any, TypeVar

from pydantic import ValidationError

from quorum.core.errors import SeatError
from quorum.core.replies.answers import ReplyKind
from quorum.core.replies.objections import holds_objection
from quorum.core.replies.thinking import without_thinking

Shape = TypeVar("Shape", bound=ReplyKind)

_ANOTHER_MODEL = "Try again, or give the seat another model with `--model SEAT=ID`"
_OBJECT_START = re.compile(r'\{\s*"')
_BACKSLASH = re.compile(r'\\(["\\/bfnrt]|u[0-9a-fA-F]{4})?')
_SURROGATE = re.compile("[\ud800-\udfff]")
_MATERIAL = r"(?:files?|code|diff|project|repo\w*|changes?)\b"
_APOLOGY = re.compile(
    r"\W*(?:(?:I.?m|I am) (?:\w+ )?(?:sorry|afraid)|sorry|I apologi[sz]e|(?:my )?apologies)",
    re.IGNORECASE,
)
_INABILITY = re.compile(
    rf"\A\W*no {_MATERIAL}(?: or \w+)? (?:was|were|has been) (?:provided|given|included|attached)"
    r"|(?:\A\W*|\bI(?: am| was|.m)? )(?:can.?t|cannot|could not|couldn.t|unable to|not able to"
    r"|won.t) (?:help|assist|comply|review|(?:complete|perform|do) (?:the|this|a|that) "
    rf"(?:review|task|request)|(?:access|read|open) any {_MATERIAL}"
    rf"|(?:access|read|see|open) (?:the|this|your) {_MATERIAL}(?! (?:that|path|under)\b))"
    rf"|\bI (?:do not|don.t|did not|didn.t) have access to (?:the|this|your|any) {_MATERIAL}"
    r"|\bno review was (?:performed|done|possible)"
    r"|\btoo (?:large|long|big) (?:for me )?to (?:review|read|analy[sz]e|process)",
    re.IGNORECASE,
)
_SENTENCE_END = re.compile(r"(?<=\w\w)[.!?]\s")
# Each failed start costs a scan of the rest, so a hostile reply could take quadratic time.
_MAX_FAILED_STARTS = 200


class Malformed(SeatError):
    """An attempt at an answer in the wrong form. It is worth one request to reformat it."""

    code = "malformed"

    def __init__(self, problem: str) -> None:
        super().__init__(f"Its reply was not a valid answer: {problem}", remedy=_ANOTHER_MODEL)
        self.problem = problem


def parse_reply(reply: str, shape: type[Shape]) -> Shape:
    """Find the answer in `reply`, which may stand in a code fence or among prose."""
    text = without_thinking(reply).strip()
    if not text:
        raise _empty()
    found: list[Shape] = []
    problem = None
    # A failed attempt may be the real answer, and a whole one beside it a quote from the code.
    attempted = False
    prose = ""
    for candidate in _pieces(text, shape):
        if isinstance(candidate, str):
            prose += f"{candidate}\n"
        elif candidate is None:
            problem, attempted = "its JSON is cut off or broken", True
        elif candidate.keys() & shape.model_fields.keys():
            try:
                answer = shape.read(candidate)
            except ValidationError as error:
                problem = describe_invalid(error)
                is_marked = bool(candidate.keys() & shape.marker_keys())
                attempted |= bool(found) or is_marked or shape.is_stray_part(candidate)
            else:
                if answer not in found:
                    found.append(answer)
        elif shape.is_stray_part(candidate):
            problem, attempted = "a part of it stands outside its JSON object", True
    if problem and (attempted or not found):
        raise Malformed(problem)
    if len(found) > 1:
        # One may be quoted from the reviewed code, and picking it could approve that code.
        raise Malformed("it holds several different answers")
    if not found:
        # An apology for what it could not do may go on to an objection, which must be kept.
        if not holds_objection(text):
            _refuse_apology(text)
        raise Malformed("it holds no JSON object with the required keys")
    if found[0].is_gainsaid_by(prose):
        raise Malformed("an objection stands in the text, outside its JSON object")
    return _substantial(found[0], prose).rewritten(lambda said: _SURROGATE.sub("\ufffd", said))


def gives_no_reason(text: str) -> bool:
    """Say whether a vote's reason is blank, or only says that the examiner could not look."""
    return not any(map(str.isalnum, text)) or bool(_INABILITY.search(_opening(text)))


def describe_invalid(error: ValidationError) -> str:
    """Name the first thing that is wrong, by its place and never by its value."""
    first = error.errors()[0]
    place = ".".join(map(str, first["loc"]))
    message = first["msg"].removeprefix("Value error, ")
    return f"`{place}`: {message}" if place else message


def _pieces(text: str, shape: type[ReplyKind]) -> Iterator[dict[str, Any] | str | None]:
    """Yield each top-level JSON object, the text between them, and None for a broken answer."""
    keys = "|".join(map(re.escape, shape.model_fields))
    answer_start = re.compile(rf'\{{\s*"(?:{keys})"')
    decoder = json.JSONDecoder(strict=False, object_pairs_hook=_without_repeats)
    # A backslash that starts no escape, as in a quoted `\d`, can only mean itself.
    text = _BACKSLASH.sub(lambda found: found[0] if found[1] else "\\\\", text)
    position = failures = prose_start = 0
    while start := _OBJECT_START.search(text, position):
        try:
            value, position = decoder.raw_decode(text, start.start())
        except (ValueError, RecursionError) as error:
            position, failures = start.end(), failures + 1
            if failures > _MAX_FAILED_STARTS:
                yield None
                return
            if answer_start.match(text, start.start()) and not _is_sketch(error):
                yield None
        else:
            yield text[prose_start : start.start()]
            yield value
            prose_start = position
    yield text[prose_start:]


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """Refuse a key with two values, since the last would silently replace the first."""
    merged = dict(pairs)
    if len(merged) < len(pairs) and any(merged[key] != value for key, value in pairs):
        raise ValueError("a key is repeated")
    return merged


def _is_sketch(error: Exception) -> bool:
    """Say whether the JSON only outlines the format, as `{"findings": [...]}` does."""
    return isinstance(error, json.JSONDecodeError) and error.doc.startswith("[...]", error.pos - 1)


def _substantial(answer: Shape, prose: str) -> Shape:
    # A model that is held to a schema puts its apology inside it, where it would read as approval.
    if (statement := answer.sole_statement()) is not None:
        if not any(map(str.isalnum, statement)):
            raise _empty()
        _refuse_apology(statement)
        # A mere apology there is usually for the form of an earlier reply.
        if _INABILITY.search(_opening(prose)):
            raise _declined()
    return answer


def _refuse_apology(text: str) -> None:
    if _APOLOGY.match(text) or _INABILITY.search(_opening(text)):
        raise _declined()


def _opening(text: str) -> str:
    # Only this counts: a real review may go on to say what it could not read.
    return _SENTENCE_END.split(text[:300])[0]


def _declined() -> SeatError:
    # Its words stay out of the error, which is shown while the gate is still closed.
    return SeatError("It declined to answer", remedy=_ANOTHER_MODEL, code="refused")


def _empty() -> SeatError:
    return SeatError("Its reply was empty", remedy=_ANOTHER_MODEL, code="empty")
