"""Judges how strongly the name of a setting or variable suggests that it holds a secret."""

from collections.abc import Iterator
from functools import lru_cache

from quorum.core.masking.matcher import compiled
from quorum.core.masking.values import WORD, Suspicion


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


_PASSWORDS = ("password", "passwd", "passphrase", "passcode", "secret", "pwd")
_SHORT_PASSWORDS = _words("""
    pass pw psk dbpass dbpw rootpw bindpw requirepass storepass keypass sshpass userpass adminpass
""")
_OTHERS = _words("auth authorization credential credentials creds masterauth pepper")
_SOMETIMES = _words("salt pat mnemonic keys apikeys tokens secrets passwords")
_SECRET_KINDS = _words("""
    api secret private access signing encryption master license licence app auth client hmac jwt
    account admin service subscription shared preshared refresh bearer bot deploy webhook
""")
_HARMLESS_WORDS = _words("next first second last render by existing has is use get")
_HARMLESS_KINDS = _HARMLESS_WORDS | _words("""
    pub publishable site cache foreign sort partition idempotency row object host page continuation
""")
# After one of these words, a name is about a secret and does not hold it.
_ABOUT = _words("""
    file files path dir url uri endpoint name names id ids arn ref field header param parameter env
    var label title text message msg error hint help prompt placeholder description type kind mode
    method format length len size min max count limit timeout ttl expiry expires lifetime age
    pattern regex re chars characters alphabet prefix suffix policy provider class store version
    algorithm enabled required stdin command cmd sha fingerprint digest checksum user username
""")
_VARIANTS = _words("""
    base b hex value str string raw plain plaintext prod production dev staging test live old new
    default v primary secondary confirmation
""")
_WORDS = rb"(?i:pass|pw|psk|secret|cred|token|key|auth|pepper|salt|_pat|mnemonic)"
_NAME = rb"[\w.-]*%s[\w.-]*" % _WORDS
HINT = _WORDS


def secret_names(data: bytes, *, only_assigned: bool) -> Iterator[tuple[int, int, Suspicion]]:
    """Yield the start and end of each secret-like name, or of each one that `=` follows."""
    pattern = compiled(b"(%s)%s" % (_NAME, b" ?=" if only_assigned else b""))
    for found in pattern.finditer(data):
        start, end = found.span(1)
        name = data[max(start, end - 100) : end]
        if suspicion := suspicion_of(name):
            is_variable = name.rpartition(b".")[2].isupper() and name.endswith(b"_KEY")
            yield start, end, max(suspicion, Suspicion.MEDIUM) if is_variable else suspicion


@lru_cache(maxsize=4096)
def suspicion_of(name: bytes) -> Suspicion:
    words = [word.decode().lower() for word in WORD.findall(name) if not word.isdigit()]
    if "public" in words:
        return Suspicion.NONE
    while words and words[-1] in _VARIANTS:
        words.pop()
    for index in reversed(range(len(words))[-3:]):
        word = words[index]
        if word in _ABOUT:
            break
        if found := _suspicion_of_word(word, words[index - 1] if index else ""):
            if index == len(words) - 1:
                return found
            return Suspicion.MEDIUM if found is Suspicion.HIGH else Suspicion.LOW
        if word in ("key", "token"):
            break
    return Suspicion.NONE


def _suspicion_of_word(word: str, before: str) -> Suspicion:
    if word.endswith(_PASSWORDS) or word in _SHORT_PASSWORDS:
        return Suspicion.NONE if before in _HARMLESS_WORDS else Suspicion.HIGH
    for ending, plain in (("key", Suspicion.LOW), ("token", Suspicion.MEDIUM)):
        if word.endswith(ending):
            kind = word.removesuffix(ending) or before
            if kind in _HARMLESS_KINDS:
                return Suspicion.NONE
            return Suspicion.HIGH if kind in _SECRET_KINDS else plain
    if word in _SOMETIMES and before not in _HARMLESS_KINDS:
        return Suspicion.LOW
    return Suspicion.MEDIUM if word in _OTHERS else Suspicion.NONE
