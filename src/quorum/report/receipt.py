"""Writes the receipt in a few lines of plain text, however many files it lists."""

from itertools import groupby

from quorum.core.text import counted, one_line
from quorum.council.records import RunReceipt
from quorum.material.model import EXPECTED_OMISSIONS, Omission

PATHS_NAMED = 8


def receipt_lines(receipt: RunReceipt, *, every_mask: bool = False) -> list[str]:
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
    if receipt.read_now:
        lines.append(f"Read now: the latest edits to {_some(receipt.read_now)}")
    if receipt.since:
        what = "the rest" if receipt.read_now else "all of it"
        lines.append(f"Read earlier: {what}, as of run {receipt.since}")
    lines += _deep_lines(receipt)
    if narrowed := narrowing(receipt):
        lines.append(f"Narrowed: {narrowed}")
    if receipt.rules:
        lines.append(f"The team's rules: {_some(receipt.rules)}")
    if receipt.source_files_opened is not None:
        total = counted(receipt.source_files or 0, "source file")
        lines.append(f"The seats opened {receipt.source_files_opened:,} of {total}")
    lines += omission_lines(receipt)
    if receipt.redactions:
        places = [f"{m.path}:{m.line}{' (removed)' * m.removed}" for m in receipt.masks]
        where = f": {_some(places)}" if places and not every_mask else ""
        lines.append(f"Masked {counted(receipt.redactions, 'secret')}{where}")
        lines += [f"Masked at {place}" for place in places if every_mask]
    return lines


def omission_lines(receipt: RunReceipt) -> list[str]:
    lines = []
    for (_, reason), group in groupby(sorted(receipt.omitted, key=_kind), _kind):
        omitted = list(group)
        paths = _some([omission.path for omission in omitted])
        advice = f"; {omitted[0].detail}" if omitted[0].detail else ""
        lines.append(f"Left out {counted(len(omitted), 'file')} ({reason}): {paths}{advice}")
    return lines


def narrowing(receipt: RunReceipt) -> str | None:
    """Name what the options left out of the diff. They may have been saved and forgotten."""
    limits = [("only", receipt.paths), ("only", receipt.only), ("without", receipt.excluded)]
    named = ", ".join(f"{word} {_some(names)}" for word, names in limits if names)
    outside = counted(receipt.changed_outside_paths, "changed file")
    return f"{named} ({outside} outside)" if named else None


def _deep_lines(receipt: RunReceipt) -> list[str]:
    groups, lines = receipt.deep_groups or [], []
    if groups:
        what = "the latest edits" if receipt.deep_since else "the whole change"
        lines.append(f"Deep pass: {what}" + f", in {len(groups)} groups" * (len(groups) > 1))
    if len(groups) > 1:
        lines += [f"Deep group {n}: {_some(files)}" for n, files in enumerate(groups, start=1)]
    if receipt.deep_since:
        what = "the rest" if groups else "all of it"
        lines.append(f"Deep pass earlier: {what}, as of run {receipt.deep_since}")
    return lines


def _kind(omission: Omission) -> tuple[bool, str]:
    return omission.reason in EXPECTED_OMISSIONS, omission.reason


def _some(paths: list[str]) -> str:
    named = ", ".join(one_line(path, 100) for path in paths[:PATHS_NAMED])
    return named + (f" and {len(paths) - PATHS_NAMED:,} more" if len(paths) > PATHS_NAMED else "")
