"""Compiles patterns with RE2, which takes linear time on any text."""

import re
from functools import cache
from typing import Any, cast


@cache
def compiled(source: bytes) -> re.Pattern[bytes]:
    import re2

    return cast(re.Pattern[bytes], re2.compile(source, _options()))


def _options() -> Any:
    import re2

    options = re2.Options()
    # Files come in any encoding, so each byte is one character.
    options.encoding = re2.Options.Encoding.LATIN1
    return options
