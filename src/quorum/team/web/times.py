"""Words a time for a reader whose time zone the server does not know."""

import time

from quorum.core.text import counted

_MINUTE, _HOUR, _DAY = 60, 3600, 86400


def duration(seconds: float) -> str:
    if seconds < _MINUTE:
        return f"{seconds:.0f} s"
    if seconds < _HOUR:
        return f"{seconds // _MINUTE:.0f} min"
    if seconds < 2 * _DAY:
        return f"{seconds / _HOUR:.1f} h".replace(".0 ", " ")
    return counted(round(seconds / _DAY), "day")


def relative(at: float) -> str:
    ahead = at - time.time()
    if abs(ahead) < _MINUTE:
        return "just now"
    span = duration(ahead if ahead > 0 else -ahead)
    return f"in {span}" if ahead > 0 else f"{span} ago"


def is_past(at: float) -> bool:
    return at <= time.time()
