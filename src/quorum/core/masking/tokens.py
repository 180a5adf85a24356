"""Finds the tokens whose format is well known."""

import re
from collections.abc import Iterator
from functools import cache

from quorum.core.masking.values import Span

# Each format is a prefix and a body. A search stops only at a prefix's last character, so the
# formats that share that character cost one quick pass between them.
_TOKENS = (
    ("ghp_ gho_ ghu_ ghs_ ghr_ npm_ hf_ gsk_ r8_", r"[A-Za-z0-9]{30,}"),
    ("github_pat_", r"\w{40,}"),
    ("ntn_", r"[A-Za-z0-9]{40,}"),
    ("cqk_", r"[\w-]{32,}"),
    ("sk_live_ sk_test_ rk_live_ rk_test_ whsec_", r"[A-Za-z0-9]{16,}"),
    ("dop_v1_ doo_v1_ shpat_ shpss_ sbp_ lin_api_", r"[A-Za-z0-9]{32,}"),
    ("sk-", r"(?:ant|proj|or|svcacct|admin)-[\w-]{20,}"),
    ("sk- xai- pplx-", r"[A-Za-z0-9]{20,}[\w-]*"),
    ("xoxa- xoxb- xoxe- xoxp- xoxr- xoxs- xapp-", r"\d[A-Za-z0-9-]{15,}"),
    ("glpat- gldt- glrt- GOCSPX-", r"[\w-]{20,}(?:\.\w\w\.\w{9,})?"),
    ("pypi-", r"AgE[\w-]{40,}"),
    ("AGE-SECRET-KEY-", r"[A-Z0-9]{59}\w*"),
    ("SG.", r"[\w-]{22}\.[\w-]{43,}"),
    ("ya29. hvs.", r"[\w-]{40,}"),
    ("AKIA ASIA", r"[A-Z0-9]{16}(?![A-Za-z0-9])"),
    ("AIz", r"a[\w-]{35,}"),
    ("eyJ", r"[\w-]{14,1000}+\.eyJ[\w-]{8,}+\.[\w-]{8,}"),
)
_WEBHOOK = re.compile(
    rb"://(?:hooks\.slack\.com/services|discord(?:app)?\.com/api/webhooks"
    rb"|[\w-]{1,64}\.webhook\.office\.com/webhookb2)/([\w/@-]{20,})"
)
_PREFIXES = "|".join(re.escape(prefix) for prefixes, _ in _TOKENS for prefix in prefixes.split())
HINT = rb"(?:%s)[\w-]{8}|/(?:services|webhooks|webhookb2)/" % _PREFIXES.encode()


def known_tokens(data: bytes) -> Iterator[Span]:
    for last, pattern, lengths in _token_patterns():
        if last in data:
            for found in pattern.finditer(data):
                yield found.start() + 1 - lengths[found.lastindex or 0], found.end()
    yield from (found.span(1) for found in _WEBHOOK.finditer(data))


@cache
def _token_patterns() -> list[tuple[int, re.Pattern[bytes], list[int]]]:
    """Return one pattern for each last character, with the prefix length of each group."""
    families: dict[str, list[tuple[str, str]]] = {}
    for prefixes, body in _TOKENS:
        for prefix in prefixes.split():
            families.setdefault(prefix[-1], []).append((prefix, body))
    patterns = []
    for last, formats in families.items():
        choices = "|".join(f"{_just_after(prefix)}({body})" for prefix, body in formats)
        # Two cheap tests rule out nearly every position before the list of choices is tried.
        second_last = re.escape("".join(sorted({prefix[-2] for prefix, _ in formats})))
        source = rf"{re.escape(last)}(?<=[{second_last}].)(?=[A-Za-z0-9_-]{{16}})(?:{choices})"
        lengths = [0, *(len(prefix) for prefix, _ in formats)]
        patterns.append((ord(last), re.compile(source.encode()), lengths))
    return patterns


def _just_after(prefix: str) -> str:
    """Match after a prefix that starts a word, or follows an escape such as `\\n` or `%3D`."""
    text = re.escape(prefix)
    return rf"(?<={text})(?:(?<![A-Za-z0-9]{text})|(?<=\\[nrt]{text})|(?<=%\w\w{text}))"
