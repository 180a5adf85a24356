import pytest

from rig.plans import Board, worktree
from rig.seats import become


@pytest.fixture
def board(user, project, in_process, monkeypatch):
    """The project's board, driven from this process."""
    become(user, monkeypatch)
    return Board(project)


@pytest.fixture
def other(project):
    """A second worktree of the project."""
    return worktree(project, "login")
