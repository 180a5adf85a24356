import sqlite3
from contextlib import closing

from sqlalchemy import NullPool, create_engine

from quorum.store.migrating import Migrations
from rig.plans import Board
from rig.seats import become
from rig.user import answer, finding

TABLES = ("runs", "calls", "decisions")
# The first format kept the diff in the run's brief, and had no guidance.
OLD_BRIEFS = """
    UPDATE main.runs SET brief = json_set(
        json_remove(brief, '$.guidance'),
        '$.material.parts', json((SELECT parts FROM today.diffs WHERE run_id = runs.id))
    )
"""


def contents(path, columns):
    with closing(sqlite3.connect(path)) as db:
        return [db.execute(f"SELECT {columns[table]} FROM {table}").fetchall() for table in TABLES]


def test_a_database_of_the_first_format_opens_whole(user, project, tmp_path, monkeypatch):
    user.council(first=answer(finding()), second=answer(finding()))
    run_id = user.review(project)["run_id"]
    user.quorum("resolve", run_id, "F1", "--dismiss", "--reason", "Never empty.")
    shown, database, old = user.json("show", run_id), user.state / "quorum.db", tmp_path / "old.db"
    columns = {}
    with create_engine(f"sqlite:///{old}", poolclass=NullPool).begin() as db:
        db.exec_driver_sql("ATTACH ? AS today", (str(database),))
        Migrations().apply(db, "0001")
        for table in TABLES:
            listed = db.exec_driver_sql(f"PRAGMA main.table_info({table})")
            names = columns[table] = ", ".join(f'"{column.name}"' for column in listed)
            db.exec_driver_sql(f"INSERT INTO main.{table} SELECT {names} FROM today.{table}")
        db.exec_driver_sql(OLD_BRIEFS)
    # A migration rewrites the brief, and `show` proves below that nothing of it is lost.
    columns["runs"] = columns["runs"].replace('"brief"', "NULL")
    for file in user.state.glob("quorum.db*"):
        file.unlink()
    before = contents(old.rename(database), columns)
    with closing(sqlite3.connect(database)) as db:
        assert db.execute("SELECT * FROM alembic_version").fetchall() == [("0001",)]

    become(user, monkeypatch)
    assert Board(project).declare("a", "tokens").verdict == "proceed"

    assert all(before)
    assert contents(database, columns) == before
    assert user.json("show", run_id) == shown
    assert user.review(project)["rows"][0]["dismissed"]["reason"] == "Never empty."
