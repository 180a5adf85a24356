"""Notices that a server cut a prompt, from the number of tokens that it says its model took in.

Local servers cut what does not fit without an error, and the model then approves code that it
never saw. We do not have the server's tokenizer, so we work out the fewest tokens that any
tokenizer could make of the text.
"""

import re
from dataclasses import dataclass
from functools import cached_property, lru_cache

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
    """Two estimates of the tokens in some texts. Both count two CJK characters as one token."""

    texts: tuple[str, ...] = ()
    by_length: int = 0
    """Four characters make a token. Some gateways report this in place of a real count."""

    @staticmethod
    def of(text: str) -> "TextSize":
        cjk = 0 if text.isascii() else len(_CJK.findall(text))
        return TextSize((text,), (len(text) - cjk) // 4 + cjk // 2)

    def __add__(self, other: "TextSize") -> "TextSize":
        return TextSize(self.texts + other.texts, self.by_length + other.by_length)

    @cached_property
    def pieces(self) -> int:
        """This is slow to count, and is needed only when a server reports few tokens."""
        return sum(map(_pieces, self.texts))

    def is_cut_to(self, reported: int) -> bool:
        """Say whether a server that counted `reported` tokens has cut the text."""
        return reported >= SMALLEST_CUT and self.exceeds(reported)

    def exceeds(self, reported: int) -> bool:
        """Say whether the text is long enough to be cut, and has more tokens than `reported`."""
        if fills_a_window(reported):
            has_more = reported < self.pieces
        else:
            has_more = reported < self.by_length * 0.75 and reported < self.pieces * 0.85
        return has_more and self.pieces > USUAL_WINDOWS[0]


# A council's seats mostly share one prompt, which is counted once.
@lru_cache(maxsize=16)
def _pieces(text: str) -> int:
    rest, cjk = _CJK.subn("", text)
    return _PIECE.subn("", rest)[1] + cjk // 2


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
