"""Shortens the diffs of lock files, and keeps every line that lets new code in."""

import re
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from quorum.material.diff.hunks import Line, write_hunk
from quorum.material.diff.split import byte_size

BUDGET_BYTES = 16 * 1024

# A commit's id, which has 40 digits, is no such hash: it says which code is taken.
_HASH = re.compile(
    r"(?<![\w.-])(?<!//)(?:(?:sha\d+-|h1:)[\w+/]{27,}=*|[0-9a-f]{41,})(?![\w.=+-])", re.ASCII
)
_PACKAGE = re.compile(r'name = |\s*"name":| {0,4}\S[^@/]*[@/].*[{:]$')
_ADDRESS = re.compile(
    r"(?i)\b(?:https?|ftp|ssh|git|file|link|portal|patch|exec|github|gitlab|bitbucket|gist)"
    r"""[:@+][^\s"',]+"""
)
_HOST = re.compile(r"(?i)https?://[^/]*")
# On these hosts anyone can publish anything, so the whole address counts.
_OPEN_HOST = re.compile(r"(?i)git|bitbucket|codeberg|sr\.ht|amazonaws|googleapis")
_SCRIPT = re.compile(r'(?i)hasInstallScript|requiresBuild|"(?:pre|post)?install":')
_OTHER_SOURCE = re.compile(
    r'(?:^\s*|[{,] ?)"?(?:git|rev|revision|ref|commit|owner|repo|remote|path|directory|editable)'
    r'"? ?[:=] ?[^ {]|[:=] ?"?\.\./'
    r'|"(?:resolved|version)": ?"[^":]*/|\\[uxU]'
)
_FIRST_WORD = re.compile(r"[A-Za-z]*(?=\"? ?[:=])")
_LONGEST_HEADING = 120


class Shortened(NamedTuple):
    remark: str
    hunks: str


class _Entry(NamedTuple):
    number: int
    package: str
    text: str


def shorten(texts: Mapping[str, tuple[str, str]], hunks: Mapping[str, str]) -> dict[str, Shortened]:
    """Fit a change's lock files into the budget. What a small one leaves goes to the rest."""
    plain = {path: _HASH.sub("…", hunks[path]) for path in texts}
    found, room = {}, BUDGET_BYTES
    for done, path in enumerate(sorted(plain, key=lambda path: len(plain[path]))):
        share = room // (len(plain) - done)
        found[path] = Shortened("A lock file. … stands for a hash", plain[path])
        if byte_size(plain[path]) > share:
            found[path] = _digest(*texts[path], share)
        room -= min(share, byte_size("".join(found[path])))
    return found


def _digest(old: str, new: str, room: int) -> Shortened:
    before, after = [*_entries(old)], [*_entries(new)]
    known = {source for entry in before for source in _sources(entry)}
    shown = {}
    for entry in after:
        if not known >= (sources := set(_sources(entry))):
            known |= sources
            shown[entry.number] = _hunk(entry)
    had = {entry[1:] for entry in before}
    added = [entry for entry in after if entry[1:] not in had]
    versions = [entry for entry in added if "version" in entry.text[:16].lower()]
    bumped = {entry.package for entry in versions}
    # A new version brings a new script, though the line that says so stays the same.
    shown |= {e.number: _hunk(e) for e in after if e.package in bumped and _SCRIPT.search(e.text)}
    repointed = [e for e in added if e.package not in bumped and "resolved" in e.text[:20]]
    removed = len(had - {entry[1:] for entry in after})
    remark = (
        f"A lock file with {len(added):,} new lines and {removed:,} removed, too many to show. "
        "Below are the first line for each new host, git source and install script, and as many "
        "new versions as fit"
    )
    room -= byte_size(remark + "".join(shown.values()))
    for entry in repointed + (versions or [e for e in added if _PACKAGE.match(e.text)] or added):
        room -= byte_size(hunk := _hunk(entry))
        if room < 0:
            break
        shown[entry.number] = hunk
    return Shortened(remark, "".join(shown[number] for number in sorted(shown)))


def _entries(text: str) -> Iterator[_Entry]:
    package = ""
    for number, line in enumerate(text.removesuffix("\n").split("\n") if text else (), 1):
        if _PACKAGE.match(line[: 4 * _LONGEST_HEADING].rstrip()):
            package = line.strip(" {:,\r")[:_LONGEST_HEADING]
        yield _Entry(number, package, line)


def _sources(entry: _Entry) -> Iterator[tuple[str, str]]:
    """Yield what a line lets in: a host, an address in a repository, or a package's script."""
    text = entry.text.replace("\\/", "/")
    # A host that only a `funding` link named before is still new as a place to download from.
    key = next(filter(None, _FIRST_WORD.findall(text[:40])), "")
    for address in _ADDRESS.findall(text):
        host = _HOST.match(address)
        is_registry = host and not _OPEN_HOST.search(host[0]) and ".git" not in address
        yield key, host[0] if host and is_registry else address
    if _SCRIPT.search(text) or _OTHER_SOURCE.search(text):
        yield entry.package, text.strip()


def _hunk(entry: _Entry) -> str:
    line = Line(entry.number, entry.number, f"+{_HASH.sub('…', entry.text)}\n")
    return write_hunk([line], f" {entry.package}".rstrip())
