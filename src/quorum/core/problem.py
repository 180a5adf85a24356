"""Defines a failure as data, which can be stored, sent to another process or shown as JSON."""

from typing import Self

from pydantic import BaseModel

from quorum.core.errors import QuorumError


class Problem(BaseModel):
    code: str
    cause: str
    remedy: str

    @classmethod
    def of(cls, error: QuorumError) -> Self:
        return cls(code=error.code, cause=error.cause, remedy=error.remedy)
