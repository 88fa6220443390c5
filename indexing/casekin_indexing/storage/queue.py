"""Tasks: a row that says what to do, and a DBOS workflow that sees it done."""

import uuid
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa
from dbos import (
    DBOS,
    DBOSClient,
    DBOSPortableJSONSerializer,
    EnqueueOptions,
    WorkflowSerializationFormat,
)

from casekin_indexing.storage.database import Database
from casekin_indexing.storage.tables import tasks

APPLICATION = "casekin"
# DBOS resumes only workflows of its own version. Ours take one task id, in every release.
APPLICATION_VERSION = "1"
WORKFLOW = "run_task"

SHORT_QUEUE = "short"
LONG_QUEUE = "long"
"""For tasks that take minutes, so that they hold up no ingest."""
LONG_KINDS = ("evaluate", "pull")


@dataclass(frozen=True)
class Task:
    id: str
    collection_id: int
    job_id: str | None
    kind: str
    arguments: Mapping[str, Any]
    attempts: int
    """Before this one. Each ended with the death of its worker."""


def migrate_queue(database: Database) -> None:
    DBOS.migrate(database.url.render_as_string(hide_password=False))


class Queue:
    def __init__(self, database: Database) -> None:
        self._client = DBOSClient(
            system_database_engine=database.engine,
            serializer=DBOSPortableJSONSerializer(),
            application_name=APPLICATION,
            lazy=True,
        )

    def add(
        self,
        connection: sa.Connection,
        kind: str,
        arguments: Sequence[Mapping[str, Any]],
        *,
        collection_id: int,
        job_id: str | None = None,
        delay_seconds: float | None = None,
    ) -> None:
        """Queue one task for each set of arguments, if the caller's transaction commits."""
        for position, values in enumerate(arguments):
            row = {"collection_id": collection_id, "job_id": job_id, "arguments": values}
            task_id = uuid.uuid4().hex
            connection.execute(sa.insert(tasks), {"id": task_id, "kind": kind, **row})
            # The head of a small job goes before the tail of a large one.
            self.dispatch(connection, task_id, kind, position + 1, delay_seconds)

    def dispatch(
        self,
        connection: sa.Connection,
        task_id: str,
        kind: str,
        priority: int = 1,
        delay_seconds: float | None = None,
    ) -> None:
        """Start a task's workflow, unless it has one."""
        options: EnqueueOptions = {
            "workflow_name": WORKFLOW,
            "workflow_id": task_id,
            "queue_name": LONG_QUEUE if kind in LONG_KINDS else SHORT_QUEUE,
            "app_version": APPLICATION_VERSION,
            "priority": priority,
            "serialization_type": WorkflowSerializationFormat.PORTABLE,
        }
        if delay_seconds is not None:
            options["delay_seconds"] = delay_seconds
        self._client.enqueue_in_transaction(connection, options, task_id)
