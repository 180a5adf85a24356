"""Tells code scanning and pull requests which rows are open, and what code they are on."""

from collections.abc import Iterator

from quorum.core.text import key_of
from quorum.council.view.result import Result, ShownRow


def is_open(row: ShownRow) -> bool:
    """Return whether the row counts, and nobody who may dismiss it has done so since."""
    return row.counts and not row.dismissed_since


def real_path(result: Result, row: ShownRow) -> str | None:
    """Return the cited file, if it is known to exist and the citation is not false."""
    if row.path and row.citation == "none":
        return row.path if row.path in listed_paths(result) else None
    return None if row.citation == "false" else row.path


def listed_paths(result: Result) -> Iterator[str]:
    yield from result.receipt.files
    yield from (omission.path for omission in result.receipt.omitted)


def code_key(row: ShownRow) -> str:
    """Return a key that is equal for rows on the same code, even if it has moved in its file."""
    return digest(row.path or "", row.code.anchor if row.code else "")


def digest(*pieces: str) -> str:
    return key_of(*map(ascii, pieces))[:16]
