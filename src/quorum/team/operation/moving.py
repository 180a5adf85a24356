"""Copies a server's data to PostgreSQL, all of it or none."""

import json

from sqlalchemy import Connection, Table, func, select

from quorum.core.errors import UsageError
from quorum.plans.storage.interfaces import TextIndex
from quorum.store.tables.plans import BOARD_TABLES, memories, memory_vectors
from quorum.team.accounts import organisations
from quorum.team.accounts.people import ACCOUNTS
from quorum.team.context import open_database
from quorum.team.database.tables import metadata
from quorum.team.settings import PREFIX, TeamSettings

_ROWS_AT_ONCE = 1000


def copy_to(settings: TeamSettings, address: str) -> dict[str, int]:
    """Return how many rows each table has. Vectors are left out, as searches make them again."""
    tables = [*metadata.sorted_tables, *(t for t in BOARD_TABLES if t is not memory_vectors)]
    if settings.database_url or not address:
        raise UsageError(
            "`copy-to` copies the server's SQLite file to the PostgreSQL URL that you give",
            remedy=f"Unset {PREFIX}DATABASE_URL for it. Between PostgreSQL servers, use pg_dump",
        )
    with (
        open_database(settings, None) as source,
        open_database(settings, address) as target,
        source.writing(ACCOUNTS) as old,
        target.writing(ACCOUNTS) as new,
    ):
        if not organisations.any_exists(old):
            cause = f"{settings.data_folder} holds no team's data"
            raise UsageError(cause, remedy=f"Set {PREFIX}DATA_FOLDER as the server has it")
        if organisations.any_exists(new):
            cause = "That database holds a team's data already; nothing was copied"
            raise UsageError(cause, remedy="Give the URL of an empty database")
        # A server that was merely started there has left its address and a link.
        for table in reversed(tables):
            new.execute(table.delete())
        copied = {table.name: _copy(old, new, table) for table in tables}
        _finish_memories(old, new, target.storage.text)
    return copied


def _copy(old: Connection, new: Connection, table: Table) -> int:
    # An entry can name a successor that has not been copied yet.
    columns = [column for column in table.c if column is not memories.c.superseded_by]
    count = 0
    for rows in old.execute(select(*columns)).mappings().partitions(_ROWS_AT_ONCE):
        new.execute(table.insert(), list(map(dict, rows)))
        count += len(rows)
    if (serial := table.autoincrement_column) is not None:
        sequence = func.pg_get_serial_sequence(table.name, serial.name)
        new.execute(select(func.setval(sequence, func.max(serial))))
    return count


def _finish_memories(old: Connection, new: Connection, index: TextIndex) -> None:
    for row in old.execute(select(memories)):
        if row.superseded_by:
            ours = memories.update().filter_by(id=row.id)
            new.execute(ours.values(superseded_by=row.superseded_by))
        else:
            entry = json.loads(row.record)
            index.add(new, row.project, row.id, " ".join([entry["content"], *entry["concepts"]]))
