"""Notices that a server cut a prompt, from the number of tokens that it says its model took in.

Local servers cut what does not fit without an error, and the model then approves code that it
never saw. We do not have the server's tokenizer, so we work out the fewest tokens that any
tokenizer could make of the text.
"""

import re
from dataclasses import dataclass
from functools import lru_cache

from quorum.core.errors import SeatError
from quorum.seats.model import Request

BYTES_PER_TOKEN = 3
USUAL_WINDOWS = tuple(sorted(unit * 2**power for unit in (1000, 1024) for power in range(1, 9)))
_NEAR_A_WINDOW = 8
# Ollama and LM Studio start with a context of this size.
_SMALLEST_DEFAULT = 4096
# No context is this small, so a lower count is a placeholder or the remainder after a cache hit.
SMALLEST_CUT = 500
_CJK = re.compile("[\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af\uf900-\ufaff]")
# Tokenizers first split text into pieces like these, and no token spans two of them.
_PIECE = re.compile(r"(?:[^\n\w]|_)?[^\W\d_]+|\d{1,3}| ?(?:[^\s\w]|_)+\n*|\s+")


@dataclass(frozen=True)
class TextSize:
    """Two estimates of a text's tokens. Both count two CJK characters as one token."""

    pieces: int = 0
    by_length: int = 0
    """Four characters make a token. Some gateways report this in place of a real count."""

    @staticmethod
    @lru_cache(maxsize=4)
    def of(text: str) -> "TextSize":
        """Count the text. A council's seats mostly share one prompt, which is counted once."""
        rest, cjk = _CJK.subn("", text)
        return TextSize(_PIECE.subn("", rest)[1] + cjk // 2, len(rest) // 4 + cjk // 2)

    def __add__(self, other: "TextSize") -> "TextSize":
        return TextSize(self.pieces + other.pieces, self.by_length + other.by_length)

    def is_cut_to(self, reported: int) -> bool:
        """Say whether a server that counted `reported` tokens has cut the text."""
        return reported >= SMALLEST_CUT and self.exceeds(reported)

    def exceeds(self, reported: int) -> bool:
        """Say whether the text is long enough to be cut, and has more tokens than `reported`."""
        if self.pieces <= USUAL_WINDOWS[0]:
            return False
        if fills_a_window(reported):
            return reported < self.pieces
        return reported < min(self.pieces * 0.85, self.by_length * 0.75)


def fills_a_window(tokens: int) -> bool:
    return any(abs(tokens - window) <= _NEAR_A_WINDOW for window in USUAL_WINDOWS)


def require_whole(request: Request, reported: int | None) -> None:
    """Judge a CLI's call by the input tokens of its first request, cached ones included."""
    if not reported or reported < SMALLEST_CUT:
        if not request.seat.context_tokens:
            require_short(len(request.prompt.encode(errors="replace")))
    elif (size := TextSize.of(request.prompt)).is_cut_to(reported):
        raise cut_error(reported, size.pieces)
    elif reported >= _SMALLEST_DEFAULT and reported in USUAL_WINDOWS:
        # The CLI adds a long prompt of its own, so ours alone may well be shorter than the cut.
        raise cut_error(reported)


def require_short(size: int) -> None:
    """Fail if a server that counts nothing, and whose context is unknown, may cut these bytes."""
    if (tokens := size // BYTES_PER_TOKEN) > _SMALLEST_DEFAULT:
        raise SeatError(
            f"Its server reports no usage, so it may have cut the prompt of about {tokens:,} "
            "tokens unnoticed",
            remedy="Set the seat's `context_tokens` in models.toml to the server's context window",
            code="context",
        )


def cut_error(reported: int, sent: int | None = None) -> SeatError:
    of_what = f"of about {sent:,}" if sent else "and no more"
    return SeatError(
        f"Its server cut the prompt: the model took in {reported:,} tokens {of_what}",
        remedy="Raise the server's context (OLLAMA_CONTEXT_LENGTH, or `-c` for llama.cpp) "
        "and set the seat's `context_tokens` in models.toml to the same number",
        code="context",
    )
