"""Says what a board needs of models. `local/seat_model.py` and `embedding.py` provide it."""

from dataclasses import dataclass, field
from typing import Protocol, TypeVar

from quorum.core.replies.answers import ReplyKind, Usage

Reply = TypeVar("Reply", bound=ReplyKind)

# A vector is a run of little-endian 32-bit floats.
VECTOR_NUMBER = "<f4"


@dataclass
class ModelCall:
    """One question. The model fills in the rest as it learns it, even if the call then fails."""

    prompt: str
    seconds: float
    seat: str | None = None
    """This stays None if nothing was sent."""
    route: str = ""
    usage: Usage = field(default_factory=Usage)


class PlanModel(Protocol):
    @property
    def name(self) -> str:
        """Return the name under which this model's judgements are stored."""

    async def ask(self, call: ModelCall, shape: type[Reply]) -> Reply:
        """Return the model's reply, with secrets masked. Any failure is a QuorumError."""


class Embedder(Protocol):
    @property
    def name(self) -> str:
        """Return the name under which this model's vectors are stored."""

    def is_ready(self) -> bool: ...

    def trouble(self) -> str | None:
        """Explain why only words are searched, if vector search is half set up."""

    def embed(self, text: str) -> bytes:
        """Return a unit vector. It is slow, so hold no transaction."""
