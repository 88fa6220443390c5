"""Bring a database up to this release."""

import sqlalchemy as sa
from alembic import command
from alembic.config import Config
from alembic.runtime.migration import MigrationContext
from alembic.script import ScriptDirectory

from casekin_indexing.errors import CasekinError, Fault
from casekin_indexing.storage.database import Database
from casekin_indexing.storage.queue import migrate_queue

_MIGRATION_LOCK = 0xCA5E


def migrate(database: Database) -> None:
    """Safe to run again, and from several processes at once."""
    config = Config()
    config.set_main_option("script_location", "casekin_migrations:")
    known = {script.revision for script in ScriptDirectory.from_config(config).walk_revisions()}
    with database.writing() as connection:
        if not database.is_sqlite:
            connection.execute(sa.select(sa.func.pg_advisory_xact_lock(_MIGRATION_LOCK)))
        found = MigrationContext.configure(connection).get_current_revision()
        if found is not None and found not in known:
            raise CasekinError(
                "newer_database",
                f"The database is at version {found}, from a later release. Upgrade Casekin.",
                Fault.CONFLICT,
            )
        config.attributes["connection"] = connection
        command.upgrade(config, "head")
    migrate_queue(database)
