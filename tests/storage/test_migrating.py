from contextlib import closing

import pytest
import sqlalchemy as sa
from alembic.autogenerate import compare_metadata
from alembic.runtime.migration import MigrationContext

from casekin_indexing.errors import CasekinError
from casekin_indexing.settings import Settings
from casekin_indexing.storage.copying import schema
from casekin_indexing.storage.database import Database, database_url
from casekin_indexing.storage.migrating import migrate, migrate_tables


@pytest.fixture(params=["sqlite", "postgresql"])
def database(request, tmp_path):
    url = request.getfixturevalue("postgres").new_database() if request.param != "sqlite" else None
    with closing(Database(database_url(Settings(data_dir=tmp_path, database_url=url)))) as opened:
        with opened.migrating() as connection:
            migrate_tables(connection)
        yield opened


def test_the_migrations_make_the_tables_that_the_code_uses(database):
    with database.reading() as connection:
        assert compare_metadata(MigrationContext.configure(connection), schema) == []
        inspector = sa.inspect(connection)
        for table in schema.sorted_tables:  # Alembic does not compare these.
            made = inspector.get_pk_constraint(table.name)["constrained_columns"]
            assert made == table.primary_key.columns.keys()


def test_a_database_from_a_later_release_is_left_alone(database):
    with database.writing() as connection:
        connection.exec_driver_sql("UPDATE alembic_version SET version_num = '9999'")
    with pytest.raises(CasekinError, match="later release"):
        migrate(database)
