"""The tables of the inbox, where DICOM waits to be joined, and of the PACS that Casekin calls."""

from sqlalchemy import BigInteger, Boolean, Column, Index, Integer, Table, Text, UniqueConstraint

from casekin_indexing.storage.tables import Json, Moment, now, numbered, part_of, required, schema

# A series of images, an outline or a manifest's row of labels. The row is written before its
# blobs and removed after them, so that no blob is ever unaccounted for.
arrivals = numbered(
    "arrivals",
    part_of("collection_id", "collections"),
    required("kind", Text),
    Column("key", Text),  # The same whenever it is sent. None once it is discarded.
    required("trial", Text),  # The dry run that alone sees it, or else empty.
    Column("patient", Text),  # The pseudonym.
    required("identifiers", Json),
    required("anchor", Text),  # The one identifier that it is looked up by.
    required("what", Text),
    required("details", Json),
    required("revision", Integer, default=0),
    required("pushed", Boolean, default=False, index=True),  # Its quiet period is running.
    Column("code", Text),  # Why it waits. None once it has joined.
    Column("message", Text),
    required("arrived_at", Moment, default=now),
    required("expires_at", Moment),
    UniqueConstraint("collection_id", "key", "trial"),
    Index(None, "collection_id", "anchor"),
    Index(None, "collection_id", "patient"),
)

# A stripped DICOM file. Some anonymisers give all slices one UID, so content tells them apart.
instances = numbered(
    "instances",
    part_of("arrival_id", "arrivals"),
    required("uid", Text),
    required("digest", Text),
    required("size", BigInteger),
    UniqueConstraint("arrival_id", "digest"),
)

# The arrivals that a job has to join and to report on.
deliveries = Table(
    "deliveries",
    schema,
    part_of("job_id", "jobs", primary_key=True),
    part_of("arrival_id", "arrivals", primary_key=True, index=True),
    Column("item", Text),  # What the sender calls it.
)

# What a case was joined from. It outlives the arrivals, so that a resend never doubles the case.
origins = Table(
    "origins",
    schema,
    part_of("case_id", "cases", primary_key=True),
    required("series", Text, index=True),  # Keys of arrivals.
    required("outline", Text, index=True),  # Empty for a whole image.
    required("region", Text),  # The name or number that it was asked for by.
    required("instances", Integer),
    required("named", Boolean),  # Whether a manifest has given the case its id.
    Column("label_key", Text),  # The label that it was sent with, unlike one that a user set.
)

sources = Table(
    "sources",
    schema,
    Column("name", Text, primary_key=True),
    required("url", Text),
    Column("credentials", Text),  # The value of the Authorization header.
    required("created_at", Moment, default=now),
)
