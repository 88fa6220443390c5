"""Whether the shared storage answers, and how much work is waiting in it."""

import math

import sqlalchemy as sa

from casekin_indexing.services.backend import Backend
from casekin_indexing.services.inbox.entries import IS_WAITING
from casekin_indexing.services.jobs import IS_OPEN
from casekin_indexing.storage.blobs import MARK, MissingBlob
from casekin_indexing.storage.outage import Outage
from casekin_indexing.storage.tables import jobs, tasks, workers

_COUNT = sa.select(sa.func.count())
GAUGES = {
    "open_jobs": ("Jobs that are queued or running.", _COUNT.select_from(jobs).where(IS_OPEN)),
    "tasks": ("Tasks that are queued or running.", _COUNT.select_from(tasks)),
    "inbox_waiting": ("Series, outlines and labels that wait.", _COUNT.where(IS_WAITING)),
    "workers": ("Workers that have not been found dead.", _COUNT.select_from(workers)),
}


def check_storage(backend: Backend) -> None:
    with backend.database.reading() as connection:
        connection.execute(sa.select(workers).limit(1))
    try:
        backend.blobs.get(MARK)
    except MissingBlob as error:
        raise Outage.of("store", error) from error


def read_gauge(backend: Backend, name: str) -> float:
    try:
        with backend.database.reading() as connection:
            return connection.scalars(GAUGES[name][1]).one()
    except Outage:
        return math.nan
