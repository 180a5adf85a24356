"""Removes secrets from whatever leaves the machine. No line break is ever added or removed."""

import re
from collections.abc import Iterator
from fnmatch import translate
from functools import cache

from quorum.core.text import decode, inert, one_line

MASK = "[REDACTED]"

_Span = tuple[int, int]

_SECRET_FILES = """
    .env .env.* .env-* .env_* .env~ *.env .envrc .flaskenv .dev.vars
    id_rsa* id_dsa* id_ecdsa* id_ed25519* *.pem *.key *.p8 *.p12 *.pfx *.ppk *.jks *.keystore *.kdbx
    .npmrc .netrc _netrc .pypirc .pgpass .my.cnf .htpasswd .git-credentials .dockercfg .s3cfg .boto
    .vault-token .terraformrc credentials.tfrc.json *.tfstate *.tfstate.backup kubeconfig
    credentials.json .credentials.json oauth_creds.json application_default_credentials.json
    client_secret*.json .secrets secrets.toml
"""
_SECRET_PLACES = re.compile(
    r"/(?:\.ssh/|\.gnupg/|(?:\.(?:aws|gem|cargo)/credentials(?:\.toml)?|\.kube/config"
    r"|\.docker/config\.json|\.codex/auth\.json|gh/hosts\.yml)\Z)"
)
_PUBLIC_NAME = re.compile(
    r"[._-](?:example|sample|template|dist)\Z|\.pub\Z|^(?:example|sample)\.env\Z"
    r"|^id_.+\.(?:c|go|java|js|md|py|rb|rs|sh|ts)\Z"
)

# Each format is a prefix and a body. A search stops only at a prefix's last character, so the
# formats that share that character cost one quick pass between them.
_TOKENS = (
    ("ghp_ gho_ ghu_ ghs_ ghr_ npm_ hf_ gsk_ r8_", r"[A-Za-z0-9]{30,}"),
    ("github_pat_", r"\w{40,}"),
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
_AWS_SECRET = rb"[\"'\] \t:=>,]{1,80}+([A-Za-z0-9+/]{40,})"
# These secrets are recognised by the text before them. Quotes, brackets and spaces end a
# password, so that code cannot pass for one.
_VALUES = (
    rb"://[\w.~%+@${}-]{0,128}+:"
    rb"(?!(?:\$[A-Za-z_]\w*|\$\d|%[sv]|%[A-Z_]{3,}%|\*+|(?i:pass|password))@|\d+[?#,])"
    rb"([\w.~%+!$&*,=:?#^@-]{1,256})@(?!sha256:)"
    rb"|://(?:hooks\.slack\.com/services|discord(?:app)?\.com/api/webhooks)/([\w/-]{20,})",
    # A search is quick only if it starts with fixed letters, so each case has its own pattern.
    rb"ecret(?<=[Ss]ecret)(?:_?[Aa]ccess_?[Kk]ey|_key(?<=aws_secret_key))" + _AWS_SECRET,
    rb"SECRET(?:_ACCESS_KEY|_KEY(?<=AWS_SECRET_KEY))" + _AWS_SECRET,
    rb"Key=(?<=AccountKey=)([A-Za-z0-9+/]{40,}={0,2})",
)

_KEY_START = re.compile(rb"PRIVATE KEY(?: BLOCK)?-----")
_KEY_LINE = re.compile(rb"(.*?)(?:(-----END)|\r\n?|\n|(?:\\r)?\\{1,4}n|\Z)")
_KEY_RUN = re.compile(rb"[A-Za-z0-9+/]{40,}={0,2}")
_LONE_WORD = re.compile(rb"""(?:[\s"'#*>]|// |\+ ){0,120}([\w+/-]++={0,2})[\s"',+\\]{0,120}+""")
_KEY_TAIL = re.compile(rb"(?<![\w+/])([A-Za-z0-9+/]{2,39}={0,2}) *\Z")
_MAX_LINES_WITHOUT_KEY = 8


def is_secret_path(path: str) -> bool:
    """Return whether a file of this name exists to hold secrets, and is withheld whole."""
    folded = path.lower()
    name = folded.rpartition("/")[2]
    found = _secret_names().match(name) or _SECRET_PLACES.search(f"/{folded}")
    return bool(found) and not _PUBLIC_NAME.search(name)


def mask(data: bytes) -> tuple[bytes, int]:
    """Return the data without its secrets, in its own encoding, and the number of secrets."""
    data, count = _mask_ascii(data)
    # A secret is ASCII, so only UTF-16 and UTF-32 spell it differently, and both do so with NULs.
    if b"\0" in data and (read := decode(data)).is_wide:
        text, wide_count = mask_text(read.text)
        if wide_count:
            return read.encode(text), count + wide_count
    return data, count


def mask_text(text: str) -> tuple[str, int]:
    data, count = _mask_ascii(text.encode("utf-8", "surrogatepass"))
    return data.decode("utf-8", "surrogatepass") if count else text, count


def safe_text(text: str) -> str:
    """Return other people's text with no secret or control character, fit to store or show."""
    return inert(mask_text(text)[0])


def safe_line(text: str, limit: int | None = None) -> str:
    """Return `safe_text` on one line. It masks first, since a clipped token would be missed."""
    return one_line(mask_text(text)[0], limit)


def _mask_ascii(data: bytes) -> tuple[bytes, int]:
    # Keys go first: a token's prefix can turn up by chance in the middle of one.
    if keys := list(_private_keys(data)):
        data, _ = _replace(data, [span for key in keys for span in key])
    spans = [
        (found.start() + 1 - lengths[found.lastindex or 0], found.end())
        for pattern, lengths in _token_patterns()
        for found in pattern.finditer(data)
    ]
    for pattern in _value_patterns():
        spans += [found.span(found.lastindex or 0) for found in pattern.finditer(data)]
    data, count = _replace(data, sorted(spans)) if spans else (data, 0)
    return data, len(keys) + count


def _replace(data: bytes, spans: list[_Span]) -> tuple[bytes, int]:
    kept, position = [], 0
    for start, end in spans:
        if start >= position:
            kept.append(data[position:start])
        position = max(position, end)
    return MASK.encode().join([*kept, data[position:]]), len(kept)


def _private_keys(data: bytes) -> Iterator[list[_Span]]:
    position = 0
    while header := _KEY_START.search(data, position):
        position = header.end()
        if b"-----BEGIN " in data[max(0, header.start() - 40) : header.start()]:
            spans, position = _key_body(data, position)
            if spans:
                yield spans


def _key_body(data: bytes, position: int) -> tuple[list[_Span], int]:
    """Return the key material after a BEGIN line, and where it stops.

    Only what looks like base64 is taken, so code between a pair of fake markers stays visible.
    """
    certain: list[_Span] = []
    if_closed: list[_Span] = []
    misses = 0
    for line in _KEY_LINE.finditer(data, position):
        start, end = line.span(1)
        position = line.end()
        runs = [run.span() for run in _KEY_RUN.finditer(data, start, end)]
        word = _LONE_WORD.fullmatch(data, start, end)
        if runs:
            certain += runs
            if line[2] and (tail := _KEY_TAIL.search(data, runs[-1][1], end)):
                certain.append(tail.span(1))
        elif word and _is_key_word(word[1], follows_key=bool(certain)):
            if_closed.append(word.span(1))
        if line[2]:
            return sorted(certain + if_closed), position
        misses = 0 if runs or word or b"-----BEGIN " in line[1] else misses + 1
        if misses > _MAX_LINES_WITHOUT_KEY:
            break
    return certain, position


def _is_key_word(word: bytes, *, follows_key: bool) -> bool:
    """Return whether this is a key's short last line, and not a command or a keyword."""
    if word.endswith(b"="):
        return len(word) % 4 == 0
    is_mixed = bool(re.search(rb"[A-Z0-9]", word))
    return is_mixed and (len(word) >= 12 or (follows_key and len(word) % 4 == 0))


@cache
def _token_patterns() -> list[tuple[re.Pattern[bytes], list[int]]]:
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
        patterns.append((re.compile(source.encode()), [0, *(len(p) for p, _ in formats)]))
    return patterns


def _just_after(prefix: str) -> str:
    """Match after a prefix that starts a word, or follows an escape such as `\\n` or `%3D`."""
    text = re.escape(prefix)
    return rf"(?<={text})(?:(?<![A-Za-z0-9]{text})|(?<=\\[nrt]{text})|(?<=%\w\w{text}))"


@cache
def _value_patterns() -> list[re.Pattern[bytes]]:
    return [re.compile(source) for source in _VALUES]


@cache
def _secret_names() -> re.Pattern[str]:
    return re.compile("|".join(map(translate, _SECRET_FILES.split())))
