"""Defines how a front reaches a board.

A use case is a function in `service/` that takes a board and an actor first. Its other arguments
and its result are typed and survive JSON, so a client may carry a call to another machine.
"""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field, replace
from typing import Concatenate, ParamSpec, Protocol, Self, TypeVar

from quorum.plans.board import Board
from quorum.plans.records import Actor

P = ParamSpec("P")
T = TypeVar("T")


class BoardClient(Protocol):
    def as_agent(self, name: str | None) -> Self:
        """Return a client that acts as this agent of the same person."""

    def call(
        self, use_case: Callable[Concatenate[Board, Actor, P], T], *args: P.args, **kwargs: P.kwargs
    ) -> T:
        """Carry out a use case that blocks."""

    async def run(
        self,
        use_case: Callable[Concatenate[Board, Actor, P], Awaitable[T]],
        *args: P.args,
        **kwargs: P.kwargs,
    ) -> T:
        """Carry out a use case that waits, for a model or for a change."""


@dataclass(frozen=True)
class DirectClient:
    """Reaches a board whose storage this process can open."""

    board: Board
    actor: Actor = field(default_factory=Actor)

    def as_agent(self, name: str | None) -> Self:
        return replace(self, actor=replace(self.actor, agent=name))

    def call(
        self, use_case: Callable[Concatenate[Board, Actor, P], T], *args: P.args, **kwargs: P.kwargs
    ) -> T:
        return use_case(self.board, self.actor, *args, **kwargs)

    async def run(
        self,
        use_case: Callable[Concatenate[Board, Actor, P], Awaitable[T]],
        *args: P.args,
        **kwargs: P.kwargs,
    ) -> T:
        return await use_case(self.board, self.actor, *args, **kwargs)
