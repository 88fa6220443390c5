"""The inbox and the DICOMweb sources."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"

SERIAL = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
MOMENT = sa.DateTime(timezone=True)


def upgrade() -> None:
    op.create_table(
        "arrivals",
        sa.Column("id", SERIAL, nullable=False),
        sa.Column("collection_id", SERIAL, nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("key", sa.Text(), nullable=True),
        sa.Column("trial", sa.Text(), nullable=False),
        sa.Column("patient", sa.Text(), nullable=True),
        sa.Column("identifiers", sa.JSON(), nullable=False),
        sa.Column("anchor", sa.Text(), nullable=False),
        sa.Column("what", sa.Text(), nullable=False),
        sa.Column("details", sa.JSON(), nullable=False),
        sa.Column("revision", sa.Integer(), nullable=False),
        sa.Column("pushed", sa.Boolean(), nullable=False),
        sa.Column("code", sa.Text(), nullable=True),
        sa.Column("message", sa.Text(), nullable=True),
        sa.Column("arrived_at", MOMENT, nullable=False),
        sa.Column("expires_at", MOMENT, nullable=False),
        _part_of("arrivals", "collection_id", "collections"),
        sa.PrimaryKeyConstraint("id", name="pk_arrivals"),
        sa.UniqueConstraint(
            "collection_id", "key", "trial", name="uq_arrivals_collection_id_key_trial"
        ),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "instances",
        sa.Column("id", SERIAL, nullable=False),
        sa.Column("arrival_id", SERIAL, nullable=False),
        sa.Column("uid", sa.Text(), nullable=False),
        sa.Column("digest", sa.Text(), nullable=False),
        sa.Column("size", sa.BigInteger(), nullable=False),
        _part_of("instances", "arrival_id", "arrivals"),
        sa.PrimaryKeyConstraint("id", name="pk_instances"),
        sa.UniqueConstraint("arrival_id", "digest", name="uq_instances_arrival_id_digest"),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "deliveries",
        sa.Column("job_id", sa.Text(), nullable=False),
        sa.Column("arrival_id", SERIAL, nullable=False),
        sa.Column("item", sa.Text(), nullable=True),
        _part_of("deliveries", "job_id", "jobs"),
        _part_of("deliveries", "arrival_id", "arrivals"),
        sa.PrimaryKeyConstraint("job_id", "arrival_id", name="pk_deliveries"),
    )
    op.create_table(
        "origins",
        sa.Column("case_id", SERIAL, nullable=False),
        sa.Column("series", sa.Text(), nullable=False),
        sa.Column("outline", sa.Text(), nullable=False),
        sa.Column("region", sa.Text(), nullable=False),
        sa.Column("instances", sa.Integer(), nullable=False),
        sa.Column("named", sa.Boolean(), nullable=False),
        sa.Column("label_key", sa.Text(), nullable=True),
        _part_of("origins", "case_id", "cases"),
        sa.PrimaryKeyConstraint("case_id", name="pk_origins"),
    )
    op.create_table(
        "sources",
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("url", sa.Text(), nullable=False),
        sa.Column("credentials", sa.Text(), nullable=True),
        sa.Column("created_at", MOMENT, nullable=False),
        sa.PrimaryKeyConstraint("name", name="pk_sources"),
    )
    for table, *columns in (
        ("arrivals", "collection_id", "anchor"),
        ("arrivals", "collection_id", "patient"),
        ("arrivals", "pushed"),
        ("deliveries", "arrival_id"),
        ("origins", "series"),
        ("origins", "outline"),
    ):
        op.create_index("_".join(["ix", table, *columns]), table, columns)


def _part_of(table: str, column: str, owner: str) -> sa.ForeignKeyConstraint:
    return sa.ForeignKeyConstraint(
        [column], [f"{owner}.id"], name=f"fk_{table}_{column}", ondelete="CASCADE"
    )
