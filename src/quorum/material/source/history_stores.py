"""Finds version-control stores. They hold every file ever committed, so no seat may read one."""

import re
from collections.abc import Collection

_NAMED = r"(?:\.(?:jj|hg|sl|svn|bzr|pijul|repo)|_darcs)/"
_NAMED_FOLDER = re.compile(f"/{_NAMED}")
_STORE = re.compile(f"/(?:{_NAMED}|HEAD(?=\0))")
_STORE_FILES = (".fossil", ".fslckout", "_FOSSIL_")
_BUNDLE_STARTS = (b"# v2 git bundle\n", b"# v3 git bundle\n")


def store_folders(paths: Collection[str]) -> tuple[str, ...]:
    """Return the folders that are stores, with a slash. A git folder is known under any name."""
    # One search of all the names is much quicker than one search for each.
    listing = "\0/" + "\0/".join(paths) + "\0"
    named, with_head = set(), set()
    for found in _STORE.finditer(listing):
        start = listing.rfind("\0", 0, found.start()) + 2
        if found[0] == "/HEAD":
            with_head.add(listing[start : found.start() + 1])
        else:
            named.add(listing[start : found.end()])
    with_objects = {path.partition("/objects/")[0] + "/" for path in paths} if with_head else set()
    return tuple(sorted(named | (with_head & with_objects)))


def without_stores(untracked: list[str]) -> list[str]:
    """Drop the stores that are as invisible as `.git`, and list any other as one folder."""
    stores = store_folders(untracked)
    if not stores:
        return untracked
    others = [store for store in stores if not _NAMED_FOLDER.search(f"/{store}")]
    return [path for path in untracked if not path.startswith(stores)] + others


def is_store_file(path: str, data: bytes) -> bool:
    return path.endswith(_STORE_FILES) or data.startswith(_BUNDLE_STARTS)
