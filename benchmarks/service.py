"""A server and throwaway collections, for the benchmarks that go through the HTTP API."""

import os
import tempfile
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from casekin_app.cli.output import follow, warn
from casekin_app.client import Client
from casekin_app.schemas.common import RecipeChoice
from casekin_app.schemas.jobs import Job
from tests.support.server import Server


@contextmanager
def connected() -> Iterator[Client]:
    """To `CASEKIN_URL` if it is set, and otherwise to a new server that leaves nothing behind."""
    if os.environ.get("CASEKIN_URL"):
        with Client() as client:
            yield client
        return
    with (
        tempfile.TemporaryDirectory() as folder,
        Server(Path(folder) / "data") as server,
        server.client() as client,
    ):
        yield client


@contextmanager
def ingested(client: Client, source: Path, recipe: RecipeChoice) -> Iterator[str]:
    """The name of a collection that holds a manifest's, a folder's or a ZIP's cases."""
    name = client.create_collection(f"benchmark-{uuid.uuid4().hex[:8]}", recipe).name
    try:
        job = completed(client, client.ingest(name, source))
        if job.errors:
            warn(f"{job.counts['failed']:,} items failed, the first with: {job.errors[0].message}")
        yield name
    finally:
        client.delete_collection(name)


def completed(client: Client, job: Job) -> Job:
    job = follow(client, job)
    if job.state != "succeeded":
        cause = job.errors[-1].message if job.errors else "It was cancelled."
        raise SystemExit(f"The {job.kind} job did not succeed. {cause}")
    return job
