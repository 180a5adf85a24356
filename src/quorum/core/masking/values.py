"""Tells a secret value from a reference, a placeholder, a name or a label."""

import re
from enum import IntEnum

MASK = "[REDACTED]"

Span = tuple[int, int]


class Suspicion(IntEnum):
    """Says how strongly a value's surroundings suggest a secret, and so which values count."""

    NONE = 0
    LOW = 1
    """Only a long, random value counts."""
    MEDIUM = 2
    """A value counts if it mixes letters with digits or signs."""
    HIGH = 3
    """Plain words count too."""


SHORTEST = {Suspicion.LOW: 16, Suspicion.MEDIUM: 7, Suspicion.HIGH: 4}

WORD = re.compile(rb"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+")

_REFERENCE = re.compile(
    rb"\$\{|\{\{|\{%|<%|#\{\w|\$\([A-Za-z_][\w.-]+(?:[ )]|$)|\{[\w.\[\]:!()]*\}|%\(\w+\)|\\\(\w+\)"
    rb"|^(?:\\?\$+(?:[A-Z_][A-Z_\d]*|[A-Za-z_:.]+\d?|\d)|%\w+%|@\w+@|__\w+__|<.*>|\[.*\])$"
    rb"|(?:^|[-_/:. ])(?:\$[A-Za-z_]{3,}|%[sdrv])(?:[-_/:. ]|$)"
    rb"|^(?:[a-z][a-z+\d]*://|arn:|ENC[(\[]|(?:vault|env|file|ref|classpath):|@[a-z]+/|--?[a-z-]+$)"
    rb"|^[+.,)].*[+.,(]$|\[REDACTED|(?i:x{5})|\*{3}|\.{3}|^(.)\1*$"
)
_VERSION = re.compile(
    rb"(?=v?\d+\.|[\^~<>=])(?:[\^~<>=!v ,|]*+\d++(?:\.[\dx*]++)*+"
    rb"(?:-?(?:a|b|rc|alpha|beta)[\d.]*+)?)++"
    rb"(?:\(.+@.+\))?|(?:npm|github|workspace|link|catalog):[\w@/.#^~*-]*"
)
# Unlike `_REFERENCE`, these are whole forms, which a random password hardly ever has by chance.
_CLEAR_REFERENCE = re.compile(
    rb"\$\{[A-Za-z_][\w.-]++[}:]|\{\{.{1,200}\}\}|\{% |<%[= ]|#\{[\w.]{3}.*\}|%\(\w+\)s|\[REDACTED"
    rb"|\$\([A-Za-z_][\w.-]{2,}[ )]|^(?:[a-z][a-z+\d]+://|ENC[(\[]|![A-Za-z]+ |\$ANSIBLE_VAULT)"
    rb"|^(?:arn|vault|env|file|ref|classpath):|^[\"'`] ?[+.] ?[\w$].*[+.] ?[\"'`]$|^# "
    rb"|^(?:\\?\$+(?:[A-Z_][A-Z_\d]*|[a-z_]+|[a-z]+(?:[A-Z][a-z]+)+|\d|env:\w+)|%\w+%|%[sv]|@[\w.]+@"
    rb"|__\w+__|</?[\w |.-]+>|\$?\{[a-z_.\d]*\}|\{[a-zA-Z_.]+\}|[*&][a-z][a-z_-]*|`[a-z]+ .*`"
    rb"|(?:~|\.{0,2})/[a-z_.-]+[a-z\d_./-]*|[\w./-]+\.(?:key|pem|crt|json|txt|ya?ml|p12|pfx|jks)"
    rb"|\W{0,3}|[x*.]+|-?\d{1,3}(?:ms|[smhd])?)$"
)
_FLAGS = frozenset(
    b"""
    true false yes no on off null none nil auto enabled disabled required optional latest
    read write inherit include omit basic bearer string
    """.split()
)
_PATH = re.compile(
    rb"(?:~|\.{0,2}|[A-Z]:)[/\\][\w./\\-]+|[\w.-]+(?:/[\w.-]+)+"
    rb"|[\w./-]+\.(?:key|pem|crt|json|txt|ya?ml|p12|pfx|jks|py|js|ts|go|rb|html|md)(?::[\d:-]+)?"
)
_PLACEHOLDER = re.compile(
    rb"your|change[-_ ]?(?:me|it|this)|replace|example|placeholder|dummy|redacted|insert|todo"
    rb"|(?<![a-z])(?:sample|fake|here)(?![a-z])|^[a-z_]+=(?:true|false|none)$",
    re.IGNORECASE,
)
# A value without digits that holds one of these words is a name, a type, a mode or a label.
_PLAIN_WORDS = frozenset(
    b"""
    password passwords passwd passphrase pass pwd pw secret secrets token tokens key keys apikey
    auth authorization credential credentials creds bearer basic user username
    passwort kennwort wachtwoord senha parola heslo salasana adgangskode passord contrasena
    true false none null nil undefined yes no on off auto default empty unset unknown inherit
    required optional enabled disabled hidden include omit origin write read always never
    str string bytes text bool boolean number int integer object any array value varchar
    the a an is are be to of for in or and not must should can cannot with this that it
    enter invalid missing incorrect wrong please too requires callable column mapped sensitive
    """.split()
)
_PHRASE = re.compile(rb"[a-z]{3,}(?: [a-z\d]{2,}){2,}|[\w!#@-]+(?: [\w!#@-]+)+")
_SEED_PHRASE_WORDS = (12, 18, 24)
_BOAST = re.compile(rb"(?:super|top|very)[-_]?secret", re.IGNORECASE)
_CHUNK = re.compile(rb"[A-Za-z\d]{8,}")
_HEX = re.compile(rb"(?=.*\d)[\da-fA-F-]{16,}")
_DIGIT = re.compile(rb"\d")
_LETTER = re.compile(rb"[A-Za-z]")
_SIGN = re.compile(rb"[!#$%&@^~?]")
_DIGIT_OR_SIGN = re.compile(rb"\d|[!#$%&*+=?@^~].|[A-Za-z]!")
_NUMBER_OR_COLOUR = re.compile(rb"(?:0x|#)[\da-fA-F]{1,8}U?L{0,2}")
_CONSTANT = re.compile(rb"[A-Z][A-Z\d]*(?:_[A-Z\d]+)+")
_PATTERN = re.compile(rb"\\[sSdwWb]|\(\?|\[\^|\][*+{]|\.[*+]\)|a-z|0-9")


def is_secret(value: bytes, suspicion: Suspicion) -> bool:
    if not suspicion or len(value) < SHORTEST[suspicion] or is_reference(value):
        return False
    if _NUMBER_OR_COLOUR.fullmatch(value) or _VERSION.fullmatch(value):
        return False
    if b" " in value:
        is_enough = suspicion is Suspicion.HIGH or value.count(b" ") + 1 in _SEED_PHRASE_WORDS
        return is_enough and _is_passphrase(value)
    if looks_random(value):
        return not _PATTERN.search(value)
    if suspicion is Suspicion.LOW or _is_description(value):
        return False
    if _DIGIT_OR_SIGN.search(value):
        return suspicion is Suspicion.HIGH or bool(_LETTER.search(value))
    is_word = value.isascii() and len(value) >= 6 and bool(_LETTER.search(value))
    is_name = _has_plain_word(value) and not _BOAST.search(value)
    return suspicion is Suspicion.HIGH and is_word and not is_name


def is_reference(value: bytes) -> bool:
    """Return whether the value points to a secret elsewhere, is put together, or is blanked."""
    return bool(_REFERENCE.search(value))


def says_nothing(value: bytes) -> bool:
    """Return whether a setting's value is a reference, a version, a small number or a flag."""
    is_flag = value.lower() in _FLAGS
    return is_flag or bool(_VERSION.fullmatch(value) or _CLEAR_REFERENCE.search(value))


def is_placeholder(value: bytes) -> bool:
    return bool(_PLACEHOLDER.search(value)) and not looks_random(value)


def looks_random(value: bytes) -> bool:
    """Return whether digits, capitals and small letters alternate more often than in names."""
    for chunk in _CHUNK.findall(value):
        pieces = len(WORD.findall(chunk))
        if pieces >= 4 and len(chunk) / pieces < (3.2 if _DIGIT.search(chunk) else 2.4):
            return True
    if _HEX.fullmatch(value):
        return len(set(value)) > 5
    # Many signs leave no long run of letters and digits.
    is_varied = len(set(_SIGN.findall(value))) > 3 and len(WORD.findall(value)) * 3 > len(value)
    return is_varied and bool(_DIGIT.search(value))


def is_noise(value: bytes) -> bool:
    """Return whether letters, digits and signs are mixed as they never are in an expression."""
    if value.endswith((b")", b"]", b"(", b"[", b"{", b">")):
        return False
    has_all = _SIGN.search(value) and _DIGIT.search(value) and _LETTER.search(value)
    return bool(has_all) or looks_random(value)


def _is_description(value: bytes) -> bool:
    named = _PATH.fullmatch(value) or (_CONSTANT.fullmatch(value) and _has_plain_word(value))
    return bool(named or _PLACEHOLDER.search(value) or _PATTERN.search(value))


def _is_passphrase(value: bytes) -> bool:
    if not _PHRASE.fullmatch(value) or _has_plain_word(value) or _PLACEHOLDER.search(value):
        return False
    words = value.split()
    is_mixed = any(_DIGIT.search(word) and _LETTER.search(word) for word in words)
    return is_mixed or (value.islower() and sum(len(word) > 3 for word in words) >= 2)


def _has_plain_word(value: bytes) -> bool:
    return any(word.lower() in _PLAIN_WORDS for word in WORD.findall(value))
