"""What the copy and the sandbox add to a proof on 2,000 files, against `cp -r` of them."""

import itertools
import os
import subprocess
from unittest import mock

import anyio
from corpus import source_files
from measuring import Figure, Skipped, machine, project, side_by_side, timed

from quorum.core.settings import load_settings
from quorum.git.environment import project_environment
from quorum.git.project import find_project
from quorum.sandbox.command import run_proof, why_no_proofs
from rig.projects import python_project

SCRIPT = "import shapes\n"


def measure():
    if refusal := why_no_proofs():
        yield Skipped(f"A proof on 2,000 files: {refusal.cause}")
        return
    with machine() as user, mock.patch.dict(os.environ, user.env, clear=True):
        repo, snapshot = project(user, files=source_files(2_000)), user.state / "run/snapshot"
        python_project(repo)
        repo.git("checkout-index", "--all", f"--prefix={snapshot}/")
        copies = (user.home / f"copy{number}" for number in itertools.count())

        def prove():
            environment = project_environment(find_project(repo.path), load_settings())
            argv, files = ["python", "proof.py"], {"proof.py": SCRIPT}
            outcome = anyio.run(run_proof, environment, snapshot, argv, files)
            assert outcome.status == 0, outcome

        ours, script, copy = side_by_side(
            lambda: timed(prove),
            lambda: timed(
                subprocess.run, [repo.path / ".venv/bin/python", "-c", SCRIPT], check=True
            ),
            lambda: timed(subprocess.run, ["cp", "-r", snapshot, next(copies)], check=True),
            samples=5,
        )
    what = "Added to a proof on 2,000 files, against 3 times `cp -r` plus 0.3 s"
    yield Figure(what, ours - script, 3 * copy + 0.3, 1)
