"""A snapshot that is made from an earlier one is the same as a fresh one."""

import os
import random
import shutil
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from quorum.material import code_version, copies, snapshot
from quorum.material.collect import collect
from quorum.material.model import Selection
from quorum.material.source import bulk, spare, worktree
from quorum.store import spare_snapshots
from quorum.store.run_folder import scratch_folder
from rig.user import answer, eventually

TOKEN = "ghp_" + "a1B2" * 9
NAMES = ["a.py", "b.yml", "d/c.py", "d/e/f.txt", "d/e", "g", "g/h.py", "k.ipynb", ".env"]
TEXTS = ["x = 1\n", "x = 2\n", "x = 3\r\n", "", "#!/bin/sh\n", "password: apple\n", f"{TOKEN}\n"]
TICK_SECONDS = 0.02
# This review gets SIGKILL just before one of its changes to a snapshot.
DYING_REVIEW = """
import os, pathlib, signal, sys
from quorum.material.collect import collect
from quorum.material.model import Selection
from quorum.store.run_folder import scratch_folder

steps = iter(range(int(sys.argv[1])))

def die(event, details):
    creates = event == "open" and details[2] & os.O_CREAT and "snapshot" in str(details[0])
    if (creates or event in ("os.rename", "os.remove")) and next(steps, None) is None:
        os.kill(os.getpid(), signal.SIGKILL)

sys.addaudithook(die)
with scratch_folder("killed") as folder:
    collect(Selection(cwd=pathlib.Path.cwd(), target="working"), folder.snapshot)
"""


def contents(folder):
    def described(path):
        if path.is_symlink():
            return os.readlink(path)
        return path.stat().st_mode, None if path.is_dir() else path.read_bytes()

    return {str(path.relative_to(folder)): described(path) for path in folder.rglob("*")}


def review(project, target="working"):
    with scratch_folder("review") as folder:
        material = collect(Selection(cwd=project.path, target=target), folder.snapshot)
        return material, contents(folder.snapshot)


@pytest.fixture
def fresh(gather, monkeypatch):
    """Review with no earlier snapshot at hand. Files count as settled after a short tick."""
    monkeypatch.setattr(worktree, "TICK_NANOSECONDS", int(TICK_SECONDS * 10**9))

    def fresh(project, target="working"):
        with monkeypatch.context() as patch:
            patch.setattr(spare_snapshots, "take", lambda *_: None)
            patch.setattr(bulk, "FILES_FOR_A_WORKER", 10**6)
            found = gather(project, target)
        return found.material, contents(found.snapshot)

    return fresh


def make_room(project, name):
    path = project.path / name
    for above in path.parents:
        if above.is_symlink() or above.is_file():
            above.unlink()
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    path.unlink(missing_ok=True)
    path.parent.mkdir(parents=True, exist_ok=True)
    return path


def change_project(project, rng):
    name, text = rng.choice(NAMES), rng.choice(TEXTS)
    there = [project.path / each for each in NAMES]
    file = rng.choice([p for p in there if p.is_file() and not p.is_symlink()] or [None])
    match rng.choice(["write", "stealth", "rename", "mode", "link", "delete", "ignore", "commit"]):
        case "stealth" if file:
            before = file.stat()
            file.write_bytes(file.read_bytes().swapcase())
            os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))
        case "rename" if file:
            file.rename(project.path / "moving").rename(make_room(project, name))
        case "mode" if file:
            file.chmod(file.stat().st_mode ^ 0o100)
        case "link":
            make_room(project, name).symlink_to(rng.choice(["a.py", "../a.py"]))
        case "delete":
            make_room(project, name)
        case "ignore":
            project.write({".quorumignore": rng.choice(["", "d/\n", f"{name}\n"])})
        case "commit":
            project.commit({"count": str(rng.random())})
        case _:
            make_room(project, name).write_bytes(text.encode())


def tamper(user, rng):
    files = sorted(p for p in user.state.glob("spare/*/**/*") if p.is_file() and not p.is_symlink())
    if files and (file := rng.choice(files)):
        before = file.stat()
        file.write_bytes(b"?" * before.st_size)
        os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))
        file.with_name("planted").write_text("?")


def kill_a_review(project, rng):
    command = [sys.executable, "-c", DYING_REVIEW, str(rng.randrange(12))]
    done = subprocess.run(command, cwd=project.path, env=project.env)
    assert done.returncode in (0, -signal.SIGKILL)


@pytest.mark.parametrize("seed", range(int(os.environ.get("QUORUM_TESTS_SEEDS", 2))))
def test_a_reused_snapshot_equals_a_fresh_one_after_anything(
    user, project, fresh, monkeypatch, seed
):
    rng = random.Random(seed)
    monkeypatch.setattr(spare, "FILES_WITHOUT_HELP", 0)
    if seed % 2:
        monkeypatch.setattr(spare, "LARGE_INDEX_BYTES", 0)
    project.commit({name: rng.choice(TEXTS) for name in NAMES if name not in ("d/e", "g")})
    for _ in range(12):
        for _ in range(rng.randint(1, 4)):
            change_project(project, rng)
        time.sleep(TICK_SECONDS * rng.choice([0, 2, 2]))
        target, event = rng.choice(["working"] * 4 + ["staged", "HEAD"]), rng.randrange(6)
        if event == 0:
            tamper(user, rng)
        elif event == 1:
            kill_a_review(project, rng)
        runs = 2 if event == 2 else 1
        with ThreadPoolExecutor() as pool:
            reused = list(pool.map(review, [project] * runs, [target] * runs))

        assert reused == [fresh(project, target)] * runs


def test_only_what_changed_is_masked_again_until_the_rules_change(project, fresh, monkeypatch):
    project.commit({"a.py": "a = 1\n", "b.py": "b = 1\n"})
    review(project)
    masked, mask = [], snapshot.mask
    monkeypatch.setattr(snapshot, "mask", lambda *file: masked.append(file[1]) or mask(*file))
    project.write({"a.py": "a = 1\n", "b.py": "b = 2\n"})

    review(project)
    assert masked == ["b.py"]
    monkeypatch.setattr(code_version, "VERSION", "other")
    review(project)
    assert "a.py" in masked


@pytest.mark.parametrize("target", ["working", "HEAD"])
def test_workers_make_the_same_snapshot_as_one_process(project, fresh, monkeypatch, target):
    names = [name for name in NAMES if name not in ("d/e", "g")]
    project.commit(dict(zip(names, TEXTS, strict=True)) | {"t.py": TOKEN, "big": "x" * 3_000_000})
    monkeypatch.setattr(bulk, "FILES_FOR_A_WORKER", 2)
    monkeypatch.setattr(bulk, "FILES_IN_A_SHARE", 2)
    monkeypatch.setattr(os, "cpu_count", lambda: 2)
    added, add = [], snapshot.Snapshot.add
    monkeypatch.setattr(snapshot.Snapshot, "add", lambda *a: added.append(a[1]) or add(*a))

    by_workers = review(project, target)

    assert added == ["k.ipynb", "t.py"]
    assert by_workers == fresh(project, target)


def test_a_worker_that_dies_before_it_reports_costs_only_time(project, fresh, monkeypatch):
    project.commit({f"part/{number}.py": f"a = {number}\n" for number in range(8)})
    if sys.platform == "linux":
        # These names are not UTF-8, and the second is too long once it is spelled out.
        project.write({"y/caf\udce9.py": "b = 1\n", "z/" + "\udce9" * 70: "c = 1\n"})
    monkeypatch.setattr(bulk, "FILES_FOR_A_WORKER", 2)
    monkeypatch.setattr(bulk, "FILES_IN_A_SHARE", 3)
    monkeypatch.setattr(os, "cpu_count", lambda: 2)
    lost, load = [], copies.Copies.load

    def lose_the_report(answers):
        lost.extend(load(answers).versions)
        raise EOFError

    monkeypatch.setattr(copies.Copies, "load", lose_the_report)

    assert review(project) == fresh(project)
    assert len(lost) == 3


def test_a_file_that_is_tried_in_bulk_counts_once_against_the_limit(project, fresh, monkeypatch):
    project.commit({f"part/{number}.py": "a = 1\n" for number in range(8)})
    for name in ("y.py", "z.py"):
        (project.path / name).write_bytes(b"a\0" * 50 + b"a = 1\n" * 60_000)
    monkeypatch.setenv("CODE_QUORUM_MAX_SNAPSHOT_MB", "1")
    monkeypatch.setattr(bulk, "FILES_FOR_A_WORKER", 2)
    monkeypatch.setattr(bulk, "FILES_IN_A_SHARE", 6)
    monkeypatch.setattr(os, "cpu_count", lambda: 2)

    in_bulk = review(project)

    assert [each.reason for each in in_bulk[0].receipt.omitted] == ["encoding"] * 2
    assert in_bulk == fresh(project)


@pytest.mark.parametrize("spare_is_from", ["the server", "the upgrade"])
def test_a_server_that_outlives_an_upgrade_takes_no_help_from_the_new_code(
    project, fresh, monkeypatch, spare_is_from
):
    project.commit({f"part/{number}.py": f"a = {number}\n" for number in range(8)})
    monkeypatch.setattr(spare, "LARGE_INDEX_BYTES", 0)
    monkeypatch.setattr(bulk, "FILES_FOR_A_WORKER", 2)
    monkeypatch.setattr(os, "cpu_count", lambda: 2)
    if spare_is_from == "the upgrade":
        review(project)
        project.write({".quorumignore": "part/0.py\n"})
    monkeypatch.setattr(code_version, "VERSION", "older")
    if spare_is_from == "the server":
        review(project)
    masked, mask = [], snapshot.mask
    monkeypatch.setattr(snapshot, "mask", lambda *file: masked.append(file[1]) or mask(*file))

    reused = review(project)

    assert ("part/1.py" in masked) == (spare_is_from == "the upgrade")
    assert reused == fresh(project)


@pytest.mark.parametrize("reads_the_index", [True, False])
def test_a_workers_survey_counts_only_if_the_review_has_read_the_same_index(
    project, fresh, monkeypatch, reads_the_index
):
    project.commit({"a.py": "a = 1\n", "b.py": "b = 1\n"})
    monkeypatch.setattr(spare, "LARGE_INDEX_BYTES", 0)
    monkeypatch.setattr(spare, "FILES_WITHOUT_HELP", 0)
    time.sleep(2 * TICK_SECONDS)
    review(project)
    project.write({".quorumignore": "a.py\n", "README.md": "first\n", "b.py": "last = 1\n"})
    if not reads_the_index:
        monkeypatch.setattr(spare, "read_index", lambda *_: copies.Copies())
    surveys = []
    monkeypatch.setattr(spare, "survey", lambda *a: surveys.append(a) or copies.survey(*a))

    reused = review(project)

    assert len(surveys) == (0 if reads_the_index else 1)
    assert reused == fresh(project)


def test_a_reused_snapshot_follows_whether_git_heeds_file_modes(project, fresh):
    (project.path / "app.py").chmod(0o755)
    time.sleep(2 * TICK_SECONDS)
    for heeds, mode in (("false", 0o600), ("true", 0o700), ("false", 0o600)):
        project.git("config", "core.fileMode", heeds)

        reused = review(project)

        assert reused[1]["app.py"][0] & 0o777 == mode
        assert reused == fresh(project)


def test_spares_are_masked_private_and_bounded_and_prune_removes_them(
    user, project, gather, monkeypatch
):
    user.council(first=answer())
    project.commit({"t.py": TOKEN})
    user.review(project)
    spares, blob = user.state / "spare", project.git("rev-parse", "HEAD:t.py").strip()
    kept = "".join(path.read_text("latin-1") for path in spares.rglob("*") if path.is_file())
    assert "[REDACTED]" in kept
    assert TOKEN not in kept
    assert blob not in kept
    assert spares.stat().st_mode & 0o077 == 0

    monkeypatch.setattr(spare_snapshots, "MOST_SPARES", 1)
    monkeypatch.setattr(spare_snapshots, "_LARGE_INDEX_BYTES", 0)
    other = user.repo("other")
    other.commit({"other.py": "x = 1\n"})
    review(other)
    assert [path.name for path in spares.glob("*/snapshot/*")] == ["other.py"]
    eventually(lambda: not (user.state / "trash").exists())

    user.quorum("prune")
    assert not list(spares.iterdir())
