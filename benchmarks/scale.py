"""Fitting and serving as a collection grows to a million synthetic cases."""

import multiprocessing
from concurrent.futures import ProcessPoolExecutor
from itertools import count
from pathlib import Path

import numpy as np

from benchmarks import index_speed
from benchmarks.perturbed import MOST, SLICES_PER_PATIENT, Perturbed
from benchmarks.service_speed import COLLECTION
from benchmarks.timing import Row, clock
from benchmarks.workload import Case
from casekin_indexing.services.backend import open_backend
from casekin_indexing.services.live import LiveModels
from casekin_indexing.services.model import fit_model
from casekin_indexing.services.recipes import Document, load_recipe
from casekin_indexing.settings import Settings
from tests.support.server import Process, Server, finished

FITTED_SIZES = (3_000, 30_000, 300_000)
QUERIES = 100
_REPEATS = 30


def measure(
    data_dir: Path, queries: list[Case], largest: int = MOST
) -> tuple[list[Row], str, list[dict[str, str]]]:
    """Grow the collection in `data_dir`. Gives the race with FAISS, its note, and the figures."""
    lines, stored = [], 0
    with open_backend(Settings(data_dir=data_dir), "tool") as backend:
        _, live = LiveModels(backend).current(COLLECTION)
        perturbed = Perturbed.of(backend, live)
        for size in (*(size for size in FITTED_SIZES if size < largest), largest):
            wanted = max(stored + 1, size - len(perturbed.real))
            for numbers, vectors in perturbed.projected(live, range(stored, wanted)):
                perturbed.store(backend, live, numbers, vectors)
            stored = wanted
            fitted = _fit_apart(perturbed, live.recipe.document, size)
            lines.append(
                {"Cases": f"{size:,}", **fitted, **_serve(data_dir, queries, last=size == largest)}
            )
            print(lines[-1], flush=True)
        row, note = index_speed.measure(backend, queries[:QUERIES])
    return [row], note, lines


def _fit_apart(perturbed: Perturbed, recipe: Document, size: int) -> dict[str, str]:
    """In a process of its own, so that its peak memory is the fit's."""
    if size not in FITTED_SIZES:
        return {"Fit, s": "", "Fit, MB": ""}
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(_fit, perturbed, recipe, size).result()


def _fit(perturbed: Perturbed, recipe: Document, size: int) -> dict[str, str]:
    cases = {
        "case_ids": range(size),
        "labels": [perturbed.parent(number).label_key for number in range(size)],
        "groups": [number // SLICES_PER_PATIENT for number in range(size)],
    }
    milliseconds = clock(lambda: fit_model(load_recipe(recipe), perturbed.read, **cases))
    return {"Fit, s": f"{milliseconds / 1000:.1f}", "Fit, MB": _peak_megabytes("self")}


def _serve(data_dir: Path, queries: list[Case], *, last: bool) -> dict[str, str]:
    server = Server(data_dir, "--no-worker")
    starting = clock(server.start)
    try:
        with server.client() as client:
            turns = count()

            def search(**options: object) -> None:
                client.search(COLLECTION, **queries[next(turns) % len(queries)].files, **options)

            def page(cursor: int) -> None:
                client.request(
                    "GET", f"/v1/collections/{COLLECTION}/cases", params={"cursor": cursor}
                )

            end = (
                Perturbed.row_id(client.collection(COLLECTION).cases)
                - client.collection(COLLECTION).model.cases
            )
            figures = {
                "Start, s": f"{starting / 1000:.1f}",
                "First search, ms": f"{clock(search):.0f}",
                "Search, ms": _median(search),
                "With a 0.1% filter, ms": _median(lambda: search(filter={"shard": 7})),
                "First page, ms": _median(lambda: page(0)),
                "Last page, ms": _median(lambda: page(end - 101)),
                "Add one, then search, ms": "",
                "Delete one, then search, ms": "",
            }
            if last:  # An added case takes the next row id, which the synthetic ones would need.
                with Process(data_dir, "worker"):
                    for example in queries[:3]:  # The worker loads its model for the first.
                        adding = clock(
                            lambda e=example: (
                                finished(client, client.add_case(COLLECTION, id="one", **e.files)),
                                search(),
                            )
                        )
                        deleting = clock(lambda: (client.delete_case(COLLECTION, "one"), search()))
                figures["Add one, then search, ms"] = f"{adding:.0f}"
                figures["Delete one, then search, ms"] = f"{deleting:.0f}"
            return figures | {"API process, MB": _peak_megabytes(server.process.pid)}
    finally:
        server.stop()


def _median(call) -> str:
    return f"{np.median([clock(call) for _ in range(_REPEATS)]):.0f}"


def _peak_megabytes(process: int | str) -> str:
    status = Path(f"/proc/{process}/status").read_text()
    return f"{int(status.partition('VmHWM:')[2].split()[0]) / 1024:,.0f}"
