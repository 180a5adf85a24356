"""Ten times the usual input, against the usual. The server is warm, so start-up hides nothing."""

import sqlite3
import subprocess
import sys
from contextlib import ExitStack, closing, contextmanager
from functools import partial

import corpus
from measuring import SEATS, Figure, machine, peak_megabytes, project, review, side_by_side, timed

from rig.user import SCRIPTS, answer, eventually
from rig.wire import serve

FACTOR = 10
TABLES = ("runs", "calls", "diffs", "record", "record_terms")
# Run from a small parent, since a child's peak memory starts at its parent's.
MEASURED = """
import resource, subprocess, sys, time
started = time.perf_counter()
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
print(time.perf_counter() - started, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024)
"""


def measure():
    for what, usual, case in (
        ("A council on {:,} files", 1000, lambda n: council(files=corpus.source_files(n))),
        ("A council on a diff of {:,} KB", 100, lambda n: council(change=diff_of(n))),
        ("A council with {:,} findings", 80, lambda n: council(findings=n)),
        ("A council after {:,} stored runs", 200, lambda n: council(stored=n)),
        ("`quorum runs` on {:,} runs", 200, partial(command, "runs")),
        ("`quorum scoreboard` on {:,} runs", 200, partial(command, "scoreboard")),
    ):
        with ExitStack() as stack:
            contenders = [stack.enter_context(case(size)) for size in (usual * FACTOR, usual)]
            large, small = side_by_side(*contenders, samples=3)
        what = what.format(usual * FACTOR)
        yield Figure(f"{what}, against {usual:,}: time", large[0], small[0], FACTOR)
        yield Figure(f"{what}, against {usual:,}: memory", large[1], small[1], FACTOR, "MB")


def diff_of(kilobytes):
    return corpus.source_files(kilobytes * 1000 // corpus.FILE_BYTES)


@contextmanager
def council(files=None, change=None, findings=8, stored=0):
    with machine() as user:
        repo = prepare(user, files, change, findings, stored)
        with serve(user) as server:

            def hold():
                seconds = timed(review, server, repo, max_parts=10)
                # Or sweeping the large snapshot would slow the small council that follows.
                eventually(lambda: not any((user.state / "runs").iterdir()))
                return seconds, peak_megabytes(server.process)

            yield hold


@contextmanager
def command(name, stored):
    with machine() as user:
        prepare(user, None, diff_of(20), 8, stored)
        argv = [sys.executable, "-S", "-c", MEASURED, SCRIPTS / "quorum", name]
        yield lambda: tuple(map(float, subprocess.check_output(argv, env=user.env).split()))


def prepare(user, files, change, findings, stored):
    repo = project(user, files=files, change=change)
    for seed, name in enumerate(SEATS):
        user.council(**{name: answer(*corpus.findings(findings // len(SEATS), seed=seed))})
    if stored:
        user.review(repo)
        multiply_run(user, stored)
    return repo


def multiply_run(user, count):
    """Copy the store's one run until there are that many, as earlier reviews of the same branch."""
    with closing(sqlite3.connect(user.state / "quorum.db")) as db, db:
        for table in TABLES:
            db.execute(f"CREATE TEMP TABLE one_of_{table} AS SELECT * FROM {table}")
        for number in range(1, count):
            run_id = f"{number:012x}"
            earlier = "created_at = created_at - 60"
            db.execute(f"UPDATE one_of_runs SET id = ?, {earlier}", [run_id])
            db.execute("UPDATE one_of_calls SET id = NULL, run_id = ?", [run_id])
            db.execute("UPDATE one_of_diffs SET run_id = ?", [run_id])
            renamed = "run_id = ?1, entry = json_set(entry, '$.reviewed.run_id', ?1)"
            db.execute(f"UPDATE one_of_record SET {renamed}, {earlier}", [run_id])
            db.execute("UPDATE one_of_record_terms SET run_id = ?", [run_id])
            for table in TABLES:
                db.execute(f"INSERT INTO {table} SELECT * FROM one_of_{table}")
