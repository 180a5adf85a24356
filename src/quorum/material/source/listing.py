"""Lists the files of a commit, the index and the working tree, and names content as git does.

Most of a large project's files are only ever compared. So a listing holds one short text for each,
its version, and makes an object only for a file that is asked for.
"""

import hashlib
import os
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, MutableMapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from quorum.git.client import Git
from quorum.material.files import open_regular

FILE, PROGRAM, LINK, SUBMODULE = "100644", "100755", "120000", "160000"

Versions = dict[str, str]
"""Maps paths to a mode, a space and git's id for the content, or to the mode if no id is known."""

_TREE_RECORD = re.compile(r"(\d{6} )[^ ]*+ ([^\t]*+)\t([^\0]*+)\0")
_CHANGE_RECORD = re.compile(r":\d+ (\d+) \w+ (\w+) \w\0([^\0]*)\0")
# Only `--debug` gives the index's time stamps without git opening a file, and so running filters.
_INDEX_RECORD = re.compile(
    r"(\d{6} [^ ]*+) ([0-3])\t([^\0]*+)\0"
    r"(  ctime: .*+\n  mtime: .*+\n.*+\n.*+\n  size: [^\t]*+\tflags: .*+)\n"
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
    submodule: Git | None = None
    """This repository holds the content, if the file is a submodule's."""
    masked_lines: Mapping[int, int] | None = field(default=None, repr=False)
    """This maps each line that masking altered to a hash of its original text."""
    stamp: int = field(default=0, compare=False)
    """This identifies the state of the working file that was read, or is 0."""


class Files(MutableMapping[str, Entry]):
    """The old or the new files of a change."""

    def __init__(self, versions: Versions) -> None:
        self.versions = versions
        self._entries: dict[str, Entry] = {}

    def __getitem__(self, path: str) -> Entry:
        if path not in self._entries:
            mode, blob = self.versions[path].split(" ")
            self._entries[path] = Entry(mode, blob)
        return self._entries[path]

    def __setitem__(self, path: str, entry: Entry) -> None:
        # An entry's id can still be altered, so `in_doubt` returns every path that has an entry.
        self.versions[path], self._entries[path] = entry.mode, entry

    def __delitem__(self, path: str) -> None:
        del self.versions[path]
        self._entries.pop(path, None)

    def __contains__(self, path: object) -> bool:
        return path in self.versions

    def __iter__(self) -> Iterator[str]:
        return iter(self.versions)

    def __len__(self) -> int:
        return len(self.versions)

    def submodules(self) -> list[str]:
        return sorted(path for path, version in self.versions.items() if version[:6] == SUBMODULE)

    def in_doubt(self, other: "Files") -> set[str]:
        """Return the paths here whose entries may not equal the other's."""
        asked_for = self._entries.keys() | (other._entries.keys() & self.versions.keys())
        return asked_for.union(unlike(self.versions, other.versions))


@dataclass(frozen=True, slots=True)
class Indexed:
    mode: str
    blob: str
    unmerged: bool
    details: str
    """These are the lines that `--debug` prints."""

    @property
    def entry(self) -> Entry:
        return Entry(self.mode, "", "unmerged") if self.unmerged else Entry(self.mode, self.blob)

    @property
    def is_sparse(self) -> bool:
        return bool(_flags(self.details) & _SKIP_WORKTREE)

    def is_untouched(self, info: os.stat_result) -> bool:
        """Return whether the working file is the very one that git last saw."""
        changed, modified = (divmod(time, 10**9) for time in (info.st_ctime_ns, info.st_mtime_ns))
        times = "  ctime: {}:{}\n  mtime: {}:{}\n".format(*changed, *modified)
        size = f"  size: {info.st_size & 0xFFFFFFFF}\t"
        return self.details.startswith(times) and size in self.details


class Index(Mapping[str, Indexed]):
    """The files in git's index."""

    def __init__(self, versions: Versions, details: dict[str, str], unmerged: set[str]) -> None:
        self.versions, self._details, self._unmerged = versions, details, unmerged

    def __getitem__(self, path: str) -> Indexed:
        mode, blob = self.versions[path].split(" ")
        return Indexed(mode, blob, path in self._unmerged, self._details[path])

    def __iter__(self) -> Iterator[str]:
        return iter(self.versions)

    def __len__(self) -> int:
        return len(self.versions)

    def staged(self) -> Files:
        """Return the files of a commit that were made now."""
        files = Files(self.versions.copy())
        files.update((path, self[path].entry) for path in self._unmerged)
        for path, details in self._details.items():
            if _flags(details) & _INTENT_TO_ADD:
                del files[path]
        return files


def unlike(versions: Versions, others: Versions) -> list[str]:
    """List the paths for which `others` has a different version, or none."""
    return [path for path, version in versions.items() if others.get(path) != version]


def read_tree(git: Git, commit: str | None) -> Files:
    listing = git.long_text("ls-tree", "-r", "-z", "--full-tree", commit) if commit else ""
    records = map(re.Match.groups, _TREE_RECORD.finditer(listing))
    files = Files({path: mode + blob for mode, blob, path in records})
    if len(files) < listing.count("\0"):
        # A forged tree can hold one name twice, and only one of the two could be shown.
        names = Counter(record[3] for record in _TREE_RECORD.finditer(listing))
        for path in (path for path, count in names.items() if count > 1):
            files[path] = Entry(files[path].mode, "", "unsafe-path")
    return files


def tree_changes(git: Git, base: str | None, head: str | None) -> Mapping[str, Entry | None]:
    """Return the files in which `head` differs from `base`, with None for those that it lacks."""
    if not (base and head):
        return {**dict.fromkeys(read_tree(git, base)), **read_tree(git, head)}
    options = ("-r", "-z", "--raw", "--no-renames", "--no-abbrev", "--ignore-submodules=none")
    records = _CHANGE_RECORD.findall(git.text("diff-tree", *options, base, head))
    return {path: Entry(mode, blob) if int(mode) else None for mode, blob, path in records}


def read_index(git: Git) -> Index:
    fields = _INDEX_RECORD.split(git.long_text("ls-files", "--stage", "--debug", "-z"))
    unread, versions, stages, paths, details = (fields[start::5] for start in range(5))
    if any(unread):
        raise git.failure("ls-files", b"this version of git lists its index in an unknown form")
    unmerged = {path for path, stage in zip(paths, stages, strict=True) if stage != "0"}
    return Index(
        dict(zip(paths, versions, strict=True)), dict(zip(paths, details, strict=True)), unmerged
    )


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


def blob_with_lf(data: bytes, algorithm: str) -> str:
    """Return the id of a text with LF in place of its CRLF, or nothing if it has none."""
    if b"\r" not in data or b"\r\n" not in data or b"\0" in data:
        return ""
    return blob_id(data.replace(b"\r\n", b"\n"), algorithm)


def _flags(details: str) -> int:
    return int(details.rpartition(" ")[2], 16)
