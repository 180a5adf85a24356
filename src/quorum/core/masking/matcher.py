"""Compiles patterns with RE2, which takes linear time on any text."""

import re
from collections.abc import Callable, Iterable
from functools import cache
from typing import Any, cast

from quorum.core.masking.values import Span

Finders = dict[bytes, Callable[[bytes], Iterable[Span]]]
"""Each finder stands under its hint: a pattern for RE2 that any text with such a secret holds."""


def hints_in(data: bytes, hints: tuple[bytes, ...]) -> list[bytes]:
    """Return the hints that the text holds, after one pass over it."""
    # The last pattern always matches, so no match means that RE2 gave up, and all must be tried.
    found = _pattern_set(hints).Match(data) or range(len(hints))
    return [hints[index] for index in found if index < len(hints)]


@cache
def compiled(source: bytes) -> re.Pattern[bytes]:
    import re2

    return cast(re.Pattern[bytes], re2.compile(source, _options()))


@cache
def _pattern_set(hints: tuple[bytes, ...]) -> Any:
    import re2

    patterns = re2.Set.SearchSet(_options())
    for hint in (*hints, b"^"):
        patterns.Add(hint)
    patterns.Compile()
    return patterns


def _options() -> Any:
    import re2

    options = re2.Options()
    # Files come in any encoding, so each byte is one character.
    options.encoding = re2.Options.Encoding.LATIN1
    return options
