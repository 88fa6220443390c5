"""Bring a database up to this release."""

from typing import Literal

import sqlalchemy as sa
from alembic import command
from alembic.config import Config
from alembic.runtime.migration import MigrationContext
from alembic.script import ScriptDirectory

from casekin_indexing.errors import CasekinError, Fault
from casekin_indexing.storage.database import Database
from casekin_indexing.storage.queue import migrate_queue


def migrate(database: Database) -> None:
    """Safe to run again, and from several processes at once."""
    with database.migrating() as connection:
        migrate_tables(connection)
    migrate_queue(database)


def migrate_tables(connection: sa.Connection) -> None:
    if standing(connection) != "current":
        config = _config()
        config.attributes["connection"] = connection
        command.upgrade(config, "head")


def standing(connection: sa.Connection) -> Literal["empty", "older", "current"]:
    """How a database stands to this release. One from a later release is refused."""
    found = MigrationContext.configure(connection).get_current_revision()
    known = [script.revision for script in ScriptDirectory.from_config(_config()).walk_revisions()]
    if found is None:
        return "empty"
    if found not in known:
        message = f"The database is at version {found}, from a later release. Upgrade Casekin."
        raise CasekinError("newer_database", message, Fault.CONFLICT)
    return "current" if found == known[0] else "older"


def _config() -> Config:
    config = Config()
    config.set_main_option("script_location", "casekin_migrations:")
    return config
