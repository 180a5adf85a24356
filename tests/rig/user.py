"""A user's machine in a scratch folder: a HOME, settings, repositories and the real commands."""

import json
import os
import re
import shutil
import subprocess
import sys
import time
from pathlib import Path

import tomlkit

from rig import forking

SCRIPTS = Path(sys.executable).parent
_COVERAGE = ("COVERAGE_PROCESS_CONFIG",)
PATIENCE_SECONDS = 120
CLEAN_APP = "def mean(values):\n    return sum(values) / max(len(values), 1)\n"
BUGGY_APP = "def mean(values):\n    return sum(values) / len(values)\n"


def finding(title="mean divides by zero on an empty list", **fields):
    """By default, the bug that the `project` fixture's branch brings in."""
    cited = {"path": "app.py", "line": 2, "quote": "return sum(values) / len(values)"}
    unset = {"detail": None, "fix": None, "out_of_scope": False}
    return {"title": title, "severity": "high"} | cited | unset | fields


def answer(*findings, summary="I read the whole change and traced what calls it."):
    return {"summary": summary, "findings": list(findings)}


def eventually(condition, seconds=PATIENCE_SECONDS):
    started = time.monotonic()
    while not (result := condition()):
        waited = time.monotonic() - started
        assert waited < seconds, "the condition never held"
        # Asking costs time too, so a long wait asks less often.
        time.sleep(min(0.02 + waited / 5, 0.2))
    return result


class Repo:
    def __init__(self, path, env):
        self.path, self.env = path, env

    def git(self, *args, **options):
        # Otherwise each commit starts a second git, which finds nothing to tidy.
        command = ["git", "-c", "maintenance.auto=false", *args]
        done = subprocess.run(
            command, cwd=self.path, env=self.env, capture_output=True, text=True, **options
        )
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    def write(self, files):
        for name, content in files.items():
            path = self.path / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content if isinstance(content, bytes) else content.encode())

    def commit(self, files, message="Change"):
        self.write(files)
        self.git("add", "--all")
        self.git("commit", "--quiet", "--allow-empty", "--message", message)
        return self.git("rev-parse", "HEAD")

    def fingerprint(self):
        """Every file's mode and bytes, `.git` included."""
        files = (path for path in self.path.rglob("*") if path.is_file())
        return {path: (path.lstat().st_mode, path.read_bytes()) for path in files}


class User:
    """Has no vendor CLI on PATH until `install` puts one there."""

    def __init__(self, folder, models):
        self.home = folder / "home"
        self.bin = folder / "bin"
        self.state = self.home / ".local/state/code-quorum"
        self.settings_path = self.home / ".config/code-quorum/models.toml"
        self.models = models
        self.settings = {"seats": {}}
        for path in (self.home, self.bin, folder / "tmp"):
            path.mkdir()
        self.env = {
            "HOME": str(self.home),
            "PATH": f"{self.bin}:/usr/bin:/bin",
            "TMPDIR": str(folder / "tmp"),
            "LANG": "C.UTF-8",
            "HOMEBREW_PREFIX": str(folder / "homebrew"),
            "GIT_CONFIG_NOSYSTEM": "1",
        }
        # This lets a run with `--cov` measure the commands that the tests start.
        self.env |= {name: os.environ[name] for name in _COVERAGE if name in os.environ}
        for role in ("AUTHOR", "COMMITTER"):
            self.env |= {f"GIT_{role}_NAME": "Test", f"GIT_{role}_EMAIL": "test@example.com"}
        self.install(*filter(shutil.which, ("git", "bwrap", "rg", "node")))

    def install(self, *programs):
        for program in programs:
            (self.bin / program).symlink_to(os.path.realpath(shutil.which(program)))

    def configure(self, **settings):
        self.settings |= settings
        self.settings_path.parent.mkdir(parents=True, exist_ok=True)
        self.settings_path.write_text(tomlkit.dumps(self.settings))

    def add_seat(self, name, **entry):
        self.configure(seats=self.settings["seats"] | {name: entry})

    def api_seat(self, name, script, **entry):
        """An `api` seat whose model follows `script` (see `model_server`)."""
        self.models.scripts[name] = script
        entry = {"adapter": "api", "model": f"{name}-model"} | entry
        self.add_seat(name, base_url=f"{self.models.url(name)}/v1", **entry)

    def council(self, **answers):
        """One `api` seat for each name. It gives that answer, and is unsure of others' rows."""
        for name, said in answers.items():
            self.api_seat(name, voter(said))

    def repo(self, name="project", branch="main"):
        repo = Repo(self.home / "Code" / name, self.env)
        repo.path.mkdir(parents=True)
        repo.git("init", "--quiet", f"--initial-branch={branch}")
        return repo

    def spawn(self, *args, **options):
        """Start `quorum` in a new interpreter."""
        return self._start(subprocess.Popen, *args, **options)

    def fork(self, *args, **options):
        """Start `quorum` as `spawn` does, without the second that its imports take."""
        return self._start(forking.popen, *args, **options)

    def _start(self, popen, *args, cwd=None, **options):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        argv = [SCRIPTS / "quorum", *map(str, args)]
        return popen(argv, cwd=cwd or self.home, env=self.env, text=True, **pipes | options)

    def quorum(self, *args, cwd=None, stdin=""):
        with self.fork(*args, cwd=cwd) as process:
            try:
                printed = process.communicate(stdin, PATIENCE_SECONDS)
            finally:
                process.kill()
        done = subprocess.CompletedProcess(process.args[1:], process.returncode, *printed)
        assert "Traceback" not in done.stderr, done.stderr
        return done

    def json(self, *args, cwd=None):
        done = self.quorum(*args, "--json", cwd=cwd)
        assert done.stdout, done.stderr
        return json.loads(done.stdout)

    def review(self, repo, *args):
        return self.json("q-review", *args, cwd=repo.path)


def is_ballot(request):
    return '\\"votes\\"' in request.text


def voter(said, vote="unsure", reason="I looked at the cited code."):
    """A script that gives `said` in round 1 and the same vote on every row afterwards."""

    def script(request):
        if not is_ballot(request):
            return {"answer": said}
        rows = sorted(set(re.findall(r"### (F\d+)", request.text)))
        return {"answer": {"votes": [{"row": row, "vote": vote, "reason": reason} for row in rows]}}

    return script
