"""Defines what seats and hosts say: an answer in round 1, and a ballot in later rounds."""

import re
from collections.abc import Callable
from typing import Annotated, Any, ClassVar, Literal, Self, get_args

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field

from quorum.core.replies import dialects, objections
from quorum.core.text import one_line

Severity = Literal["critical", "high", "medium", "low"]
SEVERITIES: tuple[Severity, ...] = ("critical", "high", "medium", "low")
VoteChoice = Literal["confirm", "refute", "unsure"]

Conclusion = Literal["approve", "request-changes", "could-not-review"]
MAX_FINDINGS = 200


def severity_rank(severity: Severity | None) -> int:
    """Return 0 for the most serious. A finding that names none counts as medium."""
    return SEVERITIES.index(severity or "medium")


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
        """Return a copy with every piece of text passed through `rewrite`."""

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

    @classmethod
    def read(cls, data: dict[str, Any]) -> Self:
        """Validate an object from a model's reply."""
        return cls.model_validate(data)

    @classmethod
    def is_stray_part(cls, data: dict[str, Any]) -> bool:
        """Say whether an object beside the reply belongs inside it, and must not be lost."""
        return False

    def loses_something(self, unreadable: str) -> bool:
        """Say whether this reformatted reply has dropped something that must not be lost."""
        return False

    def is_gainsaid_by(self, prose: str) -> bool:
        """Say whether the text around the reply's JSON holds something that the JSON lacks."""
        return False

    def withdraws(self, first: Self) -> bool:
        """Say whether this second reply takes back what the first said, which then stands."""
        return False

    def shortcoming(self) -> str | None:
        """Say what a valid reply lacks. It is sent back once, and accepted if it lacks it again."""
        return None


helper_reply_kinds: dict[str, type[ReplyKind]] = {}


class Finding(ModelOutput):
    """One defect, decision, risk or idea. Only `title` is required."""

    title: str
    detail: str | None = None
    severity: Annotated[Severity | None, BeforeValidator(dialects.severity_of)] = None
    path: str | None = None
    line: Annotated[int | None, BeforeValidator(_first_line)] = None
    quote: str | None = None
    fix: str | None = None
    out_of_scope: Annotated[bool, BeforeValidator(lambda value: value or False)] = False


def closed_object(**properties: dict[str, Any]) -> dict[str, Any]:
    # Every vendor's strict mode takes this form, with all keys required and no others allowed.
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
    conclusion: Annotated[Conclusion | None, BeforeValidator(dialects.conclusion_of)] = None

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

    @classmethod
    def read(cls, data: dict[str, Any]) -> Self:
        # Only a review has a conclusion. Elsewhere that key may hold any prose.
        return cls.model_validate(dialects.in_our_words(data) | {"conclusion": None})

    @classmethod
    def is_stray_part(cls, data: dict[str, Any]) -> bool:
        return dialects.is_finding(data) or bool(dialects.in_our_words(data).get("findings"))

    @property
    def _objects_without_a_blocker(self) -> bool:
        is_serious = (each.severity in ("critical", "high") for each in self.findings)
        return self.conclusion == "request-changes" and not any(is_serious)

    def with_objection(self) -> Self:
        """Make sure that a request for changes has a high finding, for examiners to settle."""
        if not self._objects_without_a_blocker:
            return self
        title = one_line(self.summary, 160) or "Changes are requested, and no reason is given"
        findings = self.findings or [Finding(title=title, detail=self.summary)]
        meant = [each for each in findings if each.severity is None] or [
            min(findings, key=lambda each: severity_rank(each.severity))
        ]
        raised = [f.model_copy(update={"severity": "high"}) if f in meant else f for f in findings]
        return self.model_copy(update={"findings": raised})


class Review(Answer):
    """An answer that also says whether the change or the plan may go ahead."""

    wire_schema: ClassVar[dict[str, Any]] = closed_object(
        **Answer.wire_schema["properties"], conclusion=_TEXT | {"enum": list(get_args(Conclusion))}
    )

    @classmethod
    def read(cls, data: dict[str, Any]) -> Self:
        review = cls.model_validate(dialects.in_our_words(data))
        is_bare_approval = review.conclusion == "approve" and not review.findings
        if (review.conclusion is None or is_bare_approval) and objections.objects(review.summary):
            return review.model_copy(update={"conclusion": "request-changes"})
        return review

    def loses_something(self, unreadable: str) -> bool:
        kept = any(each.severity in ("critical", "high") for each in self.with_objection().findings)
        return not kept and objections.holds_objection(unreadable)

    def is_gainsaid_by(self, prose: str) -> bool:
        # Where it has rated its findings, a higher rating in the prose is only a draft.
        return not any(each.severity for each in self.findings) and self.loses_something(prose)

    def withdraws(self, first: Self) -> bool:
        return not self.findings and (bool(first.findings) or self.conclusion != "request-changes")

    def sole_statement(self) -> str | None:
        return super().sole_statement() if self.conclusion in (None, "approve") else None

    def shortcoming(self) -> str | None:
        if not self._objects_without_a_blocker:
            return None
        if not self.findings:
            return "it requests changes, but `findings` does not say which"
        if all(each.severity for each in self.findings):
            return (
                "it requests changes, but no finding is high or critical. Rate what must stop the "
                "work as one of those, or else conclude `approve` and keep the findings"
            )
        return None


class Vote(ModelOutput):
    row: str
    vote: Annotated[VoteChoice, BeforeValidator(dialects.vote_of)]
    reason: str = ""


class Ballot(ReplyKind):
    votes: list[Annotated[Vote, BeforeValidator(dialects.vote_in_our_words)]]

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
        """Add up what is known."""
        known = {
            name: [value for value in (mine, getattr(other, name)) if value is not None]
            for name, mine in self
        }
        return Usage(**{name: sum(values) for name, values in known.items() if values})
