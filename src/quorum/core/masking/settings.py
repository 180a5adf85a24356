"""Finds the values of secret-like names in settings and connection strings, whatever their looks.

Nothing in a settings file is a variable, so only a reference, a version, a small number or a flag
is left to be read.
"""

import re
from collections.abc import Iterator
from functools import cache

from quorum.core.masking import names
from quorum.core.masking.regions import Regions
from quorum.core.masking.values import Span, Suspicion, is_noise, says_nothing

# Outside settings, a name counts only after another setting or after a word such as `export`.
INLINE_HINT = rb"(?:(?:export|ENV|ARG) +|[;?&] ?|=[^\s,]* )[\w.-]*%s[\w.-]* ?=" % names.HINT

_LINK = re.compile(
    rb"""["']?,?\s{0,80}+["']?value["']? ?[:=] ?(?P<pair>)"""
    rb"""|["']?>(?:<!\[CDATA\[)?(?P<element>[^\r\n]{1,256}?)(?:\]\]>)?</"""
    rb"""|["']?: [|>][+-]?\r?\n(?P<block>)"""
    rb"""|(?P<closed>["'])?[ \t]{0,40}+(?P<sign>[:=])[ \t]{0,40}+"""
    rb"(?:(?:&[\w-]+|!!str) +(?=[^\s#]))?"
    rb"|[ \t]{1,40}+(?=\S{1,256}+\r?$)(?P<space>)",
    re.MULTILINE,
)
_LINE_START = re.compile(rb"""[ \t]*+(?:[-#;] *+){0,3}(?:export |[a-z]+ (?=[a-z]*\Z))?["']?""")
_KEY_START = re.compile(rb"""(?:^|[{,-])[ \t]*+["']?\Z""")
_EXPORT = re.compile(rb"[ \t]*(?:export|ENV|ARG) +")
_CONNECTION = re.compile(
    rb"(?i:server|host|source|database|catalog|dbname|uid|user(?: id|name)?|port|driver|dsn)"
    rb" ?=[^\s,]*(?:; ?| |&|&amp;)\Z|://\S+[?&;]\Z"
)
# This reads the line backwards, from the name to a quote that opens a string.
_OPEN_QUOTE = re.compile(rb"""[^"'`]*+(["'`])(?:[\s=:(\[,{>@$f]|\Z)""")
_DEFAULT = re.compile(rb"\$\{[\w.]+:(?!\?)[-=]?(.*)\}")
_INDENTED = re.compile(rb"( ++)(\S[^\r\n]*+)\r?\n?")
_LONGEST_READ_AGAIN = 256

_ENDS = {
    "quoted": rb"\r?$",
    "braces": rb"""[}\]]*+,["'{]|[,}\]]*+(?:\s|$)|\}["']""",
    # A value goes on past a space only if the rest could not be a command that needs review.
    "line": rb"[ \t]{0,80}+\r?$|[ \t]{1,80}+(?:[#;]|(?=[^\n#]{0,256}?[|;&$`/]))",
    # In a string of settings, a value ends with the sign that stands before its name.
    " ": rb"\s|$",
    "&": rb"&(?:amp;)?[A-Za-z][\w.]{0,40}=|\s|$|</\w",
    ";": rb"[;,] ?[A-Za-z][\w ]{2,30}=|;?(?:\s|$|</\w)",
}


def setting_values(data: bytes, settings: Regions) -> Iterator[Span]:
    position = 0
    for start, end, suspicion in names.secret_names(data, only_assigned=not settings):
        if start < position or not (link := _LINK.match(data, end)):
            continue
        before = data[max(0, start - 200) : start].rpartition(b"\n")[2]
        if start in settings:
            spans = _in_settings(data, before, link, suspicion)
        elif link["sign"] == b"=" and suspicion is Suspicion.HIGH and _is_setting(before):
            spans = [_value(data, before, link, _separator(before))]
        else:
            continue
        for span in spans:
            default = _DEFAULT.fullmatch(data, *span)
            start, end = default.span(1) if default else span
            is_secret = _is_secret(data[start:end], suspicion)
            if is_secret:
                yield start, end
            # A harmless value may hold a name in turn, but a long one is not read twice.
            if is_secret or end - start > _LONGEST_READ_AGAIN:
                position = end


def _is_setting(before: bytes) -> bool:
    return bool(_CONNECTION.search(before) or _EXPORT.fullmatch(before))


def _separator(before: bytes) -> str:
    if before.endswith((b"?", b"&", b"&amp;")):
        return "&"
    return " " if before.endswith(b" ") and not before.endswith(b"; ") else ";"


def _in_settings(
    data: bytes, before: bytes, link: re.Match[bytes], suspicion: Suspicion
) -> list[Span]:
    if link["element"]:
        return [] if link["element"].startswith(b"<") else [link.span("element")]
    if link["block"] is not None:
        return list(_block(data, link.end(), deeper_than=len(before)))
    if link["space"] is not None:
        is_directive = suspicion is Suspicion.HIGH and not before.strip()
        return [_value(data, before, link, "line")] if is_directive else []
    if link["closed"] and link["sign"] == b":":
        return [_value(data, before, link, "braces")] if _KEY_START.search(before) else []
    if link["pair"] is not None or _LINE_START.fullmatch(before):
        return [_value(data, before, link, "line")]
    if link["sign"] == b"=":
        return [_value(data, before, link, _separator(before))]
    return [_value(data, before, link, "braces")] if _KEY_START.search(before) else []


def _block(data: bytes, position: int, deeper_than: int) -> Iterator[Span]:
    while (line := _INDENTED.match(data, position)) and len(line[1]) > deeper_than:
        yield line.span(2)
        position = line.end()


def _value(data: bytes, before: bytes, link: re.Match[bytes], place: str) -> Span:
    start = link.end()
    around = None if link["closed"] or link["pair"] is not None else _OPEN_QUOTE.match(before[::-1])
    quote = around[1] if around else b""
    first = data[start : start + 1]
    if first in (b'"', b"'") and first != quote:
        quote, place = first * (3 if data.startswith(first * 3, start) else 1), "quoted"
        start += len(quote)
    elif first in (b"{", b"[") and data[start + 1 : start + 2] in b'\r\n "{':
        return start, start
    found = _reader(place, quote).match(data, start)
    return found.span() if found else (start, start)


@cache
def _reader(place: str, quote: bytes) -> re.Pattern[bytes]:
    """Match a value up to its end, or to the quote that closes the string it stands in."""
    closing = rb"|%s%s(?:[\s,;+%%.)\]}/>]|$)" % (b"" if place == "quoted" else b";?", quote)
    step = rb"\\.|." if quote else rb"."
    # A reference is one piece, though it may hold spaces.
    reference = rb"\$?\{\{.{0,200}?\}\}|\$\(\w.{0,200}?\)|<%.{0,200}?%>"
    ends = _ENDS[place] + (closing if quote else b"")
    return re.compile(rb"(?>%s|%s)*?(?=%s)" % (reference, step, ends), re.MULTILINE)


def _is_secret(value: bytes, suspicion: Suspicion) -> bool:
    if says_nothing(value):
        return False
    if value.isdigit():
        return len(value) >= {Suspicion.HIGH: 4, Suspicion.MEDIUM: 8}.get(suspicion, 16)
    if suspicion is Suspicion.LOW:
        return len(value) >= 10 and b" " not in value and is_noise(value)
    return True
