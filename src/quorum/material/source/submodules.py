"""Lists the files of a submodule's commit, from the checkout that the user already has."""

import os
from collections.abc import Mapping
from pathlib import Path

from quorum.git.client import Git, GitError
from quorum.material.exclusions import Exclusions, local_rules, stored_rules
from quorum.material.source.listing import Entry, missing_blobs, read_tree


def open_submodule(root: Path, path: str) -> Git | None:
    """Return the submodule's repository, if it is checked out and no link leads to it."""
    folder = root / path
    if os.path.realpath(folder) != str(folder) or not os.path.lexists(folder / ".git"):
        return None
    return Git(folder, {"GIT_DIR": ".git"})


def submodule_files(git: Git, commit: str) -> Mapping[str, Entry] | None:
    """Return a commit's files, or None if the checkout lacks any of them."""
    try:
        if missing_blobs(git, git.settings(), [commit]):
            return None
        files = read_tree(git, commit)
    except GitError:
        return None
    for entry in files.values():
        entry.submodule = git
    return files


def submodule_exclusions(
    git: Git, old: Mapping[str, Entry], new: Mapping[str, Entry]
) -> Exclusions:
    """Return the submodule's own rules, which apply as well as those of the project."""
    before, in_change = stored_rules(git, old), stored_rules(git, new)
    local = local_rules(git.folder)
    return Exclusions(git.folder, git.settings(), before=before, in_change=in_change, local=local)
