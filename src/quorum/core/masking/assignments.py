"""Finds the literal values that are given to secret-like names, in code and in prose.

The language is not known, since the text may be a quotation. So a quoted value is judged by its
looks, and a bare one also by whether its line could be code.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, partial
from string import ascii_letters, digits
from typing import cast

from quorum.core.masking.matcher import Finders
from quorum.core.masking.names import suspicion_of
from quorum.core.masking.values import SHORTEST, Span, Suspicion, is_noise, is_secret, looks_random

_CLOSE = rb"""(?:\\?["'`])?\]?"""
_OPEN = rb"""(?:[bfnrul@]|br|rb|u8)?\\?["'`]"""
_NEXT_LINE = rb"[ \t]{0,8}\r?\n[ \t]{0,80}"
_TYPE = rb"(?:\??: ?[&\w][\w\[\]<>|.?' ]{0,40}?|\[\w{0,20}\]| string| as string| \{[ a-z;]{4,30}\})"
_ATTRIBUTES = rb"""(?:\s{1,80}+"?(?:type|description|noecho)"?: (?:"\w{1,20}",|.{1,120}+)){0,3}"""
_VALUE_FIELD = rb"""\s{0,80}+["']?(?:(?:android:)?value|default)["']? ?[:=] ?"""
_ITEM = rb"""(?:%s(?:- )?)?""" % _NEXT_LINE
# These are the ways from the end of a name to the start of its value. The first to match counts.
_LINKS = {
    b"pair": _CLOSE + rb"[,:]?" + _ATTRIBUTES + _VALUE_FIELD,
    b"login": rb"""(?:(?<=auth)|(?<=credential))[=: ]{0,3}[(\[]["'][^"'\n]{1,64}["'], ?(?=["'])""",
    b"cookie": rb"""(?<=cookie)["']?: ["']?(?:[^\s;]{1,16}; ){0,8}[\w.-]{1,40}=""",
    b"variable": rb'" \{[^{}]{0,300}?\bdefault {0,20}= ',
    b"element": rb"""["']?(?: [\w:]{1,20}="[^"\n]{0,40}"){0,3}>(?:<!\[cdata\[|\s{0,80}+<value>)?"""
    + rb"|</(?:key|name)>\s{0,80}<(?:string|value)>",
    b"block": _CLOSE + rb": [|>][+-]?" + _NEXT_LINE,
    b"below": _CLOSE + rb"(?::(?=\r?\n)| ?[:=] ?[\[{](?!\]))%s(?=[^\s:]{12,256}+(?!:))" % _ITEM,
    b"fallback": _CLOSE + rb"\)? ?(?:\|\||\?\?|\?:|or|(?<=\) )\{) ?(?=%s)" % _OPEN,
    b"typed": _TYPE + rb" {0,20}= {0,20}(?=%s)" % _OPEN,
    b"compare": _CLOSE + rb" ?[=!]==? ?(?=%s)|\.equals\((?=%s)" % (_OPEN, _OPEN),
    b"assign": _CLOSE
    + rb"[ \t]{0,40}+(?::=|=>|<-(?= )|\?=|:-(?=\w)|=|:(?!:)(?:\*\*(?= ))?)[ \t]{0,40}+"
    + rb"(?:(?:&\w+|!!str) +)?"
    # The literal can be wrapped, as in `SecretStr("...")`, or stand on the next line.
    + rb"(?:(?:(?:secret\w{0,6}|\[\]byte|string::from|some|buffer\.from)?\()?(?:%s)?(?=%s))?"
    % (_NEXT_LINE, _OPEN),
    b"argument": rb"""["'],\s{0,80}+(?:default=|"(?=\\"))?(?=%s)""" % _OPEN,
    b"call": rb"\((?=%s)" % _OPEN,
    b"sentence": rb" is:? ",
    b"space": rb"[ \t]{1,40}+(?=%s|[^\s(]{6})" % _OPEN,
    # Any other syntax counts if there are only signs between the name and a random value.
    b"signs": rb"""[^\w\n.(]{2,40}+(?=[a-z+/_-]{0,20}+\d)""",
}
_LINK = rb"[\w.-]{0,40}?(?![\w-]|\.(?!equals))(?:%s)" % b"|".join(
    b"(?P<%s>%s)" % link for link in _LINKS.items()
)
# Between them, these find every word that `names` knows. Each stands under its hint.
_LEADS = {
    rb"pass(?:[^\nei ]|e[^ds]|i[^n]| [^a-z])|[\w-]pass |pw|psk|pepper|_pat\b": (
        rb"""p(?:ass(?!e[ds]|ing|\n|(?<![\w-]pass) [a-z`'"])|w|sk|epper|at(?<=_pat)\b)"""
    ),
    rb"secret|cred": rb"cre(?:t(?<=secret)|d)",
    rb"token(?:[^i]|i[^z])|cookie.?:|[\w.-]key(?:[^s]|s[^(),])|key.*[\w+/-]{16}": (
        rb"k(?:en(?<=token)(?!iz)|ie(?<=cookie)(?=.?:)"
        rb"|ey(?!s[(),]|word|error)(?:(?<=[\w.-]key)|(?=.{1,20}?[\w+/-]{16})))"
    ),
    rb"mnemonic": rb"mnemonic",
    rb"salt": rb"lt(?<=salt)",
    rb"auth(?:[^o]|o[^r]|oriz)": rb"uth(?<=auth)(?!or(?!iz))",
}
_NAME_CHARACTERS = f"{ascii_letters}{digits}_.-".encode()

_LONGEST = 256
_QUOTED = re.compile(
    rb"""(?i:[bfnrul@]|br|rb|u8)?(\"\"\"|'''|\\?["'`])(?:(?:Bearer|Basic|[Tt]oken|Bot) |base64:)?"""
    rb"((?:(?!\1)(?:[^\\\r\n]|\\.)){0,%d}+)(?:\1|(?=[\w+/=-]))" % _LONGEST
)
_BARE = re.compile(rb"""(?:(?:Bearer|Basic|[Tt]oken|Bot) |base64:)?([^\s"'`\\]{1,%d})""" % _LONGEST)
_ELEMENT = re.compile(rb"\s{0,80}+([^<\r\n]{1,%d}?)(?:\]\]>)?\s{0,80}+</" % _LONGEST)
_PHRASE = re.compile(rb"([a-z]+(?: [a-z]+){2,23})\r?(?:\n|\Z)")
_REST_OF_VALUE = re.compile(rb"[\w+/=.-]*")
_LAST_LITERAL = re.compile(rb""".{1,120}?[ =]["']([^\s"']{8,256})["']\)*;?\r?$""", re.MULTILINE)
_NEXT_ITEM = re.compile(rb"""["']?(?:,\s{0,80}+|\s{1,80}+- )["']?([\w+/=.-]{16,}+)""")
_NEXT_SETTING = re.compile(rb"[;&,](?:amp;)?[A-Za-z][\w.]*(?:=|\Z)|;\Z|</")
_BRACKETS = {ord(")"): b"(", ord("]"): b"[", ord("}"): b"{", ord(">"): b"<"}

_LINE_START = re.compile(rb"""[ \t]*(?:[-#;+] ?)?(?:(?i:export|set|env|arg|#?define) +)?["']?""")
_LINE_END = re.compile(rb"""[ \t]{0,80}+(?:\\?\r?\n|\Z|(?<=\s)(?:[#;]|--?[a-z]))""")
_NAME_CHAIN = rb"[-+&*!@$:~]{0,2}[A-Za-z_]\w*+(?:(?:[?!]?\.|::|->)[A-Za-z_]\w*+)*+"
_IDENTIFIER = re.compile(_NAME_CHAIN + rb"[?]?")
_EXPRESSION = re.compile(rb"[(\[{<|/].*|%s[!?]?[(\[{<](?!\d+[a-z]{3}).*" % _NAME_CHAIN)
_WORD = re.compile(rb"[A-Za-z]\w+")
_TYPE_NAME = re.compile(rb"_?[A-Z][A-Za-z\d]*(?:Token|Key|Auth|Type|Str|String)(?:V\d)?")


@dataclass(slots=True)
class _Assignment:
    before: bytes
    """This is the text between the start of the line and the name."""
    name: bytes
    kind: str
    link: bytes

    @property
    def is_flag(self) -> bool:
        return self.name.startswith(b"-")

    @property
    def starts_line(self) -> bool:
        return bool(_LINE_START.fullmatch(self.before))


_pattern = cache(re.compile)


def _assigned_secrets(lead: bytes, data: bytes) -> Iterator[Span]:
    lowered, link, position = data.lower(), _pattern(_LINK), 0
    for word in _pattern(lead).finditer(lowered):
        if word.start() < position or not (found := link.match(lowered, word.end())):
            continue
        assignment = _read_assignment(data, found)
        position = found.start(assignment.kind)
        if not (suspicion := _suspicion(assignment)):
            continue
        span = _value(data, found.end(), assignment, suspicion)
        if not span and suspicion is Suspicion.HIGH and assignment.link.startswith(b" = "):
            span = _last_literal(data, found.end())
        while span:
            yield span
            position = span[1]
            span = _next_item(data, position) if assignment.kind == "below" else None


FINDERS: Finders = {
    b"(?i)" + hint: partial(_assigned_secrets, lead) for hint, lead in _LEADS.items()
}


def _last_literal(data: bytes, position: int) -> Span | None:
    """Find a default at the end of an expression, as in `password = setting("db", "...")`."""
    found = _LAST_LITERAL.match(data, position)
    is_found = found and is_noise(found[1]) and is_secret(found[1], Suspicion.MEDIUM)
    return found.span(1) if found and is_found else None


def _next_item(data: bytes, position: int) -> Span | None:
    found = _NEXT_ITEM.match(data, position)
    return found.span(1) if found and is_secret(found[1], Suspicion.LOW) else None


def _read_assignment(data: bytes, found: re.Match[bytes]) -> _Assignment:
    kind = cast(str, found.lastgroup)
    end = found.start(kind)
    line = data[max(0, end - 160) : end].rpartition(b"\n")[2]
    before = line.rstrip(_NAME_CHARACTERS)
    return _Assignment(before, line[len(before) :], kind, found[kind])


def _suspicion(assignment: _Assignment) -> Suspicion:
    """Weigh the name, and lower its weight where the text after it need not be its value."""
    name, before, kind = assignment.name, assignment.before, assignment.kind
    if kind in ("cookie", "login"):
        return Suspicion.LOW if kind == "cookie" else Suspicion.HIGH
    if not (suspicion := suspicion_of(name)):
        return suspicion
    if kind in ("below", "sentence", "signs"):
        return min(suspicion, Suspicion.LOW)
    if kind == "argument" and not assignment.is_flag:
        # Unless the name opens a call, this may be a list of names.
        if not re.search(rb"""\w ?\( ?["']\Z""", before):
            return min(suspicion, Suspicion.LOW)
        is_certain = name.isupper()
    elif kind == "call":
        is_certain = name.rpartition(b".")[2].lower().startswith((b"set", b"with"))
    elif kind == "space":
        # A name in camel case before another name is a type in a declaration.
        if not (assignment.is_flag or assignment.starts_line or name.isupper() or name.islower()):
            return min(suspicion, Suspicion.LOW) if b"-" in name else Suspicion.NONE
        is_certain = assignment.is_flag or name.isupper() or assignment.starts_line
    elif kind == "assign" and before.endswith((b"? '", b'? "', b"/")) and b":" in assignment.link:
        return Suspicion.NONE
    else:
        is_certain = True
    if suspicion is Suspicion.MEDIUM and name.endswith(b"_TOKEN") and assignment.link == b"=":
        return Suspicion.HIGH
    return suspicion if is_certain else min(suspicion, Suspicion.MEDIUM)


def _value(data: bytes, start: int, assignment: _Assignment, suspicion: Suspicion) -> Span | None:
    if assignment.kind == "element":
        found, group = _ELEMENT.match(data, start), 1
    elif found := _QUOTED.match(data, start):
        group = 2
    elif (found := _PHRASE.match(data, start)) and assignment.starts_line:
        group = 1
    elif (found := _BARE.match(data, start)) and len(found[1]) >= SHORTEST[suspicion]:
        return _bare_value(data, found, assignment, suspicion)
    else:
        return None
    if found and is_secret(found[group], suspicion):
        return _whole(data, *found.span(group))
    return None


def _bare_value(
    data: bytes, found: re.Match[bytes], assignment: _Assignment, suspicion: Suspicion
) -> Span | None:
    start, value = found.start(1), _trimmed(found[1])
    end = start + len(value)
    ends_line = bool(_LINE_END.match(data, end))
    if _EXPRESSION.fullmatch(value) and not (ends_line and is_noise(value)):
        return None
    if not _is_setting(assignment, data[end : end + 1], ends_line):
        if _TYPE_NAME.fullmatch(value):
            return None
        if _IDENTIFIER.fullmatch(value) and not looks_random(value):
            if not (ends_line and _is_literal_word(assignment, value, suspicion)):
                return None
        elif value.isdigit() and assignment.link.startswith(b'":'):
            return (start, end) if len(value) >= 6 and is_secret(value, suspicion) else None
        elif not (ends_line and assignment.starts_line) or assignment.kind == "space":
            # This may be a sentence, so it takes more than a word with a number in it.
            is_odd = looks_random(value) or is_noise(value)
            suspicion = suspicion if is_odd else Suspicion.NONE
        elif not re.search(rb"[A-Za-z]|\d{6}", value):
            return None
    return _whole(data, start, end) if is_secret(value, suspicion) else None


def _is_setting(assignment: _Assignment, after: bytes, ends_line: bool) -> bool:
    """Return whether this is an environment variable, a flag or part of a connection string."""
    before, name = assignment.before, assignment.name
    if assignment.kind in ("sentence", "signs"):
        return True
    if assignment.kind in ("pair", "block"):
        return ends_line
    if assignment.kind == "space":
        return ends_line and (assignment.is_flag or before.strip() in (b"ENV", b"ARG"))
    if before.endswith(b"${"):
        return True
    if assignment.link != b"=" or after in (b",", b")"):
        return False
    follows_another = re.search(rb"""(?:[;?&"'=]|=[^\s,]+ )\Z""", before)
    is_named_so = name.isupper() or assignment.is_flag
    return bool(is_named_so or follows_another or after == b";" or (ends_line and not before))


def _is_literal_word(assignment: _Assignment, value: bytes, suspicion: Suspicion) -> bool:
    """Return whether a word that ends its line is a literal, though it could name a variable."""
    if suspicion is not Suspicion.HIGH or not assignment.starts_line or not _WORD.fullmatch(value):
        return False
    is_property = assignment.name.count(b".") > 1 or b"-" in assignment.name
    has_number = not value.replace(b"_", b"").isalpha()
    return has_number or is_property or assignment.link.startswith(b": ")


def _trimmed(value: bytes) -> bytes:
    """Cut off the next setting, and the punctuation of whatever surrounds the value."""
    if following := _NEXT_SETTING.search(value):
        value = value[: following.start()]
    while value:
        opening = _BRACKETS.get(value[-1])
        if value[-1] not in b",;.:" and (opening is None or opening in value):
            break
        value = value[:-1]
    return value


def _whole(data: bytes, start: int, end: int) -> Span:
    """Extend a value of which only the beginning was read."""
    rest = _REST_OF_VALUE.match(data, end) if end - start >= _LONGEST else None
    return start, rest.end() if rest else end
