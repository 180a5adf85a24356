"""Brings a database's tables up to date, for the local store and for a team's server."""

from dataclasses import dataclass
from pathlib import Path

from sqlalchemy import Connection, inspect, text

from quorum.core.errors import Fault

MIGRATIONS = Path(__file__).with_name("migrations")


@dataclass(frozen=True)
class Migrations:
    versions: Path = MIGRATIONS / "versions"
    table: str = "alembic_version"

    def stored(self, db: Connection) -> str | None:
        """Return the database's format, or None if the database is new."""
        if inspect(db).has_table(self.table):
            return db.execute(text(f"SELECT version_num FROM {self.table}")).scalar()
        return None

    def are_due(self, stored: str | None, database: str) -> bool:
        """Tell whether there is work to do. `database` is its name in a refusal."""
        # The file names are read, so that Alembic is imported only when there is work for it.
        known = [file.name.split("_")[0] for file in self.versions.glob("[0-9]*.py")]
        if stored and stored not in known:
            raise Fault(
                f"{database} was written by a newer Code Quorum (format {stored})",
                remedy="Upgrade Code Quorum; the database was left as it is",
                code="store_newer",
            )
        return stored != max(known)

    def apply(self, db: Connection, until: str = "head") -> None:
        """Migrate inside the caller's transaction."""
        from alembic import command
        from alembic.config import Config

        config = Config(attributes={"connection": db, "version_table": self.table})
        config.set_main_option("path_separator", "newline")
        for name, folder in (("script_location", MIGRATIONS), ("version_locations", self.versions)):
            config.set_main_option(name, str(folder).replace("%", "%%"))
        command.upgrade(config, until)
