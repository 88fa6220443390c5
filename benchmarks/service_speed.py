"""Ingest and search over HTTP: Casekin's default recipe, then the home-made service.

Each has the machine to itself, and every core. Times are by the clock, as the client sees them.
"""

import os
import socket
import subprocess
import sys
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import httpx
import numpy as np
from sklearn.metrics import average_precision_score

from benchmarks.timing import Row, clock
from benchmarks.workload import Case, Workload
from tests.support.collections import send_batch
from tests.support.server import ADMIN_KEY, Server, finished

COLLECTION = "benchmark"
TIMED_QUERIES = 200
SCORED_QUERIES = 100
CLIENTS = 4
PEER = "FastAPI, transformers at 224 px, flat FAISS"


@dataclass(frozen=True)
class Run:
    milliseconds: dict[str, float]
    mean_average_precision: float


def measure(workload: Workload, data_dir: Path) -> tuple[list[Row], str]:
    """The rows, and a sentence on accuracy. Casekin's collection is left in `data_dir`."""
    with Server(data_dir) as server, server.client() as client:
        client.create_collection(COLLECTION, "default")
        key = {"Authorization": f"Bearer {ADMIN_KEY}"}
        with httpx.Client(
            base_url=f"{server.url}/v1/collections/{COLLECTION}", headers=key, timeout=60
        ) as http:
            ours = _run(
                workload,
                http,
                lambda: finished(client, send_batch(client, COLLECTION, workload.archive)),
            )
    with _homemade_service() as http:
        theirs = _run(
            workload,
            http,
            lambda: http.post("/batches", files={"archive": workload.archive}).raise_for_status(),
        )
    rows = [
        Row(what=what, peer=PEER, ours_ms=ms, peer_ms=theirs.milliseconds[what])
        for what, ms in ours.milliseconds.items()
    ]
    scored = min(SCORED_QUERIES, len(workload.queries))
    return rows, (
        f"Both services held {workload.size:,} cases. On {scored} queries of other patients, "
        f"mAP was {ours.mean_average_precision:.1%} for Casekin and "
        f"{theirs.mean_average_precision:.1%} for the peer."
    )


def _run(workload: Workload, http: httpx.Client, ingest: Callable[[], object]) -> Run:
    def search(query: Case, **fields: int) -> list[dict]:
        return (
            http.post("/search", files=query.files, data=fields).raise_for_status().json()["hits"]
        )

    def average_precision(query: Case) -> float:
        hits = search(query, k=min(workload.size, 10_000), per_patient=0)
        return average_precision_score(
            [hit["label"] == query.label for hit in hits], -np.arange(len(hits))
        )

    def ingest_until_searchable() -> None:
        ingest()
        if len(search(workload.queries[0], k=10, per_patient=0)) != 10:
            raise SystemExit(f"{http.base_url} did not give ten hits.")

    ingesting = clock(ingest_until_searchable)
    accuracy = np.mean([average_precision(query) for query in workload.queries[:SCORED_QUERIES]])
    queries = workload.queries[-TIMED_QUERIES:]
    latencies = [clock(search, query) for query in queries]
    with ThreadPoolExecutor(CLIENTS) as pool:
        crowded = clock(lambda: list(pool.map(search, queries)))
    milliseconds = {
        "Search over HTTP, median": float(np.median(latencies)),
        "Search over HTTP, 95th percentile": float(np.percentile(latencies, 95)),
        f"Search over HTTP, {CLIENTS} clients, time per search": crowded / len(queries),
        "Batch ingest over HTTP until searchable, per case": ingesting / workload.size,
    }
    return Run(milliseconds, float(accuracy))


@contextmanager
def _homemade_service() -> Iterator[httpx.Client]:
    # Without the caps that this process runs under, so that PyTorch takes every core.
    environment = {name: value for name, value in os.environ.items() if "_THREADS" not in name}
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = [
        sys.executable,
        "-m",
        "uvicorn",
        "benchmarks.homemade_service:app",
        "--port",
        str(port),
    ]
    with subprocess.Popen([*command, "--log-level", "warning"], env=environment) as process:
        transport = httpx.HTTPTransport(retries=8)
        try:
            with httpx.Client(
                base_url=f"http://127.0.0.1:{port}", transport=transport, timeout=3600
            ) as http:
                http.get("/openapi.json").raise_for_status()
                yield http
        finally:
            process.terminate()
