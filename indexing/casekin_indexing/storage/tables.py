"""The database's tables. SQL is the truth: indexes and loaded models are caches of it."""

from datetime import UTC, datetime
from typing import Any

from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    Column,
    DateTime,
    Dialect,
    Double,
    ForeignKey,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
    TypeDecorator,
    UniqueConstraint,
)

schema = MetaData(
    naming_convention={
        "ix": "ix_%(table_name)s_%(column_0_N_name)s",
        "uq": "uq_%(table_name)s_%(column_0_N_name)s",
        "fk": "fk_%(table_name)s_%(column_0_name)s",
        "pk": "pk_%(table_name)s",
    }
)

Serial = BigInteger().with_variant(Integer, "sqlite")
Json = JSON(none_as_null=True)
Ordered = Text().with_variant(Text(collation="C"), "postgresql")
"""Text that sorts by code point, as in SQLite, whatever the server's language."""


class Moment(TypeDecorator[datetime]):
    """A time in UTC. SQLite forgets the zone."""

    impl = DateTime(timezone=True)
    cache_ok = True

    def process_result_value(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        if value is None:
            return None
        return value.astimezone(UTC) if value.tzinfo else value.replace(tzinfo=UTC)


def now() -> datetime:
    return datetime.now(UTC)


def numbered(name: str, *parts: Any) -> Table:
    """A table whose ids rise and are never used again, so caches can be keyed by them."""
    key = Column("id", Serial, primary_key=True)
    return Table(name, schema, key, *parts, sqlite_autoincrement=True)


def required(name: str, kind: Any, **options: Any) -> Column[Any]:
    return Column(name, kind, nullable=False, **options)


def part_of(name: str, table: str, *, nullable: bool = False, **options: Any) -> Column[Any]:
    """A reference to the row that this one is deleted with."""
    return Column(name, ForeignKey(f"{table}.id", ondelete="CASCADE"), nullable=nullable, **options)


secrets = Table(
    "secrets", schema, Column("name", Text, primary_key=True), required("value", LargeBinary)
)

collections = numbered(
    "collections",
    required("name", Ordered, unique=True),
    required("recipe", Json),
    required("independent_cases", Boolean),
    Column("model_id", Serial),  # The live model.
    # The working grid, and how many cases there were when it and the vocabularies were chosen.
    Column("grid_mm", Double),
    required("basis_cases", Integer, default=0),
    # Counters: of entries in `changes`; of cases added, relabelled or deleted; of fits demanded.
    required("revision", Serial, default=0),
    required("edits", Serial, default=0),
    required("demands", Integer, default=0),
    required("created_at", Moment, default=now),
)

# A patient outlives their last case, since a model may still have been fitted on them.
patients = numbered(
    "patients",
    part_of("collection_id", "collections"),
    required("pseudonym", Text),
    UniqueConstraint("collection_id", "pseudonym"),
)

# One slice's pixels, which are in the blob store. The row is written before the blob and removed
# after it, so that no blob is ever unaccounted for.
images = numbered(
    "images",
    part_of("collection_id", "collections"),
    required("digest", Text),
    UniqueConstraint("collection_id", "digest"),
)

cases = numbered(
    "cases",
    part_of("collection_id", "collections"),
    required("name", Ordered),  # The id that users see.
    part_of("patient_id", "patients", nullable=True, index=True),
    Column("label", Text),
    Column("label_key", Text),
    required("metadata", Json),
    required("identifiers", Json),
    required("fingerprint", Ordered),  # Of pixels, outline and spacing.
    Column("spacing_mm", Double),
    required("calibrated", Boolean),
    required("whole_image", Boolean),
    required("region", Json),
    Column("problem", Text),  # Why the case was set aside.
    Column("job_id", Text),
    required("created_at", Moment, default=now),
    UniqueConstraint("collection_id", "name"),
    Index(None, "collection_id", "id"),
    Index(None, "collection_id", "label_key", "id"),
    Index(None, "collection_id", "fingerprint"),
)

outlines = Table(
    "outlines",
    schema,
    part_of("case_id", "cases", primary_key=True),
    Column("slice", Integer, primary_key=True),
    Column("image_id", ForeignKey("images.id"), nullable=False, index=True),
    required("mask", LargeBinary),
    Column("rank", Integer),  # Among the slices that the case is described from.
)

# `cases.metadata` again, in the form that filters can use an index on.
facts = Table(
    "facts",
    schema,
    part_of("case_id", "cases", primary_key=True),
    Column("name", Ordered, primary_key=True),
    required("collection_id", Serial),
    required("text", Ordered),
    Column("number", Double),
    Index(None, "collection_id", "name", "text"),
    Index(None, "collection_id", "name", "number"),
)

# A descriptor with its parameters, version, grid and vocabulary.
descriptors = numbered(
    "descriptors",
    part_of("collection_id", "collections", index=True),
    required("key", Text),
    Column("grid_mm", Double),
    Column("vocabulary", Text),  # The blob's key.
    required("fitted_on", Json),  # Ids of patients.
    required("covered", Serial, default=0),  # Every case up to this id is described.
    required("retired", Boolean, default=False),
)

descriptions = Table(
    "descriptions",
    schema,
    part_of("descriptor_id", "descriptors", primary_key=True),
    part_of("case_id", "cases", primary_key=True, index=True),
    required("data", LargeBinary),
)

models = numbered(
    "models",
    part_of("collection_id", "collections"),
    required("version", Integer),
    required("recipe", Json),
    required("descriptor_ids", Json),
    Column("grid_mm", Double),
    Column("file", Text),  # The blob's key, until a retired model is purged.
    required("cases", Integer),
    required("labels", Json),
    required("summary", Json),
    # The collection's counters when the fit began.
    required("revision", Serial),
    required("edits", Serial),
    required("demands", Integer),
    required("covered", Serial, default=0),  # Every case up to this id is projected.
    required("retired", Boolean, default=False),
    required("created_at", Moment, default=now),
    UniqueConstraint("collection_id", "version"),
)

vectors = Table(
    "vectors",
    schema,
    part_of("model_id", "models", primary_key=True),
    part_of("case_id", "cases", primary_key=True, index=True),
    required("data", LargeBinary),
)

# Which cases an index has to read again.
changes = Table(
    "changes",
    schema,
    part_of("collection_id", "collections", primary_key=True),
    Column("revision", Serial, primary_key=True),
    Column("case_id", Serial, primary_key=True),
)

jobs = Table(
    "jobs",
    schema,
    Column("id", Text, primary_key=True),
    part_of("collection_id", "collections"),
    required("kind", Text),
    required("state", Text),
    required("stage", Text),
    required("done", Integer, default=0),
    required("total", Integer, default=0),
    required("request", Json),
    required("counts", Json, default=dict),
    Column("result", Json),
    Column("awaits", Json),  # What the live model must have caught up with.
    Column("patient", Text),  # The pseudonym, if the job is about one patient.
    required("created_at", Moment, default=now),
    Column("finished_at", Moment),
    Index(None, "collection_id", "created_at"),
    Index(None, "collection_id", "state"),
)

# What a job has to say about single items.
remarks = numbered(
    "remarks",
    part_of("job_id", "jobs"),
    required("outcome", Text),
    required("item", Text),
    required("code", Text),
    required("message", Text),
    Column("patient", Text, index=True),
    Index(None, "job_id", "outcome", "id"),
)

# Work that is not yet done. A task with no job keeps its collection's model up to date.
tasks = Table(
    "tasks",
    schema,
    Column("id", Text, primary_key=True),
    part_of("collection_id", "collections"),
    part_of("job_id", "jobs", nullable=True, index=True),
    required("kind", Text),
    required("arguments", Json),
    required("attempts", Integer, default=0),
    Index(None, "collection_id", "job_id"),
)

workers = Table(
    "workers", schema, Column("id", Text, primary_key=True), required("beats", Serial, default=0)
)

# Archives on their way in: in parts, or whole and waiting for a job to read them.
uploads = Table(
    "uploads",
    schema,
    Column("id", Text, primary_key=True),
    part_of("collection_id", "collections", index=True),
    Column("job_id", Text),
    required("touched_at", Moment, default=now),
)

# Deleted collections whose blobs may still be in the store.
remains = Table(
    "remains", schema, Column("collection_id", Serial, primary_key=True, autoincrement=False)
)

keys = Table(
    "keys",
    schema,
    Column("id", Text, primary_key=True),
    required("name", Text),
    required("digest", Text, unique=True),
    required("scopes", Json),
    Column("collections", Json),  # None means all.
    required("created_at", Moment, default=now),
    Column("revoked_at", Moment),
)

audit = numbered(
    "audit",
    required("at", Moment),
    Column("key_id", Text),
    Column("address", Text),
    required("action", Text),
    Column("collection", Text),
    required("status", Integer),
    required("case_ids", Json),  # Row ids, which say nothing of a case once it is deleted.
)
