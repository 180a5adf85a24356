"""Knows the names of the files that exist to hold secrets."""

import re
from fnmatch import translate
from functools import cache, lru_cache

_SECRET_FILES = """
    .env .env.* .env-* .env_* .env~ *.env .envrc .flaskenv .dev.vars
    id_rsa* id_dsa* id_ecdsa* id_ed25519* *.pem *.key *.p8 *.p12 *.pfx *.ppk *.jks *.keystore *.kdbx
    .npmrc .netrc _netrc .pypirc .pgpass .my.cnf .htpasswd .git-credentials .dockercfg .s3cfg .boto
    .vault-token .terraformrc credentials.tfrc.json *.tfstate *.tfstate.backup kubeconfig
    credentials.json .credentials.json oauth_creds.json application_default_credentials.json
    client_secret*.json .secrets secrets.toml secrets.yml secrets.yaml secrets.json
    secrets.properties secrets.ini
"""
_SECRET_PLACES = re.compile(
    r"/(?:\.ssh/|\.gnupg/|(?:\.(?:aws|gem|cargo)/credentials(?:\.toml)?|\.kube/config"
    r"|\.docker/config\.json|\.codex/auth\.json|gh/hosts\.yml)\Z)"
)
_PUBLIC_NAME = re.compile(
    r"[._-](?:example|sample|template|dist)\Z|\.pub\Z|^(?:example|sample)\.env\Z"
    r"|^id_.+\.(?:c|go|java|js|md|py|rb|rs|sh|ts)\Z"
)
# A workflow or a chart's template with such a name refers to secrets, and needs review.
_PUBLIC_PLACE = re.compile(r"/(?:\.github/workflows|templates|tasks)/secrets\.ya?ml\Z")
# These are the marks that people, editors and file managers add to the name of a copy.
_COPY_MARKS = re.compile(
    r"^copy of |^#|[#~]\Z| ?\(\d+\)"
    r"|(?: - |[ ._-])(?:copy|bak|bkp|backup|old|orig|save|sw[op]|te?mp|txt|\d[\dtz:]*+)(?![a-z])"
)
# Every secret file's path holds one of these, and few other paths do.
_HINT = re.compile(
    r"env|id_[rde]|secret|cred|kube|docker|auth\.|hosts\.|rc(?<!src)|pass"
    r"|\.(?:dev|pem|key|p8|p12|pfx|ppk|jks|kdbx|my|s3cfg|boto|vault|tfstate|ssh|gnupg)"
)


def is_secret_path(path: str) -> bool:
    """Return whether this names a secret file or a copy of one, which is withheld whole."""
    folder, _, name = f"/{path.lower()}".rpartition("/")
    if not (_HINT.search(name) or has_secret_name_hint(folder)):
        return False
    original = _COPY_MARKS.sub("", name)
    # Vim hides its copy behind a dot.
    names = {name, original, original[1:] if name.endswith((".swp", ".swo")) else name}
    return any(_is_listed(folder, name) for name in names) and not _PUBLIC_NAME.search(original)


@lru_cache(maxsize=64)
def has_secret_name_hint(text: str) -> bool:
    """Return False if no path that is put together from this text's names can be a secret's."""
    return bool(_HINT.search(text.lower()))


def _is_listed(folder: str, name: str) -> bool:
    path = f"{folder}/{name}"
    found = _secret_names().match(name) or _SECRET_PLACES.search(path)
    return bool(found) and not _PUBLIC_PLACE.search(path)


@cache
def _secret_names() -> re.Pattern[str]:
    return re.compile("|".join(map(translate, _SECRET_FILES.split())))
