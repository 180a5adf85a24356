"""Allows for what git does to a file on checkout, without running any of it.

A CRLF checkout or an LFS file differs from what git stores, and yet has not changed.
"""

import os
from collections.abc import Mapping
from dataclasses import dataclass

from quorum.git.client import Git, is_on
from quorum.material.source.listing import Entry, Indexed, blob_id
from quorum.material.source.worktree import Worktree

_REWRITERS = ("filter", "ident", "working-tree-encoding")
_NOT_SET = ("unspecified", "unset")
_LFS_POINTER = "version https://git-lfs.github.com/spec/v1\noid sha256:{}\nsize {}\n"


@dataclass(frozen=True, slots=True)
class Differing:
    """Describes a working file whose bytes differ from those in the index."""

    path: str
    entry: Entry
    indexed: Indexed | None
    blob_with_lf: str


def allow_for_git_filters(
    git: Git, settings: Mapping[str, str], worktree: Worktree, files: list[Differing]
) -> None:
    """Give each entry the id that git would store it under, where that can be known."""
    attributes = _attributes(git, [file.path for file in files])
    for file in files:
        entry, indexed, values = file.entry, file.indexed, attributes[file.path]
        if file.blob_with_lf and _converts_line_ends(values, settings):
            entry.blob, entry.converted = file.blob_with_lf, True
        if "crypt" in values["filter"] and f"filter.{values['filter']}.clean" in settings:
            # With a filter like git-crypt, the user keeps this file's text out of the repository.
            entry.problem = "secret"
        if indexed is None or all(values[name] in _NOT_SET for name in _REWRITERS):
            continue
        if worktree.is_untouched(file.path, indexed):
            entry.blob = indexed.blob
        elif values["filter"] == "lfs":
            pointer = _LFS_POINTER.format(*worktree.digest(file.path, "sha256"))
            if blob_id(pointer.encode(), worktree.algorithm) == indexed.blob:
                entry.blob = indexed.blob


def _converts_line_ends(values: Mapping[str, str], settings: Mapping[str, str]) -> bool:
    if values["text"] != "unspecified":
        return values["text"] != "unset"
    return values["eol"] in ("lf", "crlf") or is_on(settings, "core.autocrlf", default=False)


def _attributes(git: Git, paths: list[str]) -> dict[str, dict[str, str]]:
    found: dict[str, dict[str, str]] = {}
    if paths:
        asked = os.fsencode("\0".join(paths))
        answer = git.run("check-attr", "--stdin", "-z", "text", "eol", *_REWRITERS, stdin=asked)
        fields = iter(os.fsdecode(answer).split("\0"))
        for path, name, value in zip(fields, fields, fields, strict=False):
            found.setdefault(path, {})[name] = value
    return found
