"""Seeded passwords, each written into a settings file the way a person or a tool would."""

import json
import random
import string

_NAMES = """
    POSTGRES_PASSWORD db_password adminPassword CACHE_PASSWORD client_secret JWT_SECRET api_key
    SECRET_KEY auth_token GITHUB_TOKEN DB_PASS passphrase STRIPE_KEY
"""
_WORDS = """
    admin apple dragon changeme letmein password secret summer welcome monkey master default user
    token example orange kettle test root sunshine
"""
# `§` stands for the value as it is, and `¶` for the value as a JSON string.
_PLACES = [
    ("compose.yml", "services:\n  db:\n    environment:\n      - NAME=§\n"),
    ("values.yaml", "auth:\n  NAME: §\n"),
    ("app.yml", "NAME: ¶  # rotate\n"),
    ("pod.yaml", "env:\n- name: NAME\n  value: ¶\n"),
    (".env.example", "NAME=§\r\n"),
    ("app.ini", "[db]\nNAME = §\n"),
    ("app.toml", "[db]\nNAME = ¶\n"),
    ("appsettings.json", '{"user":"app","NAME":¶,"port":5432}\n'),
    ("application.properties", "app.NAME=§\n"),
    ("database.yml", "url: postgres://app:§@db:5432/app\n"),
    ("db.ini", "dsn = Server=db;User Id=sa;Password=§;Encrypt=true\n"),
    ("connect.txt", "host=db user=app password=§ dbname=app\n"),
]


def generated(size, rng):
    signs = string.ascii_letters + string.digits + string.punctuation
    alphabets = [signs, signs, signs[:62], signs[:62] + "+/"]
    return ["".join(rng.choices(rng.choice(alphabets), k=rng.randint(10, 24))) for _ in range(size)]


def plain(count, rng):
    words, cases = _WORDS.split(), [str, str, str.title, str.upper]
    return [
        rng.choice(["", "", "-", "_"]).join(map(rng.choice(cases), rng.sample(words, n % 3 + 1)))
        for n in range(count)
    ]


def files(seed=0):
    """Yield a path, the text with its password, and the text as it should be masked."""
    rng = random.Random(seed)
    for password in generated(1000, rng) + plain(100, rng):
        path, place = rng.choice(_PLACES)
        place = place.replace("NAME", rng.choice(_NAMES.split()))
        yield path, _fill(place, password), _fill(place, "[REDACTED]")


def _fill(place, value):
    return place.replace("§", value).replace("¶", json.dumps(value))
