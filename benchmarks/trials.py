"""What the fault, soak and fairness runs share: their cases, their options and their verdict."""

import argparse
import csv
import io
import random
import sys
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

from casekin_app.client import Client
from casekin_app.schemas.jobs import Job
from casekin_indexing.batches.items import BatchOptions
from casekin_indexing.batches.local import local_items
from tests.support.collections import send_batch, zipped


@dataclass(frozen=True)
class Case:
    id: str
    label: str | None
    patient: str | None
    image: bytes
    mask: bytes
    suffixes: tuple[str, str]

    @property
    def files(self) -> dict[str, bytes]:
        return {"image": self.image, "mask": self.mask}


def parser(description: str, *, cases: int | None) -> argparse.ArgumentParser:
    options = argparse.ArgumentParser(description=description)
    options.add_argument("manifest", type=Path, help="Of 2-D images with masks.")
    options.add_argument("--cases", type=int, default=cases, help=f"By default, {cases or 'all'}.")
    options.add_argument("--recipe", default="default", help="A built-in recipe's name.")
    return options


def read_cases(manifest: Path, count: int | None) -> list[Case]:
    """A fixed sample, in a shuffled order."""
    items = list(local_items(manifest, BatchOptions()))
    if count and count > len(items):
        raise SystemExit(f"This needs {count:,} cases, and {manifest} has {len(items):,}.")
    cases = []
    for item, image, mask in random.Random(0).sample(items, count or len(items)):
        if mask is None:
            raise SystemExit(f"{item.name} needs a mask for this benchmark.")
        content, suffixes = (image.read_bytes(), mask.read_bytes()), (image.suffix, mask.suffix)
        cases.append(Case(f"case-{len(cases)}", item.label, item.patient, *content, suffixes))
    return cases


def send_one(client: Client, collection: str, case: Case) -> Job:
    return client.add_case(
        collection, id=case.id, label=case.label, patient=case.patient, **case.files
    )


def send_all(client: Client, collection: str, cases: Sequence[Case]) -> Job:
    files, table = {}, io.StringIO()
    rows = csv.writer(table)
    rows.writerow(["id", "image", "mask", "label", "patient"])
    for case in cases:
        image, mask = f"images/{case.id}{case.suffixes[0]}", f"masks/{case.id}{case.suffixes[1]}"
        files |= {image: case.image, mask: case.mask}
        rows.writerow([case.id, image, mask, case.label, case.patient])
    return send_batch(client, collection, zipped(files | {"manifest.csv": table.getvalue()}))


def cpu_seconds(pid: int) -> float:
    """Of a process and all its descendants, those that have ended too."""
    return _over_family(pid, lambda process: sum(process.cpu_times()[:4]))


def megabytes(pid: int) -> float:
    """The resident memory of a process and all its descendants."""
    return _over_family(pid, lambda process: process.memory_info().rss / 2**20)


def _over_family(pid: int, measure: Callable[[psutil.Process], float]) -> float:
    parent = psutil.Process(pid)
    total = measure(parent)
    for child in parent.children(recursive=True):
        with suppress(psutil.NoSuchProcess):
            total += measure(child)
    return total


def conclude(checks: Mapping[str, bool]) -> None:
    for claim, holds in checks.items():
        print("ok    " if holds else "FAILED", claim)
    sys.exit(not all(checks.values()))
