"""Defines the result of one check, and runs checks concurrently."""

from collections.abc import Awaitable, Callable, Iterable
from dataclasses import dataclass, field
from typing import Literal, Self, TypeVar

import anyio

from quorum.core.errors import QuorumError

T = TypeVar("T")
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


def passed(checks: Iterable[Check]) -> bool:
    return all(check.status != "fail" for check in checks)


async def run_concurrently(jobs: Iterable[Callable[[], Awaitable[T]]]) -> list[T]:
    """Run the jobs concurrently, and return their results in the order of the jobs."""
    results: dict[int, T] = {}

    async def run(place: int, job: Callable[[], Awaitable[T]]) -> None:
        results[place] = await job()

    async with anyio.create_task_group() as group:
        for place, job in enumerate(jobs):
            group.start_soon(run, place, job)
    return [results[place] for place in sorted(results)]
