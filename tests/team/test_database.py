import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import MetaData

from quorum.store.tables.plans import BOARD_TABLES
from quorum.team.database import postgres, tables
from quorum.team.database.base import DatabaseUnavailable
from rig.conformance import StorageConformance
from rig.team import on_both_databases


@on_both_databases
class TestBoardStorage(StorageConformance):
    @pytest.fixture
    def storage(self, server):
        return server.team.database.storage


@on_both_databases
def test_the_migrations_make_the_tables_that_the_code_uses(server):
    used = MetaData()
    for table in (*BOARD_TABLES, *tables.metadata.sorted_tables):
        table.to_metadata(used)

    def is_shared(name, kind, parents):
        return kind != "table" or name in used.tables

    # Each database has its own type for vectors.
    def differs(context, found, wanted, *types):
        return False if wanted.name == "vector" else None

    options = {"include_name": is_shared, "compare_type": differs}
    with server.team.database.reading() as db:
        assert compare_metadata(MigrationContext.configure(db, opts=options), used) == []


@pytest.mark.needs("postgres")
def test_a_writer_that_freezes_loses_the_boards_lock_and_its_changes(shared_servers, monkeypatch):
    database, fact = shared_servers("postgres").team.database, {"name": "frozen", "value": ""}

    def freeze():
        monkeypatch.setattr(postgres, "SILENT_WRITER_SECONDS", 1.0)
        with database.writing("board") as frozen:
            monkeypatch.undo()
            frozen.execute(tables.server_facts.insert().values(fact))
            with database.writing("board") as db:
                assert not db.execute(tables.server_facts.select().filter_by(**fact)).all()

    with pytest.raises(DatabaseUnavailable):
        freeze()
