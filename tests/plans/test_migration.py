import json

from sqlalchemy import NullPool, create_engine

from quorum.store.migrating import Migrations
from rig.plans import Board
from rig.releases import frozen, restore
from rig.seats import become


def test_a_database_from_before_plans_opens_whole(user, project, tmp_path, monkeypatch):
    # The first release has the council's tables just as the first format made them.
    restore(released := tmp_path / "released.db", frozen("0.1.0", "store.sql", user))
    user.state.mkdir(parents=True)
    with create_engine(f"sqlite:///{user.state}/quorum.db", poolclass=NullPool).begin() as db:
        db.exec_driver_sql("ATTACH ? AS released", (str(released),))
        Migrations().apply(db, "0001")
        for table in ("runs", "calls", "decisions"):
            db.exec_driver_sql(f"INSERT INTO main.{table} SELECT * FROM released.{table}")

    become(user, monkeypatch)
    assert Board(project).declare("a", "tokens").verdict == "proceed"

    def told(runs):
        return [(run["run_id"], run["verdict"], run["answers"][0]["summary"]) for run in runs]

    printed = json.loads(frozen("0.1.0", "printed.json", user))["runs --json"]
    assert told(runs := user.json("runs")) == told(printed)
    assert runs[0]["rows"][0]["dismissed"]["reason"] == "Never empty."
