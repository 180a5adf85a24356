"""Finds the project that a folder belongs to, without reading any of its files."""

import os
from pathlib import Path

from quorum.core.errors import UsageError
from quorum.core.projects.project import Project
from quorum.core.text import one_line
from quorum.git.client import Git


def find_project(cwd: Path) -> Project:
    if not os.path.isdir(cwd):
        raise UsageError(
            f"{one_line(str(cwd))} is not a folder", remedy="Name the project's folder"
        )
    folder = Path(os.path.realpath(cwd))
    git = Git(folder)
    done = git.attempt("rev-parse", "--show-cdup", "--git-common-dir")
    if done.returncode:
        # Git says the same of a repository that is too damaged to recognise.
        marked = any(os.path.lexists(place / ".git") for place in (folder, *folder.parents))
        if marked or b"not a git repository (or any" not in done.stderr:
            raise git.failure("rev-parse", done.stderr)
        return Project(root=folder, key=str(folder), is_git=False)
    way_up, _, common = os.fsdecode(done.stdout).removesuffix("\n").partition("\n")
    if not common or way_up.replace("../", ""):
        raise UsageError(
            f"{one_line(str(folder))} is a git folder, or outside its repository's working tree",
            remedy="Start from a folder that holds the checked-out files",
        )
    root = Path(os.path.normpath(folder / way_up))
    return Project(root=root, key=os.path.realpath(folder / common), is_git=True)
