"""Finds the secrets in each commit that a push would publish, even if a later one drops them."""

import os
import re
from collections.abc import Iterator
from typing import NamedTuple

from quorum.core.masking import Secret, is_secret_path, mask
from quorum.git.client import Git
from quorum.material.diff.changes import EMPTY_BLOBS
from quorum.material.source.listing import FILE, PROGRAM

_RECORD = re.compile(r"(?P<commit>\w+)\0|:+(?P<fields>[\w ]+) \w+\0(?P<path>[^\0]*)\0")
_MESSAGE = re.compile(rb"(\w+)\n([^\0]*)\0")
_ENCRYPTED = (b"\0GITCRYPT", b"$ANSIBLE_VAULT;")
_LARGEST_FILE = 100 * 1024 * 1024
START_BYTES = 16


class Found(NamedTuple):
    path: str
    """This is empty for a commit's message."""
    secret: Secret
    commit: str | None = None


class _File(NamedTuple):
    path: str
    blob: str


def secret_file(path: str, blob: str, start: bytes) -> Secret | None:
    """Return a withheld file as a secret, unless it is encrypted or only a script of that name."""
    is_script = start.startswith(b"#!") and "." not in path.rpartition("/")[2]
    if blob in EMPTY_BLOBS or start.startswith(_ENCRYPTED) or is_script:
        return None
    return Secret("file", 0, blob.encode())


def published_secrets(git: Git, base: str | None, head: str) -> Iterator[Found]:
    """Yield the tokens, private keys and secret files that each commit adds, oldest first."""
    commits = _commits(git, base, head)
    if not commits:
        return
    listed = "\n".join([*commits, ""]).encode()
    added, replaced = _files(git, listed)
    found = _scan(git, {file for files in added.values() for file in files})
    suspects = [commit for commit in added if not found.keys().isdisjoint(added[commit])]
    before = _scan(git, {file for commit in suspects for file in replaced[commit]})
    for commit in suspects:
        # A value that the commit only keeps or moves is not new.
        known = {secret.value for file in replaced[commit] for secret in before.get(file, ())}
        for file in added[commit]:
            new = (secret for secret in found.get(file, ()) if secret.value not in known)
            yield from (Found(file.path, secret, commit) for secret in new)
    options = ("--stdin", "--no-walk", "--no-show-signature", "--encoding=UTF-8", "-z")
    for name, message in _MESSAGE.findall(
        git.run("log", *options, "--format=%H%n%B", stdin=listed)
    ):
        yield from (Found("", secret, name.decode()) for secret in _certain(message))


def _commits(git: Git, base: str | None, head: str) -> list[str]:
    """List the commits, but for those that were merged in from a remote, and so are public."""
    span = (head, *([f"^{base}"] if base else []))
    own = {
        *git.text("rev-list", "--first-parent", *span, "--").split(),
        *git.text("rev-list", *span, "--not", "--remotes", "--").split(),
    }
    ordered = git.text("rev-list", "--topo-order", "--reverse", *span, "--").split()
    return [commit for commit in ordered if commit in own]


def _files(git: Git, commits: bytes) -> tuple[dict[str, list[_File]], dict[str, list[_File]]]:
    """Return each commit's new files and those they replace. A merge has only its own edits."""
    options = ("--stdin", "--root", "-r", "-c", "--raw", "--no-abbrev", "--no-renames", "-z")
    added: dict[str, list[_File]] = {}
    replaced: dict[str, list[_File]] = {}
    for record in _RECORD.finditer(os.fsdecode(git.run("diff-tree", *options, stdin=commits))):
        if commit := record["commit"]:
            new, old = added.setdefault(commit, []), replaced.setdefault(commit, [])
            continue
        fields = record["fields"].split()
        sides = len(fields) // 2
        for side, (mode, blob) in enumerate(zip(fields[:sides], fields[sides:], strict=True), 1):
            if mode in (FILE, PROGRAM):
                (new if side == sides else old).append(_File(record["path"], blob))
    return added, replaced


def _scan(git: Git, files: set[_File]) -> dict[_File, list[Secret]]:
    """Return the secrets of those files that have any."""
    ordered, found = sorted(files), {}
    contents = git.blobs([file.blob for file in ordered], _LARGEST_FILE)
    for file, data in zip(ordered, contents, strict=True):
        whole = secret_file(*file, data) if is_secret_path(file.path) else None
        if secrets := [whole] if whole else _certain(data):
            found[file] = secrets
    return found


def _certain(data: bytes) -> list[Secret]:
    return [secret for secret in mask(data)[1] if secret.kind != "guess"]
