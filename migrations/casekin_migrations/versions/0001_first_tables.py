"""The first tables."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None

SERIAL = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
MOMENT = sa.DateTime(timezone=True)
ORDERED = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")


def upgrade() -> None:
    op.create_table(
        "audit",
        sa.Column("id", SERIAL, nullable=False),
        sa.Column("at", MOMENT, nullable=False),
        sa.Column("key_id", sa.Text(), nullable=True),
        sa.Column("address", sa.Text(), nullable=True),
        sa.Column("action", sa.Text(), nullable=False),
        sa.Column("collection", sa.Text(), nullable=True),
        sa.Column("status", sa.Integer(), nullable=False),
        sa.Column("case_ids", sa.JSON(), nullable=False),
        sa.PrimaryKeyConstraint("id", name="pk_audit"),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "collections",
        sa.Column("id", SERIAL, nullable=False),
        sa.Column("name", ORDERED, nullable=False),
        sa.Column("recipe", sa.JSON(), nullable=False),
        sa.Column("independent_cases", sa.Boolean(), nullable=False),
        sa.Column("model_id", SERIAL, nullable=True),
        sa.Column("grid_mm", sa.Double(), nullable=True),
        sa.Column("basis_cases", sa.Integer(), nullable=False),
        sa.Column("revision", SERIAL, nullable=False),
        sa.Column("edits", SERIAL, nullable=False),
        sa.Column("demands", sa.Integer(), nullable=False),
        sa.Column("created_at", MOMENT, nullable=False),
        sa.PrimaryKeyConstraint("id", name="pk_collections"),
        sa.UniqueConstraint("name", name="uq_collections_name"),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "keys",
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("digest", sa.Text(), nullable=False),
        sa.Column("scopes", sa.JSON(), nullable=False),
        sa.Column("collections", sa.JSON(), nullable=True),
        sa.Column("created_at", MOMENT, nullable=False),
        sa.Column("revoked_at", MOMENT, nullable=True),
        sa.PrimaryKeyConstraint("id", name="pk_keys"),
        sa.UniqueConstraint("digest", name="uq_keys_digest"),
    )
    op.create_table(
        "remains",
        sa.Column("collection_id", SERIAL, autoincrement=False, nullable=False),
        sa.PrimaryKeyConstraint("collection_id", name="pk_remains"),
    )
    op.create_table(
        "secrets",
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("value", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("name", name="pk_secrets"),
    )
    op.create_table(
        "workers",
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("beats", SERIAL, nullable=False),
        sa.PrimaryKeyConstraint("id", name="pk_workers"),
    )
    op.create_table(
        "changes",
        sa.Column("collection_id", SERIAL, nullable=False),
        sa.Column("revision", SERIAL, nullable=False),
        sa.Column("case_id", SERIAL, nullable=False),
        sa.ForeignKeyConstraint(
            ["collection_id"],
            ["collections.id"],
            name="fk_changes_collection_id",
            ondelete="CASCADE",
        ),
        sa.PrimaryKeyConstraint("collection_id", "revision", "case_id", name="pk_changes"),
    )
    op.create_table(
        "descriptors",
        sa.Column("id", SERIAL, nullable=False),
        sa.Column("collection_id", SERIAL, nullable=False),
        sa.Column("key", sa.Text(), nullable=False),
        sa.Column("grid_mm", sa.Double(), nullable=True),
        sa.Column("vocabulary", sa.Text(), nullable=True),
        sa.Column("fitted_on", sa.JSON(), nullable=False),
        sa.Column("covered", SERIAL, nullable=False),
        sa.Column("retired", sa.Boolean(), nullable=False),
        sa.ForeignKeyConstraint(
            ["collection_id"],
            ["collections.id"],
            name="fk_descriptors_collection_id",
            ondelete="CASCADE",
        ),
        sa.PrimaryKeyConstraint("id", name="pk_descriptors"),
        sqlite_autoincrement=True,
    )
    op.create_index("ix_descriptors_collection_id", "descriptors", ["collection_id"])
    op.create_table(
        "images",
        sa.Column("id", SERIAL, nullable=False),
        sa.Column("collection_id", SERIAL, nullable=False),
        sa.Column("digest", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(
            ["collection_id"],
            ["collections.id"],
            name="fk_images_collection_id",
            ondelete="CASCADE",
        ),
        sa.PrimaryKeyConstraint("id", name="pk_images"),
        sa.UniqueConstraint("collection_id", "digest", name="uq_images_collection_id_digest"),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "jobs",
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("collection_id", SERIAL, nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("state", sa.Text(), nullable=False),
        sa.Column("stage", sa.Text(), nullable=False),
        sa.Column("done", sa.Integer(), nullable=False),
        sa.Column("total", sa.Integer(), nullable=False),
        sa.Column("request", sa.JSON(), nullable=False),
        sa.Column("counts", sa.JSON(), nullable=False),
        sa.Column("result", sa.JSON(), nullable=True),
        sa.Column("awaits", sa.JSON(), nullable=True),
        sa.Column("patient", sa.Text(), nullable=True),
        sa.Column("created_at", MOMENT, nullable=False),
        sa.Column("finished_at", MOMENT, nullable=True),
        sa.ForeignKeyConstraint(
            ["collection_id"], ["collections.id"], name="fk_jobs_collection_id", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("id", name="pk_jobs"),
    )
    op.create_index("ix_jobs_collection_id_created_at", "jobs", ["collection_id", "created_at"])
    op.create_index("ix_jobs_collection_id_state", "jobs", ["collection_id", "state"])
    op.create_table(
        "models",
        sa.Column("id", SERIAL, nullable=False),
        sa.Column("collection_id", SERIAL, nullable=False),
        sa.Column("version", sa.Integer(), nullable=False),
        sa.Column("recipe", sa.JSON(), nullable=False),
        sa.Column("descriptor_ids", sa.JSON(), nullable=False),
        sa.Column("grid_mm", sa.Double(), nullable=True),
        sa.Column("file", sa.Text(), nullable=True),
        sa.Column("cases", sa.Integer(), nullable=False),
        sa.Column("labels", sa.JSON(), nullable=False),
        sa.Column("summary", sa.JSON(), nullable=False),
        sa.Column("revision", SERIAL, nullable=False),
        sa.Column("edits", SERIAL, nullable=False),
        sa.Column("demands", sa.Integer(), nullable=False),
        sa.Column("covered", SERIAL, nullable=False),
        sa.Column("retired", sa.Boolean(), nullable=False),
        sa.Column("created_at", MOMENT, nullable=False),
        sa.ForeignKeyConstraint(
            ["collection_id"],
            ["collections.id"],
            name="fk_models_collection_id",
            ondelete="CASCADE",
        ),
        sa.PrimaryKeyConstraint("id", name="pk_models"),
        sa.UniqueConstraint("collection_id", "version", name="uq_models_collection_id_version"),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "patients",
        sa.Column("id", SERIAL, nullable=False),
        sa.Column("collection_id", SERIAL, nullable=False),
        sa.Column("pseudonym", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(
            ["collection_id"],
            ["collections.id"],
            name="fk_patients_collection_id",
            ondelete="CASCADE",
        ),
        sa.PrimaryKeyConstraint("id", name="pk_patients"),
        sa.UniqueConstraint(
            "collection_id", "pseudonym", name="uq_patients_collection_id_pseudonym"
        ),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "uploads",
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("collection_id", SERIAL, nullable=False),
        sa.Column("job_id", sa.Text(), nullable=True),
        sa.Column("touched_at", MOMENT, nullable=False),
        sa.ForeignKeyConstraint(
            ["collection_id"],
            ["collections.id"],
            name="fk_uploads_collection_id",
            ondelete="CASCADE",
        ),
        sa.PrimaryKeyConstraint("id", name="pk_uploads"),
    )
    op.create_index("ix_uploads_collection_id", "uploads", ["collection_id"])
    op.create_table(
        "cases",
        sa.Column("id", SERIAL, nullable=False),
        sa.Column("collection_id", SERIAL, nullable=False),
        sa.Column("name", ORDERED, nullable=False),
        sa.Column("patient_id", SERIAL, nullable=True),
        sa.Column("label", sa.Text(), nullable=True),
        sa.Column("label_key", sa.Text(), nullable=True),
        sa.Column("metadata", sa.JSON(), nullable=False),
        sa.Column("identifiers", sa.JSON(), nullable=False),
        sa.Column("fingerprint", ORDERED, nullable=False),
        sa.Column("spacing_mm", sa.Double(), nullable=True),
        sa.Column("calibrated", sa.Boolean(), nullable=False),
        sa.Column("whole_image", sa.Boolean(), nullable=False),
        sa.Column("region", sa.JSON(), nullable=False),
        sa.Column("problem", sa.Text(), nullable=True),
        sa.Column("job_id", sa.Text(), nullable=True),
        sa.Column("created_at", MOMENT, nullable=False),
        sa.ForeignKeyConstraint(
            ["collection_id"], ["collections.id"], name="fk_cases_collection_id", ondelete="CASCADE"
        ),
        sa.ForeignKeyConstraint(
            ["patient_id"], ["patients.id"], name="fk_cases_patient_id", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("id", name="pk_cases"),
        sa.UniqueConstraint("collection_id", "name", name="uq_cases_collection_id_name"),
        sqlite_autoincrement=True,
    )
    op.create_index("ix_cases_collection_id_fingerprint", "cases", ["collection_id", "fingerprint"])
    op.create_index("ix_cases_collection_id_id", "cases", ["collection_id", "id"])
    op.create_index(
        "ix_cases_collection_id_label_key_id", "cases", ["collection_id", "label_key", "id"]
    )
    op.create_index("ix_cases_patient_id", "cases", ["patient_id"])
    op.create_table(
        "remarks",
        sa.Column("id", SERIAL, nullable=False),
        sa.Column("job_id", sa.Text(), nullable=False),
        sa.Column("outcome", sa.Text(), nullable=False),
        sa.Column("item", sa.Text(), nullable=False),
        sa.Column("code", sa.Text(), nullable=False),
        sa.Column("message", sa.Text(), nullable=False),
        sa.Column("patient", sa.Text(), nullable=True),
        sa.ForeignKeyConstraint(
            ["job_id"], ["jobs.id"], name="fk_remarks_job_id", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("id", name="pk_remarks"),
        sqlite_autoincrement=True,
    )
    op.create_index("ix_remarks_job_id_outcome_id", "remarks", ["job_id", "outcome", "id"])
    op.create_index("ix_remarks_patient", "remarks", ["patient"])
    op.create_table(
        "tasks",
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("collection_id", SERIAL, nullable=False),
        sa.Column("job_id", sa.Text(), nullable=True),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("arguments", sa.JSON(), nullable=False),
        sa.Column("attempts", sa.Integer(), nullable=False),
        sa.ForeignKeyConstraint(
            ["collection_id"], ["collections.id"], name="fk_tasks_collection_id", ondelete="CASCADE"
        ),
        sa.ForeignKeyConstraint(
            ["job_id"], ["jobs.id"], name="fk_tasks_job_id", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("id", name="pk_tasks"),
    )
    op.create_index("ix_tasks_collection_id_job_id", "tasks", ["collection_id", "job_id"])
    op.create_index("ix_tasks_job_id", "tasks", ["job_id"])
    op.create_table(
        "descriptions",
        sa.Column("descriptor_id", SERIAL, nullable=False),
        sa.Column("case_id", SERIAL, nullable=False),
        sa.Column("data", sa.LargeBinary(), nullable=False),
        sa.ForeignKeyConstraint(
            ["case_id"], ["cases.id"], name="fk_descriptions_case_id", ondelete="CASCADE"
        ),
        sa.ForeignKeyConstraint(
            ["descriptor_id"],
            ["descriptors.id"],
            name="fk_descriptions_descriptor_id",
            ondelete="CASCADE",
        ),
        sa.PrimaryKeyConstraint("descriptor_id", "case_id", name="pk_descriptions"),
    )
    op.create_index("ix_descriptions_case_id", "descriptions", ["case_id"])
    op.create_table(
        "facts",
        sa.Column("case_id", SERIAL, nullable=False),
        sa.Column("name", ORDERED, nullable=False),
        sa.Column("collection_id", SERIAL, nullable=False),
        sa.Column("text", ORDERED, nullable=False),
        sa.Column("number", sa.Double(), nullable=True),
        sa.ForeignKeyConstraint(
            ["case_id"], ["cases.id"], name="fk_facts_case_id", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("case_id", "name", name="pk_facts"),
    )
    op.create_index(
        "ix_facts_collection_id_name_number", "facts", ["collection_id", "name", "number"]
    )
    op.create_index("ix_facts_collection_id_name_text", "facts", ["collection_id", "name", "text"])
    op.create_table(
        "outlines",
        sa.Column("case_id", SERIAL, nullable=False),
        sa.Column("slice", sa.Integer(), nullable=False),
        sa.Column("image_id", SERIAL, nullable=False),
        sa.Column("mask", sa.LargeBinary(), nullable=False),
        sa.Column("rank", sa.Integer(), nullable=True),
        sa.ForeignKeyConstraint(
            ["case_id"], ["cases.id"], name="fk_outlines_case_id", ondelete="CASCADE"
        ),
        sa.ForeignKeyConstraint(["image_id"], ["images.id"], name="fk_outlines_image_id"),
        sa.PrimaryKeyConstraint("case_id", "slice", name="pk_outlines"),
    )
    op.create_index("ix_outlines_image_id", "outlines", ["image_id"])
    op.create_table(
        "vectors",
        sa.Column("model_id", SERIAL, nullable=False),
        sa.Column("case_id", SERIAL, nullable=False),
        sa.Column("data", sa.LargeBinary(), nullable=False),
        sa.ForeignKeyConstraint(
            ["case_id"], ["cases.id"], name="fk_vectors_case_id", ondelete="CASCADE"
        ),
        sa.ForeignKeyConstraint(
            ["model_id"], ["models.id"], name="fk_vectors_model_id", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("model_id", "case_id", name="pk_vectors"),
    )
    op.create_index("ix_vectors_case_id", "vectors", ["case_id"])
