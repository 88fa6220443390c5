"""A manifest of outlined 2-D images, divided into a collection and queries of other patients."""

import csv
import io
import random
import zipfile
from dataclasses import dataclass
from pathlib import Path

from casekin_indexing.batches.items import BatchOptions
from casekin_indexing.batches.local import local_items

HELD_OUT_SHARE = 0.1


@dataclass(frozen=True)
class Example:
    image: bytes
    mask: bytes
    label: str

    @property
    def files(self) -> dict[str, bytes]:
        return {"image": self.image, "mask": self.mask}


@dataclass(frozen=True)
class Workload:
    archive: bytes
    size: int
    queries: list[Example]


def read_workload(manifest: Path) -> Workload:
    items = list(local_items(manifest, BatchOptions()))
    patients = sorted({item.patient or item.name for item, _, _ in items})
    draw = random.Random(0)
    held_out = set(draw.sample(patients, max(1, round(HELD_OUT_SHARE * len(patients)))))
    file, table, queries = io.BytesIO(), io.StringIO(), []
    rows = csv.writer(table)
    rows.writerow(["id", "image", "mask", "label", "patient"])
    with zipfile.ZipFile(file, "w") as archive:
        for number, (item, image, mask) in enumerate(items):
            if mask is None or item.label is None:
                raise SystemExit(f"{item.name} needs a mask and a label for this benchmark.")
            example = Example(image.read_bytes(), mask.read_bytes(), item.label)
            if (item.patient or item.name) in held_out:
                queries.append(example)
                continue
            names = f"images/{number}{image.suffix}", f"masks/{number}{mask.suffix}"
            archive.writestr(names[0], example.image)
            archive.writestr(names[1], example.mask)
            rows.writerow([number, *names, item.label, item.patient])
        archive.writestr("manifest.csv", table.getvalue())
    draw.shuffle(queries)
    return Workload(file.getvalue(), len(items) - len(queries), queries)
