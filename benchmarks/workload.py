"""A manifest of outlined 2-D images, as cases to send and queries to ask."""

import csv
import io
import random
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from casekin_indexing.batches.items import BatchOptions
from casekin_indexing.batches.local import local_items
from tests.support.collections import zipped

HELD_OUT_SHARE = 0.1


@dataclass(frozen=True)
class Case:
    id: str
    label: str
    patient: str | None
    image: bytes
    mask: bytes
    suffixes: tuple[str, str]

    @property
    def files(self) -> dict[str, bytes]:
        return {"image": self.image, "mask": self.mask}


@dataclass(frozen=True)
class Workload:
    archive: bytes
    size: int
    queries: list[Case]


def manifest_cases(manifest: Path) -> list[Case]:
    cases = []
    for item, image, mask in local_items(manifest, BatchOptions()):
        if mask is None or item.label is None:
            raise SystemExit(f"{item.name} needs a mask and a label for this benchmark.")
        content, suffixes = (image.read_bytes(), mask.read_bytes()), (image.suffix, mask.suffix)
        cases.append(Case(f"case-{len(cases)}", item.label, item.patient, *content, suffixes))
    return cases


def as_batch(cases: Sequence[Case]) -> bytes:
    files, table = {}, io.StringIO()
    rows = csv.writer(table)
    rows.writerow(["id", "image", "mask", "label", "patient"])
    for case in cases:
        image, mask = f"images/{case.id}{case.suffixes[0]}", f"masks/{case.id}{case.suffixes[1]}"
        files |= {image: case.image, mask: case.mask}
        rows.writerow([case.id, image, mask, case.label, case.patient])
    return zipped(files | {"manifest.csv": table.getvalue()})


def read_workload(manifest: Path) -> Workload:
    """A collection, and queries of other patients."""
    cases, draw = manifest_cases(manifest), random.Random(0)
    patients = sorted({case.patient or case.id for case in cases})
    held_out = set(draw.sample(patients, max(1, round(HELD_OUT_SHARE * len(patients)))))
    known, queries = (
        [case for case in cases if ((case.patient or case.id) in held_out) == held]
        for held in (False, True)
    )
    draw.shuffle(queries)
    return Workload(as_batch(known), len(known), queries)
