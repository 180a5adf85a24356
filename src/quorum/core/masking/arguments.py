"""Finds the secrets that are passed without a name to a call that signs in or signs."""

import re
from collections.abc import Iterator

from quorum.core.masking.matcher import Finders
from quorum.core.masking.values import WORD, Span, Suspicion, is_noise, is_secret

_LITERAL = rb"""\s{0,80}+b?["'](?=[A-Za-z_.-]{0,40}+[\d!#$&@^])([^\s"'\\]{7,256}+)["'](?= ?[,).])"""
_ARGUMENTS = (re.compile(b"," + _LITERAL), re.compile(rb"\(" + _LITERAL))
# The text is searched backwards, from the literal to the name of the call that is still open.
_CALL_BACKWARDS = re.compile(rb"(?:[^()]|\)[^()]*+\()*+\(([\w.]+)")
_FIRST_ARGUMENT = re.compile(rb"\([^,()]+,\Z")
_ADDRESS = re.compile(rb"[\w.+-]+@[\w-]+\.[\w.-]+")
_LOGINS = frozenset(b"login authenticate auth credential credentials".split())
_OTHERS = frozenset(
    b"connect connection pdo bind client api sign jwt hmac fernet cipher encrypt decrypt".split()
)


def _secret_arguments(data: bytes) -> Iterator[Span]:
    for pattern in _ARGUMENTS:
        for found in pattern.finditer(data):
            before = data[max(0, found.start() - 200) : found.start() + 1]
            if (call := _CALL_BACKWARDS.match(before[::-1])) and not _ADDRESS.fullmatch(found[1]):
                words = {word.lower() for word in WORD.findall(call[1][::-1])}
                follows_user = words & _LOGINS and _FIRST_ARGUMENT.search(before)
                is_likely = follows_user or (words & (_LOGINS | _OTHERS) and is_noise(found[1]))
                if is_likely and is_secret(found[1], Suspicion.MEDIUM):
                    yield found.span(1)


_NAMES = b"|".join(sorted(_LOGINS | _OTHERS))
FINDERS: Finders = {rb"""(?i)(?:%s)[\w.]*\((?:[^()]|\([^()]*\))*["']""" % _NAMES: _secret_arguments}
