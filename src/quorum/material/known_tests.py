"""Tells a test from the code that it tests, by the names that most languages use."""

import re

_FOLDERS = frozenset(("test", "tests", "Tests", "__tests__", "spec", "specs", "testdata", "e2e"))
_AFFIX = re.compile(r"^test_|[_.](?:test|spec)$|(?<=[a-z0-9])Tests?$")


def is_test(path: str) -> bool:
    *folders, name = path.split("/")
    return not _FOLDERS.isdisjoint(folders) or bool(_AFFIX.search(name.rpartition(".")[0]))


def subject_of(path: str) -> str:
    """Return the name that a file shares with its tests: `cart` for `cart.test.ts`."""
    name = path.rpartition("/")[2]
    return _AFFIX.sub("", name.rpartition(".")[0] or name)
