"""Keeps a conversation inside the model's context, and follows the server's count of it."""

from dataclasses import dataclass, field

from quorum.core.errors import SeatError
from quorum.seats.cut_prompt import (
    BYTES_PER_TOKEN,
    SMALLEST_CUT,
    USUAL_WINDOWS,
    TextSize,
    cut_error,
    fills_a_window,
    require_short,
)

_MAX_RESULT_BYTES = 48_000
_MAX_GROWTH_BYTES = 400_000
_MAX_REPLY_RESERVE = 8000
_SMALLEST_RESULT = 300
# A chat template adds tokens of its own to each turn.
_TEMPLATE_TOKENS = 200


@dataclass
class Window:
    context_tokens: int | None
    _size: int = 0
    _capacity: int = 0
    _text: TextSize = field(default_factory=TextSize)
    _tokens: int = 0
    """The size of the last request that the server counted, cached tokens included."""
    _size_when_counted: int = 0

    def open(self, prompt: str, overhead: int) -> None:
        """Start with the prompt. `overhead` is the bytes that are sent beside the messages."""
        self._size = overhead
        self.add(prompt)
        if self.context_tokens is None:
            self._capacity = self._size + _MAX_GROWTH_BYTES
            return
        if self._size > self.context_tokens * BYTES_PER_TOKEN:
            raise SeatError(
                f"The prompt needs about {self._size // BYTES_PER_TOKEN:,} tokens, and its "
                f"`context_tokens` is {self.context_tokens:,}",
                remedy="Raise `context_tokens` in models.toml and the server's context with it, "
                "or send less",
                code="context",
            )
        reserve = min(self.context_tokens // 5, _MAX_REPLY_RESERVE)
        self._capacity = min(
            (self.context_tokens - reserve) * BYTES_PER_TOKEN, self._size + _MAX_GROWTH_BYTES
        )

    def add(self, text: str) -> None:
        self._size += len(text.encode(errors="replace"))
        self._text += TextSize.of(text)

    @property
    def is_full(self) -> bool:
        return self._capacity - self._size < _SMALLEST_RESULT

    @property
    def room(self) -> int:
        """Return the bytes that the next tool result may take, which leaves half for later ones."""
        return min(_MAX_RESULT_BYTES, max((self._capacity - self._size) // 2, _SMALLEST_RESULT))

    def is_in_doubt(self, reported: int) -> bool:
        """Say whether a count may mean a cut, though it may also leave out cached tokens."""
        is_low = self._looks_cut(reported) if self._tokens else self._text.exceeds(reported)
        return is_low and not fills_a_window(reported)

    def may_be_full(self, reported: int) -> bool:
        """Say whether a count that is not plainly too low looks like the size of a context."""
        is_round = reported >= 4000 and not (reported % 1000 and reported % 1024)
        windows = (*USUAL_WINDOWS[1:], self.context_tokens or 0)
        is_near = any(abs(reported - size) <= min(size // 1000, 8) for size in windows)
        could_exceed = self._size // 2 > reported
        return (is_round or is_near) and could_exceed and not self._looks_cut(reported)

    def require_known(self) -> None:
        """Fail if neither a count nor the settings show that a long conversation fits."""
        if self._tokens < SMALLEST_CUT and not self.context_tokens:
            require_short(self._size)

    def require_whole(self, reported: int) -> None:
        """Fail if the server says that its model took in much less than was sent."""
        if self._looks_cut(reported):
            raise cut_error(reported, max(self._text.pieces, self._tokens))
        self._tokens = self._tokens + reported if self._fell(reported) else reported
        self._size_when_counted = self._size

    def _looks_cut(self, reported: int) -> bool:
        if not self._fell(reported):
            return self._text.is_cut_to(reported)
        # A server that runs out of room drops its oldest message, which is the material. If the
        # conversation cannot have outgrown a context, the count has only left out cached tokens.
        most = self._tokens + (self._size - self._size_when_counted) // 2 + _TEMPLATE_TOKENS
        windows = (self.context_tokens,) if self.context_tokens else USUAL_WINDOWS
        return any(self._tokens < window <= most for window in windows)

    def _fell(self, reported: int) -> bool:
        return reported < self._tokens * 0.8
