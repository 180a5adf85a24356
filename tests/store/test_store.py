import resource
import sqlite3
import stat
from contextlib import closing

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import NullPool, create_engine

from quorum.store.tables import council, metadata, pipeline, plans  # noqa: F401 - they add tables
from rig.user import answer, finding

TOKEN = "ghp_" + "aB3dE6gH9j" * 3 + "K2mN5p"


@pytest.fixture
def stored(user, project):
    user.council(first=answer(finding()), second=answer(finding()))
    return user.review(project)


def execute(user, statement):
    with closing(sqlite3.connect(user.state / "quorum.db")) as db, db:
        return db.execute(statement).fetchall()


def test_the_migrations_build_todays_private_tables_and_a_runs_diff_is_kept_apart(user, stored):
    with create_engine(f"sqlite:///{user.state}/quorum.db", poolclass=NullPool).connect() as db:
        assert compare_metadata(MigrationContext.configure(db), metadata) == []

    assert execute(user, "PRAGMA journal_mode") == [("wal",)]
    for path in [user.state, *user.state.rglob("*")]:
        assert stat.S_IMODE(path.stat().st_mode) == (0o700 if path.is_dir() else 0o600)
    ((spec, diff),) = execute(user, "SELECT brief, parts FROM runs JOIN diffs ON run_id = id")
    assert ("len(values)" in spec, "len(values)" in diff) == (False, True)


def test_a_store_that_cannot_be_read_is_explained_and_left_alone(user, stored):
    database = user.state / "quorum.db"

    def refusal():
        before = database.read_bytes()
        done = user.quorum("show", stored["run_id"])
        assert (done.returncode, database.read_bytes()) == (3, before)
        return done.stderr

    execute(user, "UPDATE runs SET matrix = 'nonsense'")
    assert "damaged" in refusal()
    execute(user, "UPDATE alembic_version SET version_num = '9999'")
    assert "newer Code Quorum" in refusal()
    execute(user, "PRAGMA wal_checkpoint(TRUNCATE)")
    database.write_bytes(b"not a database" * 500)
    assert "damaged" in refusal()


def test_a_full_disk_is_explained_and_loses_nothing(user, project, stored):
    user.council(first=answer(summary="Long. " * 100_000))

    def fill_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (300_000, 300_000))

    with user.spawn("q-review", "--fresh", cwd=project.path, preexec_fn=fill_disk) as process:
        _, stderr = process.communicate(timeout=60)

    assert process.returncode == 3
    assert "the disk may be full" in stderr
    interrupted, earlier = user.json("runs")
    assert earlier == stored
    assert user.json("resume", interrupted["run_id"])["state"] == "done"


def test_no_secret_reaches_the_store_or_a_model(user, project, models):
    project.commit({".env": "PASSWORD=ENV-CANARY\n", "client.py": f"token = '{TOKEN}'\n"}, TOKEN)
    user.council(first=answer(finding(detail=f"It holds {TOKEN}.")), second=answer())

    run_id = user.review(project, "--focus", f"Is {TOKEN} safe?")["run_id"]
    user.quorum("resolve", run_id, "F1", "--dismiss", "--reason", f"{TOKEN} is revoked.")

    kept = b"".join(path.read_bytes() for path in user.state.rglob("*") if path.is_file())
    assert b"is revoked" in kept
    for secret in (TOKEN, "ENV-CANARY"):
        assert secret.encode() not in kept
        assert secret not in models.sent()
