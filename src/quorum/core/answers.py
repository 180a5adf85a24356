"""What seats and hosts say: an answer in round 1, a ballot in later rounds."""

import re
from collections.abc import Callable
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field

Severity = Literal["critical", "high", "medium", "low"]
SEVERITIES: tuple[Severity, ...] = ("critical", "high", "medium", "low")
VoteChoice = Literal["confirm", "refute", "unsure"]

MAX_FINDINGS = 200

# Read, rather than sent back: a request to reformat is a second paid call.
_OTHER_SCALES = {"blocker": "critical", "major": "high", "moderate": "medium"}
_OTHER_SCALES |= dict.fromkeys(("minor", "info", "nit", "trivial"), "low")


def severity_rank(severity: Severity | None) -> int:
    """0 for the gravest. A finding that names none counts as medium."""
    return SEVERITIES.index(severity or "medium")


def _folded(value: object) -> object:
    return (value.strip().lower() or None) if isinstance(value, str) else value


def _severity(value: object) -> object:
    word = _folded(value)
    return _OTHER_SCALES.get(word, word) if isinstance(word, str) else word


def _first_line(value: object) -> object:
    # Models write ranges such as "12-14" or [12, 14], and 0 for "no line".
    if isinstance(value, list) and value:
        value = value[0]
    if isinstance(value, str) and (number := re.match(r"\s*L?(\d{1,9})", value)):
        value = int(number[1])
    return None if value in (0, "") else value


class ModelOutput(BaseModel):
    """Holds a reply that a model wrote, or a part of one."""

    model_config = ConfigDict(frozen=True)

    def rewritten(self, rewrite: Callable[[str], str]) -> Self:
        """A copy with every piece of text passed through `rewrite`."""

        def walk(value: object) -> object:
            if isinstance(value, ModelOutput):
                return value.rewritten(rewrite)
            if isinstance(value, list):
                return [walk(item) for item in value]
            return rewrite(value) if isinstance(value, str) else value

        return self.model_copy(update={name: walk(value) for name, value in self})


class ReplyKind(ModelOutput):
    """A subclass defines one kind of reply, and any seat can then be asked for it."""

    wire_schema: ClassVar[dict[str, Any]]
    """The model is held to this JSON schema. Build it with `closed_object`."""
    served_by_helper: ClassVar[bool] = False
    """Set this if a stored run asks for the kind. The seat helper finds it by its class name."""

    @classmethod
    def __pydantic_init_subclass__(cls, **kwargs: Any) -> None:
        super().__pydantic_init_subclass__(**kwargs)
        if cls.served_by_helper and helper_reply_kinds.setdefault(cls.__name__, cls) is not cls:
            raise TypeError(f"Two kinds of reply are named {cls.__name__}")

    @classmethod
    def marker_keys(cls) -> set[str]:
        """Return the keys that mark an object as an attempt at this reply, even if invalid."""
        return {name for name, field in cls.model_fields.items() if field.is_required()}

    def sole_statement(self) -> str | None:
        """Return the text on which the whole reply rests, or None if it has other substance.

        The reply is refused if that text is blank or an apology.
        """
        return None


helper_reply_kinds: dict[str, type[ReplyKind]] = {}


class Finding(ModelOutput):
    """One defect, decision, risk or idea. Only `title` is required."""

    title: str
    detail: str | None = None
    severity: Annotated[Severity | None, BeforeValidator(_severity)] = None
    path: str | None = None
    line: Annotated[int | None, BeforeValidator(_first_line)] = None
    quote: str | None = None
    fix: str | None = None
    out_of_scope: Annotated[bool, BeforeValidator(lambda value: value or False)] = False


def closed_object(**properties: dict[str, Any]) -> dict[str, Any]:
    # The one dialect that every vendor's strict mode takes: all keys required, none besides.
    return {
        "type": "object",
        "properties": properties,
        "required": list(properties),
        "additionalProperties": False,
    }


_TEXT = {"type": "string"}
_TEXT_OR_NULL = {"type": ["string", "null"]}


class Answer(ReplyKind):
    summary: str
    findings: list[Finding]

    served_by_helper: ClassVar[bool] = True
    wire_schema: ClassVar[dict[str, Any]] = closed_object(
        summary=_TEXT,
        findings={
            "type": "array",
            "items": closed_object(
                title=_TEXT,
                detail=_TEXT_OR_NULL,
                severity={"anyOf": [_TEXT | {"enum": list(SEVERITIES)}, {"type": "null"}]},
                path=_TEXT_OR_NULL,
                line={"type": ["integer", "null"]},
                quote=_TEXT_OR_NULL,
                fix=_TEXT_OR_NULL,
                out_of_scope={"type": "boolean"},
            ),
        },
    )

    @classmethod
    def marker_keys(cls) -> set[str]:
        # Unrelated JSON that a model quotes often has a `summary`.
        return {"findings"}

    def sole_statement(self) -> str | None:
        return None if self.findings else self.summary


class Vote(ModelOutput):
    row: str
    vote: Annotated[VoteChoice, BeforeValidator(_folded)]
    reason: Annotated[str, BeforeValidator(lambda value: value or "")] = ""


class Ballot(ReplyKind):
    votes: list[Vote]

    served_by_helper: ClassVar[bool] = True
    wire_schema: ClassVar[dict[str, Any]] = closed_object(
        votes={
            "type": "array",
            "items": closed_object(
                row=_TEXT, vote=_TEXT | {"enum": ["confirm", "refute", "unsure"]}, reason=_TEXT
            ),
        }
    )


class Usage(BaseModel):
    """What calls consumed. None means that the provider did not say, which is not zero."""

    model_config = ConfigDict(frozen=True)

    input_tokens: int | None = Field(default=None, description="Cached tokens included.")
    output_tokens: int | None = Field(default=None, description="Reasoning tokens included.")
    cost_usd: float | None = None
    cached_tokens: int | None = Field(default=None, description="Input tokens read from a cache.")

    def __add__(self, other: "Usage") -> "Usage":
        """The sum of what is known."""
        known = {
            name: [value for value in (mine, getattr(other, name)) if value is not None]
            for name, mine in self
        }
        return Usage(**{name: sum(values) for name, values in known.items() if values})
