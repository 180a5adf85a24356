"""Regular expressions that are safe to take from a model.

Python's engine backtracks and cannot be interrupted, so one bad pattern would freeze the server.
Pydantic carries Rust's, which takes time in proportion to the pattern's size times the line's.
"""

import math
import re
from collections.abc import Callable

from pydantic_core import SchemaError, SchemaValidator, core_schema

_LONGEST_PATTERN = 300
_MOST_REPEATS = 100
_COUNTED_REPEAT = re.compile(r"\{([\d,\s]+)\}")


def line_matcher(pattern: str) -> Callable[[str], bool] | None:
    """A test for one line, or None if the pattern is invalid or too costly."""
    if len(pattern) > _LONGEST_PATTERN or _repeats(pattern) > _MOST_REPEATS:
        return None
    try:
        schema = core_schema.str_schema(pattern=pattern, regex_engine="rust-regex")
        return SchemaValidator(schema).isinstance_python
    except (SchemaError, UnicodeError):
        return None


def _repeats(pattern: str) -> int:
    """At most how many times counted repeats, nested or not, multiply the pattern's size."""
    bounds = (re.findall(r"\d+", counts) for counts in _COUNTED_REPEAT.findall(pattern))
    return math.prod(max([1, *map(int, numbers)]) for numbers in bounds)
