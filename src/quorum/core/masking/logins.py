"""Finds the secrets that are known by their place in an address, a header or a command."""

import re
from collections.abc import Iterator
from functools import partial

from quorum.core.masking.matcher import Finders
from quorum.core.masking.regions import Regions
from quorum.core.masking.values import Span, Suspicion, is_secret, looks_random, says_nothing

_URL_PASSWORD = re.compile(
    rb"://[\w.~%+@${}-]{0,128}+:"
    rb"(?!(?:\$[A-Za-z_]\w*|\$\d|%[sv]|%[A-Z_]{3,}%|\*+)@|\d+[?#,/])"
    # These are placeholders. Many manuals use Oracle's sample login as one.
    rb"(?!(?i:pass(?:word|wd|phrase)?|pwd|token)@|(?<=//scott:)tiger@)"
    # A quote or a space ends a password, so that code cannot pass for one.
    rb"""(?:((?:[^\s"'`\\/]|(?<=\w)'(?=\w)){1,256})|([\w+/=]{1,256}))@(?!sha256:)"""
)
# People paste a password into an address unescaped, so the password runs to the last `@`.
_ANY_PASSWORD = re.compile(
    rb"""://[\w.~%+${}-]{0,128}+:(?!\d+[?#,/"']|\[REDACTED)((?:(?!://|",")\S){1,128})"""
    rb"@(?!sha256:)(?=[\w$\[{/])"
)
_DATABASE = re.compile(rb"(?:postgres|mysql|mariadb|mongodb|mssql|redis|amqp)[\w+]{0,20}\Z")
_SAMPLE_OR_CODE = re.compile(rb"\w+|[$#]?\{.*\}|<.*>|\[.*\]|\\\(.*\)")
_URL_TOKEN = re.compile(rb"://(?<!ssh://)([\w-]{20,256}+)(?::|:x-oauth-basic)?@")
_INTERPOLATION = re.compile(rb"\{[^{}]*\}|[$%]\([^()]*\)|^<.*>$|^\[.*\]$|\[REDACTED")
_SIGNATURE = re.compile(rb"=(?:(?<=[?&;]sig=)|(?<=\WSignature=)|(?<=[?&]code=))([\w%+/=-]{20,})")

_WORD = rb"""["']?((?<=')[^'\n]{1,256}|(?<=")[^"\n]{1,256}|[^\s"'`\\;]{1,256})"""
_LATER = rb"\b(?:\\\r?\n|[^\n|;&]){0,200}? "
_PIPE = rb"""["']? ?\| ?(?:sudo )?"""
_HIGH, _MEDIUM, _LOW = Suspicion.HIGH, Suspicion.MEDIUM, Suspicion.LOW
# A rule is a hint, a pattern whose one group is the secret, and the weight of its place.
_RULES = (
    (rb"mysql|mariadb", rb"m(?:ysql\w{0,8}|ariadb)" + _LATER + b"-p" + _WORD, _HIGH),
    (rb"sshpass", rb"sshpass -p ?" + _WORD, _HIGH),
    (rb" -p ", rb"(?:login|mongo\w{0,8})" + _LATER + b"-p " + _WORD, _MEDIUM),
    (rb"redis-cli", rb"redis-cli" + _LATER + b"-a " + _WORD, _HIGH),
    (rb"htpasswd", rb"htpasswd -b\w{0,4} \S{1,200} \S{1,64} " + _WORD, _HIGH),
    (rb"sqlcmd", rb"sqlcmd" + _LATER + b"-P ?" + _WORD, _HIGH),
    (rb"ldap", rb"ldap\w{3,8}" + _LATER + b"-w " + _WORD, _HIGH),
    (rb"curl", rb"curl" + _LATER + rb"""(?:-u ?|--user[ =])["']?[\w.@-]{1,64}:""" + _WORD, _HIGH),
    (rb" -AsPlain", rb"ConvertTo-SecureString (?:-String )?" + _WORD, _HIGH),
    (rb"Bearer ", rb"Bearer ([\w~+/=-]++(?:\.[\w~+/=-]++)*+)", _LOW),
    (rb"IDENTIFIED", rb"IDENTIFIED (?:WITH \w{1,40} )?BY (?=['\"])" + _WORD, _HIGH),
    (rb"@tcp\(", rb""":([^\s"'`:]{1,256})@tcp\(""", _HIGH),
    (
        rb"oracle:thin|sqlplus",
        rb"""(?:oracle:thin:|sqlplus (?:-\w )?)\w{1,64}/([^\s"'@]{1,256})@""",
        _HIGH,
    ),
    (rb" login", b"echo (?:-n )?" + _WORD + _PIPE + rb"\w{1,20} (?:\w{1,20} )?login", _HIGH),
    (rb"chpasswd", rb"""echo ["']?[\w$-]{1,64}:""" + _WORD + _PIPE + b"chpasswd", _HIGH),
    (rb'"J(?:wt|WT)', rb'"J(?:wt|WT)\w{0,20}": ?\{[^{}]{0,400}?"Key": ?' + _WORD, _HIGH),
    # These are the private parts of a JSON web key, and the token of a Telegram bot.
    (rb'kty"', rb'"(?:[dkpq]|d[pq]|qi)": ?"([\w-]{20,})"', _LOW),
    (rb"\d:AA", rb"(?<!\d)(\d{8,10}:AA[\w-]{33})", _LOW),
)
ADDRESS_HINT = rb"://\S*@"


def _by_rule(source: bytes, suspicion: Suspicion, data: bytes) -> Iterator[Span]:
    return (found.span(1) for found in re.finditer(source, data) if is_secret(found[1], suspicion))


def _random_values(pattern: re.Pattern[bytes], data: bytes) -> Iterator[Span]:
    return (found.span(1) for found in pattern.finditer(data) if looks_random(found[1]))


def _in_addresses(data: bytes) -> Iterator[Span]:
    yield from _random_values(_URL_TOKEN, data)
    for url in _URL_PASSWORD.finditer(data):
        # A slash usually starts the path, so only a random password may hold one.
        if looks_random(url[2]) if url[2] else not _INTERPOLATION.search(url[1]):
            yield url.span(url.lastindex or 0)


def connection_passwords(data: bytes, settings: Regions) -> Iterator[Span]:
    """Find the password in a setting's address or a database's, whatever signs it holds."""
    for url in _ANY_PASSWORD.finditer(data):
        start, password = url.start(), url[1]
        is_database = _DATABASE.search(data, max(0, start - 30), start)
        is_literal = start in settings or (is_database and not _SAMPLE_OR_CODE.fullmatch(password))
        if is_literal and not says_nothing(password):
            yield url.span(1)


FINDERS: Finders = {hint: partial(_by_rule, source, weight) for hint, source, weight in _RULES}
FINDERS[ADDRESS_HINT] = _in_addresses
FINDERS[rb"(?:sig|Signature|code)=[\w%+/=-]{8}"] = partial(_random_values, _SIGNATURE)
