"""A project as the council, the plans and the pipeline all know it."""

from pathlib import Path

from pydantic import BaseModel


class Project(BaseModel, frozen=True):
    root: Path
    key: str
    """The same for every worktree of a repository: its common git folder, or else the root."""
    is_git: bool
