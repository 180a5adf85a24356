"""What code scanning and a pull request share: which rows are open, and what code they are on."""

from quorum.council.precedents import carries_over
from quorum.council.records import key_of
from quorum.council.result import Result, ShownRow


def is_open(row: ShownRow) -> bool:
    """Whether the row counts, and nobody who may dismiss it has done so since."""
    made = row.decision
    dismissed = made and made.decision == "dismiss" and carries_over(made.by, row.severity)
    return row.counts and not dismissed


def real_path(result: Result, row: ShownRow) -> str | None:
    """The cited file, if it is known to exist and the citation is not false."""
    if row.citation == "false":
        return None
    listed = [*result.receipt.files, *(omission.path for omission in result.receipt.omitted)]
    return row.path if row.citation != "none" or row.path in listed else None


def code_key(row: ShownRow) -> str:
    """Equal for rows on the same code, wherever in its file that code has moved."""
    return digest(row.path or "", row.code.anchor if row.code else "")


def digest(*pieces: str) -> str:
    return key_of(*map(ascii, pieces))[:16]
