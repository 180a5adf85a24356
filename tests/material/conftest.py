import itertools
import os

import pytest

from quorum.material.collect import collect
from quorum.material.model import Selection


class Collected:
    """Holds a run's material and snapshot, in the forms that tests ask about."""

    def __init__(self, material, snapshot):
        self.material, self.snapshot, self.receipt = material, snapshot, material.receipt
        self.files = self.receipt.files
        self.omitted = {omission.path: omission.reason for omission in self.receipt.omitted}
        self.diff = "".join(diff.text for part in material.parts for diff in part)

    @property
    def names(self):
        entries = (p for p in self.snapshot.rglob("*") if p.is_symlink() or not p.is_dir())
        names = {str(path.relative_to(self.snapshot)) for path in entries}
        return {name for name in names if name.split("/")[0] != self.material.old_versions}

    @property
    def everything(self):
        """Return all that could reach a seat or the database."""
        files = (path.read_bytes() for path in self.snapshot.rglob("*") if path.is_file())
        return self.material.model_dump_json() + b"".join(files).decode("latin-1").replace("\0", "")


@pytest.fixture
def gather(user, tmp_path, monkeypatch):
    """Collect in this process, in the scratch user's environment."""
    for name in [name for name in os.environ if name.startswith(("GIT_", "XDG_"))]:
        monkeypatch.delenv(name)
    for name, value in user.env.items():
        monkeypatch.setenv(name, value)
    runs = itertools.count()

    def gather(place, target=None, **options):
        snapshot = tmp_path / "runs" / str(next(runs)) / "snapshot"
        snapshot.parent.mkdir(parents=True)
        selection = Selection(cwd=getattr(place, "path", place), target=target, **options)
        material = collect(selection, snapshot)
        assert set(os.listdir(snapshot.parent)) <= {"snapshot", "snapshot.index"}
        assert type(material).model_validate_json(material.model_dump_json()) == material
        return Collected(material, snapshot)

    return gather


@pytest.fixture
def clone(user, project):
    """Clone `project`, whose default branch is then `main`."""

    def clone(*options):
        project.git("switch", "--quiet", "main")
        project.git("config", "uploadpack.allowFilter", "true")
        copy = type(project)(user.home / "Code/clone", user.env)
        project.git("clone", "--quiet", *options, project.path.as_uri(), str(copy.path))
        return copy

    return clone
