"""Writes the receipt in a few lines of plain text, however many files it lists."""

from itertools import groupby

from quorum.core.text import counted, one_line
from quorum.material.model import EXPECTED_OMISSIONS, Omission, Receipt

PATHS_NAMED = 8


def receipt_lines(receipt: Receipt) -> list[str]:
    commits = [
        f"{end} {commit[:10]}"
        for end, commit in (("base", receipt.base), ("head", receipt.head))
        if commit
    ]
    if receipt.uncommitted and receipt.base != receipt.head:
        commits.append("with uncommitted work")
    lines = [receipt.target + (f" ({', '.join(commits)})" if commits else "")]
    if receipt.files:
        parts = f" in {receipt.parts} parts" if receipt.parts > 1 else ""
        lines.append(f"Covers {counted(len(receipt.files), 'file')}{parts}: {_some(receipt.files)}")
    for (_, reason), group in groupby(sorted(receipt.omitted, key=_kind), _kind):
        omitted = list(group)
        paths = _some([omission.path for omission in omitted])
        advice = f". {omitted[0].detail}" if omitted[0].detail else ""
        lines.append(f"Left out {counted(len(omitted), 'file')} ({reason}): {paths}{advice}")
    if receipt.redactions:
        lines.append(f"Masked {counted(receipt.redactions, 'secret')}")
    return lines


def _kind(omission: Omission) -> tuple[bool, str]:
    return omission.reason in EXPECTED_OMISSIONS, omission.reason


def _some(paths: list[str]) -> str:
    named = ", ".join(one_line(path, 100) for path in paths[:PATHS_NAMED])
    return named + (f" and {len(paths) - PATHS_NAMED:,} more" if len(paths) > PATHS_NAMED else "")
