"""Keeps a conversation inside the model's context, and notices a server that cut it."""

import re
from dataclasses import dataclass

from quorum.core.errors import SeatError

_BYTES_PER_TOKEN = 3
_MAX_RESULT_BYTES = 48_000
_MAX_GROWTH_BYTES = 400_000
_MAX_REPLY_RESERVE = 8000
_SMALLEST_RESULT = 300
_USUAL_WINDOWS = tuple(2**power for power in range(11, 18))
# Tokenizers fold indentation and rules of dashes into a token or two.
_RUN = re.compile(r"\s{2,}|([^\w\s])\1{2,}")


@dataclass
class Window:
    context_tokens: int | None
    _size: int = 0
    _capacity: int = 0
    _likely_tokens: int = 0
    _reported: int = 0

    def open(self, prompt: str, overhead: int) -> None:
        """`overhead` is the size of what is sent beside the messages."""
        self._size = overhead
        self.add(prompt)
        if self.context_tokens is None:
            self._capacity = self._size + _MAX_GROWTH_BYTES
            return
        if self._size > self.context_tokens * _BYTES_PER_TOKEN:
            raise SeatError(
                f"The prompt needs about {self._size // _BYTES_PER_TOKEN:,} tokens, and its "
                f"`context_tokens` is {self.context_tokens:,}",
                remedy="Raise `context_tokens` in models.toml and the server's context with it, "
                "or send less",
                code="context",
            )
        reserve = min(self.context_tokens // 5, _MAX_REPLY_RESERVE)
        self._capacity = min(
            (self.context_tokens - reserve) * _BYTES_PER_TOKEN, self._size + _MAX_GROWTH_BYTES
        )

    def add(self, text: str) -> None:
        self._size += len(text.encode(errors="replace"))
        self._likely_tokens += len(_RUN.sub(" ", text)) // 4

    @property
    def is_full(self) -> bool:
        return self._capacity - self._size < _SMALLEST_RESULT

    @property
    def room(self) -> int:
        """The bytes that the next tool result may take. Half is left for the ones after it."""
        return min(_MAX_RESULT_BYTES, max((self._capacity - self._size) // 2, _SMALLEST_RESULT))

    def require_whole(self, reported: int | None) -> None:
        """Fail if the server says that its model took in much less than was sent."""
        if not reported:
            return
        likely, before, self._reported = self._likely_tokens, self._reported, reported
        at_a_limit = any(abs(reported - window) <= 8 for window in _USUAL_WINDOWS)
        far_below = likely > _USUAL_WINDOWS[0] and reported < likely * (0.9 if at_a_limit else 0.6)
        # A conversation only grows, unless the server drops its oldest message: the material.
        shrank = reported < before * 0.8
        if far_below or shrank:
            raise SeatError(
                f"Its server cut the prompt: the model took in {reported:,} tokens "
                f"of about {max(likely, before):,}",
                remedy="Raise the server's context (OLLAMA_CONTEXT_LENGTH, or `-c` for llama.cpp) "
                "and set the seat's `context_tokens` in models.toml to the same number",
                code="context",
            )
