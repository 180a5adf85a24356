"""What the benchmarks share: a scratch machine, interleaved samples, and rows for the table."""

import re
import tempfile
import time
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from statistics import median

from rig.model_server import ModelServer
from rig.user import BUGGY_APP, CLEAN_APP, User

SEATS = ("first", "second", "third", "fourth")


@dataclass(frozen=True)
class Figure:
    """A ratio to its baseline. Without a baseline, the measurement itself meets the target."""

    what: str
    measured: float
    baseline: float | None
    target: float | None
    unit: str = "s"

    @property
    def result(self):
        return self.measured if self.baseline is None else self.measured / self.baseline

    @property
    def missed(self):
        return self.target is not None and self.result > self.target

    def cells(self):
        holds = "**no**" if self.missed else "yes"
        if self.baseline is None:
            return self.what, "", "", self._amount(self.result), self._amount(self.target), holds
        amounts = map(self._amount, (self.measured, self.baseline))
        judged = ("", "") if self.target is None else (f"{self.target:g}x", holds)
        return self.what, *amounts, f"{self.result:.2f}x", *judged

    def _amount(self, value):
        digits = f"{value:.0f}" if value >= 100 else f"{value:.3g}"
        return f"{digits} {self.unit}".strip()


@dataclass(frozen=True)
class Skipped:
    reason: str
    missed = False

    def cells(self):
        return self.reason, "", "", "", "", "not run"


@contextmanager
def machine(inside=None):
    """A user with an empty HOME, and scripted models on loopback."""
    scratch = tempfile.TemporaryDirectory(prefix="quorum-", dir=inside)
    with scratch as folder, ModelServer({}) as models:
        yield User(Path(folder).resolve(), models)


def project(user, name="project", files=None, change=None):
    """A repository with these files, on a branch that makes this change."""
    repo = user.repo(name)
    repo.git("config", "gc.auto", "0")
    repo.git("config", "core.compression", "0")
    repo.commit({"app.py": CLEAN_APP} | (files or {}))
    repo.git("switch", "--quiet", "--create", "topic")
    repo.commit({"app.py": BUGGY_APP} | (change or {}))
    return repo


def timed(work, *args, **options):
    started = time.perf_counter()
    work(*args, **options)
    return time.perf_counter() - started


def side_by_side(*contenders, samples):
    """Each one's median. They take turns, in alternating order, after one turn that warms up.

    A contender returns one measurement, or a tuple of them.
    """
    taken = {contender: [] for contender in contenders}
    for turn in range(samples + 1):
        for contender in reversed(contenders) if turn % 2 else contenders:
            taken[contender].append(contender())
    return [_median(values[1:]) for values in taken.values()]


def _median(values):
    if isinstance(values[0], tuple):
        return tuple(map(median, zip(*values, strict=True)))
    return median(values)


def peak_megabytes(process):
    status = Path(f"/proc/{process.pid}/status").read_text()
    return int(re.search(r"VmHWM:\s+(\d+)", status)[1]) / 1024


def review(server, repo, seats=SEATS, **options):
    """One council, which counts only if every seat answered."""
    report = server.review(repo, **options)
    assert f"{len(seats)} of {len(seats)} seats answered" in report, report
    return report
