"""Defines the result of one check."""

from dataclasses import dataclass, field
from typing import Literal, Self

from quorum.core.errors import QuorumError

CheckStatus = Literal["ok", "off", "warn", "fail"]


@dataclass(frozen=True)
class Check:
    subject: str
    """This is `machine`, `project`, `seat NAME`, `host NAME`, `plans`, `teams` or `shell`."""
    name: str
    status: CheckStatus
    """`off` is for what is absent or left out by choice, and is no problem."""
    detail: str
    remedy: str | None = None
    code: str | None = None
    facts: dict[str, object] = field(default_factory=dict)
    """This repeats `detail` in a form that programs can read."""

    @classmethod
    def of(cls, subject: str, name: str, error: QuorumError, status: CheckStatus = "fail") -> Self:
        return cls(subject, name, status, error.cause, error.remedy, error.code)
