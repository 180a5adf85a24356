"""Asks git which folders are untracked, so that a project's dependencies can be found."""

import os
from pathlib import Path

from quorum.core.projects.project import Project
from quorum.core.settings import Settings
from quorum.git.client import Git
from quorum.sandbox.environment import Environment, find_environment


def project_environment(project: Project, settings: Settings) -> Environment:
    """Find what the project's commands need. This blocks, and runs nothing of the project."""
    listing = _untracked if project.is_git else _folders
    return find_environment(project, settings.for_project(project).environment, listing)


def _untracked(checkout: Path) -> list[str]:
    listed = Git(checkout).attempt("ls-files", "--others", "--directory", "-z").stdout
    return os.fsdecode(listed).split("\0")[:-1]


def _folders(root: Path) -> list[str]:
    return [path.name for path in root.iterdir() if not path.is_symlink()]
