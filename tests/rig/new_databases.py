"""Makes a new SQLite database by replaying the SQL of its migrations, without Alembic's work.

Nearly every test makes one. A database that holds anything, and any in a process that was started
afresh, is migrated by Alembic itself.
"""

import functools

from sqlalchemy import create_engine, event, inspect

from quorum.store.migrating import Migrations

_migrate = Migrations.apply


def replay_migrations():
    Migrations.apply = _apply


def _apply(migrations, db, until="head"):
    if db.dialect.name != "sqlite" or until != "head" or inspect(db).get_table_names():
        _migrate(migrations, db, until)
        return
    for statement, parameters in statements_of(migrations):
        db.exec_driver_sql(statement, parameters).close()


@functools.cache
def statements_of(migrations):
    engine, statements = create_engine("sqlite://"), []

    @event.listens_for(engine, "before_cursor_execute")
    def note(db, cursor, statement, parameters, *_):
        if not statement.lstrip().startswith(("SELECT", "PRAGMA main.", "PRAGMA temp.")):
            statements.append((statement, parameters))

    with engine.begin() as db:
        _migrate(migrations, db)
    engine.dispose()
    return statements
