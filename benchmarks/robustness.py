"""How a live model copes with a rough region and with foreign images, through the HTTP API.

python -m benchmarks.robustness MANIFEST --held-out fold=4 [--held-out fold=5] [--foreign FOLDER]

For each --held-out, the other rows become a collection. The held-out ones search it from their
true mask, a loose box and a click, and so do the foreign images, from whatever region they have.
"""

import argparse
import csv
import tempfile
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np

from benchmarks.prompts import Condition, click, loose_box
from benchmarks.service import connected, ingested
from casekin_app.cli.collections import read_recipe
from casekin_app.cli.output import progress_bar, show_table
from casekin_app.client import Client
from casekin_app.reports.figures import percent
from casekin_app.schemas.common import RecipeChoice
from casekin_app.schemas.search import SearchResult
from casekin_indexing.batches.items import BatchOptions, Item
from casekin_indexing.batches.labels import label_key
from casekin_indexing.batches.local import local_items
from casekin_indexing.imaging.read import read_lesions
from casekin_indexing.imaging.source import Source
from casekin_indexing.retrieval.scores import score_rankings

Row = tuple[Item, Source, Source | None]

TRUE_MASK = "true mask"
_MOST_HITS = 10_000


@dataclass
class Findings:
    """By kind of query, a value for each query."""

    precisions: dict[str, list[float]] = field(default_factory=lambda: defaultdict(list))
    flagged: dict[str, list[bool]] = field(default_factory=lambda: defaultdict(list))

    def note(self, kind: str, result: SearchResult, label: str | None = None) -> None:
        self.flagged[kind].append(any(w.code == "out_of_distribution" for w in result.warnings))
        relevant = np.array([label_key(hit.label or "") == label for hit in result.hits], int)
        if relevant.any():
            distances = np.array([[hit.distance for hit in result.hits]])
            scores = score_rankings(distances, np.ones(1, int), relevant)
            self.precisions[kind].append(float(scores.average_precision[0]))


def measure(
    client: Client,
    manifest: Path,
    folds: Sequence[Condition],
    recipe: RecipeChoice,
    foreign: Sequence[Path] = (),
    most: int | None = None,
) -> Findings:
    """`most` limits the queries of each fold and of each foreign set to a random sample."""
    rows = [row for row in local_items(manifest, BatchOptions()) if row[0].label and row[2]]
    findings = Findings()
    for fold in folds:
        known, asked = _split(rows, fold)
        with (
            tempfile.TemporaryDirectory() as folder,
            ingested(client, _manifest_of(known, Path(folder)), recipe) as collection,
            progress_bar() as progress,
        ):
            queries = _sample(asked, most)
            for number, row in enumerate(queries):
                progress("searching", number, len(queries))
                for kind, query in _prompts(row, np.random.default_rng(number)).items():
                    result = client.search(collection, k=_MOST_HITS, per_patient=0, **query)
                    findings.note(kind, result, label_key(row[0].label or ""))
            for source in foreign:
                for row in _sample(list(local_items(source, BatchOptions())), most):
                    result = client.search(collection, k=1, **_as_it_is(row))
                    findings.note(f"{source}: {row[0].label or 'unlabelled'}", result)
    return findings


def _split(rows: Sequence[Row], fold: Condition) -> tuple[list[Row], list[Row]]:
    known, asked = ([row for row in rows if fold.holds(row[0]) == held] for held in (False, True))
    if not (asked and 0 < len(known) <= _MOST_HITS):
        raise SystemExit(
            f"--held-out must match some of the rows that have a label and a mask, and leave 1 to "
            f"{_MOST_HITS:,}. It matches {len(asked):,} and leaves {len(known):,}."
        )
    if shared := {row[0].patient for row in known} & {row[0].patient for row in asked} - {None}:
        raise SystemExit(f"--held-out splits {len(shared)} patients. Choose folds that split none.")
    return known, asked


def _manifest_of(rows: Sequence[Row], folder: Path) -> Path:
    def located(source: Source | None, name: str) -> Path:
        if isinstance(source, Path):
            return source.resolve()
        (folder / name).write_bytes(source or b"")
        return folder / name

    manifest = folder / "manifest.csv"
    with manifest.open("w", newline="", encoding="utf-8") as file:
        table = csv.writer(file)
        table.writerow(["id", "image", "mask", "label", "patient", "spacing_mm"])
        for number, (item, image, mask) in enumerate(rows):
            files = located(image, f"image-{number}"), located(mask, f"mask-{number}")
            table.writerow([number, *files, item.label, item.patient, _spacing(item)])
    return manifest


def _prompts(row: Row, rng: np.random.Generator) -> dict[str, dict[str, Any]]:
    item, image, mask = row
    section = read_lesions(image, mask, item.selection)[0].described_sections[0]
    rough = {"image": image, "spacing_mm": _spacing(item), "slice": section.number}
    box = loose_box(section.mask, rng)
    return {
        TRUE_MASK: _as_it_is(row),
        "loose box": {**rough, "box": box},
        "loose box, segmented": {**rough, "box": box, "segmenter": "default"},
        "click": {**rough, "point": click(section.mask, rng)},
    }


def _as_it_is(row: Row) -> dict[str, Any]:
    """A collection of lesions asks for a region, so an image without a mask is boxed whole."""
    item, image, mask = row
    query = {"image": image, "spacing_mm": _spacing(item)}
    if mask is not None:
        return {**query, "mask": mask}
    section = read_lesions(image, None, item.selection)[0].described_sections[0]
    height, width = section.mask.shape
    return {**query, "slice": section.number, "box": (0, 0, width, height)}


def _spacing(item: Item) -> str | None:
    spacing = item.selection.spacing_mm
    return None if spacing is None else " x ".join(map(str, spacing))


def _sample(rows: Sequence[Row], most: int | None) -> list[Row]:
    return [rows[at] for at in np.random.default_rng(0).permutation(len(rows))[:most]]


def show(findings: Findings) -> None:
    maps = {kind: fmean(values) for kind, values in findings.precisions.items()}
    rows = []
    for kind, flags in findings.flagged.items():
        lost = maps[TRUE_MASK] - maps[kind] if kind in maps else None
        rows.append([kind, len(flags), *map(percent, (maps.get(kind), lost, fmean(flags)))])
    show_table(["Query", "Queries", "mAP %", "Points lost", "Out of distribution %"], rows)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("manifest", type=Path)
    add("--held-out", type=Condition.parse, action="append", required=True, metavar="COLUMN=VALUES")
    add("--recipe", type=read_recipe, default="default", help="a name or a JSON file")
    add("--foreign", type=Path, action="append", default=[], help="a manifest or a folder")
    add("--most", type=int, help="sample this many queries of each fold and foreign set")
    given = parser.parse_args()
    with connected() as api:
        show(measure(api, given.manifest, given.held_out, given.recipe, given.foreign, given.most))
