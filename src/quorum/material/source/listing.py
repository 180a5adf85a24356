"""Lists the files of a commit, the index and the working tree, and names content as git does."""

import hashlib
import os
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from sys import intern

from quorum.git.client import Git
from quorum.material.files import open_regular

FILE, PROGRAM, LINK, SUBMODULE = "100644", "100755", "120000", "160000"

_TREE_RECORD = re.compile(r"(\d{6}) [^ ]* ([^\t]*)\t([^\0]*)\0")
_CHANGE_RECORD = re.compile(r":\d+ (\d+) \w+ (\w+) \w\0([^\0]*)\0")
# Only `--debug` gives the index's time stamps without git opening a file, and so running filters.
_INDEX_RECORD = re.compile(
    r"(\d{6}) ([^ ]*+) ([0-3])\t([^\0]*+)\0  ctime: (.*+\n  mtime: .*+)\n"
    r".*+\n.*+\n  size: ([^\t]*+)\tflags: (.*+)\n"
)
_HASHES = {"sha1": hashlib.sha1, "sha256": hashlib.sha256}
_SKIP_WORKTREE, _INTENT_TO_ADD = 1 << 30, 1 << 29
_UNOPENED = re.compile(r"(?ms)^warning: could not open directory '(.*?)/?': [^'\n]*$")
_UNSAFE_PATH = re.compile(r"/(?:\.{0,2}|\.git)/", re.IGNORECASE)


@dataclass(slots=True)
class Entry:
    """Describes the old or the new version of one file."""

    mode: str
    blob: str
    """This is git's id for the content. It is empty if that could not be found out."""
    problem: str | None = None
    """This is the receipt's reason why the file cannot be shown."""
    untracked: bool = False
    converted: bool = False
    """This is True if git would store the file with LF in place of CRLF."""
    blank: bool = False
    """This is True if the snapshot's copy holds only white space."""
    script: bool = False
    """This is True if the file is known to start with `#!`."""
    submodule: Git | None = None
    """This repository holds the content, if the file is a submodule's."""
    masked_lines: Mapping[int, int] | None = field(default=None, repr=False)
    """This maps each line that masking altered to a hash of its original text."""
    stamp: int = field(default=0, compare=False)
    """This identifies the state of the working file that was read, or is 0."""


@dataclass(slots=True)
class Indexed:
    mode: str
    blob: str
    stamp: int
    flags: str
    unmerged: bool

    @property
    def is_sparse(self) -> bool:
        return bool(int(self.flags, 16) & _SKIP_WORKTREE)

    @property
    def is_staged(self) -> bool:
        return not int(self.flags, 16) & _INTENT_TO_ADD

    def is_untouched(self, info: os.stat_result) -> bool:
        """Return whether the working file is the very one that git last saw."""
        times = (divmod(time, 10**9) for time in (info.st_ctime_ns, info.st_mtime_ns))
        listed = "\n  mtime: ".join(f"{seconds}:{rest}" for seconds, rest in times)
        return self.stamp == hash((listed, str(info.st_size & 0xFFFFFFFF)))


def read_tree(git: Git, commit: str | None) -> dict[str, Entry]:
    entries: dict[str, Entry] = {}
    listing = git.long_text("ls-tree", "-r", "-z", "--full-tree", commit) if commit else ""
    for mode, blob, path in map(re.Match.groups, _TREE_RECORD.finditer(listing)):
        # Each listing repeats the same names, which a large project would hold many times.
        entry = Entry(intern(mode), blob)
        # A forged tree can hold one name twice, and only one of the two could be shown.
        if entries.setdefault(intern(path), entry) is not entry:
            entries[path] = Entry(mode, "", "unsafe-path")
    return entries


def tree_changes(git: Git, base: str | None, head: str | None) -> Mapping[str, Entry | None]:
    """Return the files in which `head` differs from `base`, with None for those that it lacks."""
    if not (base and head):
        return dict.fromkeys(read_tree(git, base)) | read_tree(git, head)
    options = ("-r", "-z", "--raw", "--no-renames", "--no-abbrev", "--ignore-submodules=none")
    records = _CHANGE_RECORD.findall(git.text("diff-tree", *options, base, head))
    return {path: Entry(mode, blob) if int(mode) else None for mode, blob, path in records}


def read_index(git: Git) -> dict[str, Indexed]:
    listing = git.long_text("ls-files", "--stage", "--debug", "-z")
    index, records = {}, 0
    for record in _INDEX_RECORD.finditer(listing):
        mode, blob, stage, path, times, size, flags = record.groups()
        stamp = hash((times, size))
        index[intern(path)] = Indexed(intern(mode), blob, stamp, flags, stage != "0")
        records += 1
    if records != listing.count("\0"):
        raise git.failure("ls-files", b"this version of git lists its index in an unknown form")
    return index


def estimate_tracked(root: Path) -> int:
    """Return the count in the header of git's index, or 0 if that is not in its usual place."""
    with suppress(OSError):
        if index := open_regular(root / ".git/index"):
            with index:
                return int.from_bytes(index.read(12)[8:])
    return 0


def read_untracked(git: Git) -> list[str]:
    """List the untracked files. A nested repository is listed as its folder, with a slash."""
    return search_untracked(git)[0]


def search_untracked(git: Git) -> tuple[list[str], list[str]]:
    """Return the untracked files, and the folders that git could not look into."""
    done = git.attempt("ls-files", "--others", "--exclude-standard", "-z")
    if done.returncode:
        raise git.failure("ls-files", done.stderr)
    return os.fsdecode(done.stdout).split("\0")[:-1], _UNOPENED.findall(os.fsdecode(done.stderr))


def missing_blobs(git: Git, settings: Mapping[str, str], commits: Iterable[str]) -> set[str]:
    """Return the blobs that a partial clone lacks. Asking git for one of them is an error."""
    if not any(key.endswith((".promisor", ".partialclone")) for key in settings):
        return set()
    options = ("--objects", "--no-object-names", "--no-walk", "--missing=print")
    listing = git.text("rev-list", *options, "--indexed-objects", *commits, "--")
    return {line[1:] for line in listing.split() if line.startswith("?")}


def is_unsafe(path: str) -> bool:
    """Return whether writing this path could leave the snapshot, or plant a repository in it."""
    path = f"/{path}/"
    return ("/." in path or "//" in path) and bool(_UNSAFE_PATH.search(path))


def blob_id(data: bytes, algorithm: str) -> str:
    digest = _HASHES[algorithm](b"blob %d\0" % len(data))
    digest.update(data)
    return digest.hexdigest()


def blob_with_lf(data: bytes, algorithm: str) -> str | None:
    """Return the id of a text with LF in place of its CRLF, or None if it has none."""
    if b"\r" not in data or b"\r\n" not in data or b"\0" in data:
        return None
    return blob_id(data.replace(b"\r\n", b"\n"), algorithm)
