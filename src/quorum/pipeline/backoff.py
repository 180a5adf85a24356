"""Decides when to try again: soon, unless the provider has named a time."""

import re
from datetime import datetime, timedelta

_FIRST_PAUSE_SECONDS = 0.5
_LONGEST_PAUSE_SECONDS = 6 * 3600
_LEAD = r"\b(?:resets?|try again|retry|lifts)"
_SPAN = r"([0-9]{1,6}(?:\.[0-9]+)?) ?(ms|[dhms])[a-z]*"
_AFTER = re.compile(rf"{_LEAD} (?:in|after) ((?:{_SPAN}[, ]*(?:and )?)+)", re.IGNORECASE)
_AT = re.compile(rf"{_LEAD}[^.]{{0,24}}? (1[0-2]|0?[1-9])(?::([0-5][0-9]))? ?([ap])m\b", re.I)
_SECONDS = {"ms": 0.001, "s": 1, "m": 60, "h": 3600, "d": 86_400}


def pause_after(error_text: str, failures: int, now: datetime) -> float:
    """Return the pause in seconds. A time of day is local, as the vendors' CLIs print it."""
    named = 0.0
    if found := _AFTER.search(error_text):
        spans = re.findall(_SPAN, found[1].lower())
        named = sum(float(amount) * _SECONDS[unit] for amount, unit in spans)
    elif found := _AT.search(error_text):
        hour = int(found[1]) % 12 + (12 if found[3].lower() == "p" else 0)
        reset = now.replace(hour=hour, minute=int(found[2] or 0), second=59)
        named = ((reset - now) % timedelta(days=1)).total_seconds()
    return min(max(named, _FIRST_PAUSE_SECONDS * (failures + 1)), _LONGEST_PAUSE_SECONDS)
