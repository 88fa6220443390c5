"""Patient ids as keyed hashes. The id itself is never stored."""

import hmac
import os
import re
import unicodedata

import sqlalchemy as sa

from casekin_indexing.batches.labels import is_unknown_patient
from casekin_indexing.storage.database import Database, insert_new
from casekin_indexing.storage.tables import secrets

_PSEUDONYM = re.compile(r"p_[0-9a-f]{20}")


class Pseudonyms:
    """The key is in the database, so every process shares it and every backup holds it."""

    def __init__(self, database: Database) -> None:
        with database.writing() as connection:
            insert_new(connection, secrets, [{"name": "pseudonyms", "value": os.urandom(32)}])
            query = sa.select(secrets.c.value).where(secrets.c.name == "pseudonyms")
            self._key: bytes = connection.scalars(query).one()

    def of(self, patient: str | None) -> str | None:
        """None for an unknown patient. A pseudonym stands for itself."""
        if patient is None or is_unknown_patient(patient):
            return None
        patient = unicodedata.normalize("NFC", patient.strip())
        if _PSEUDONYM.fullmatch(patient):
            return patient
        return "p_" + hmac.digest(self._key, patient.encode(), "sha256").hex()[:20]
