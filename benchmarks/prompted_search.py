"""What searching from a click or a box costs a recipe, against searching from the true mask.

python -m benchmarks.prompted_search MANIFEST --queries fold=4,5 [--recipe default]

The model is fitted on the other rows, with their true masks.
"""

import argparse
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import numpy as np
from rich.console import Console
from rich.table import Table
from sklearn.metrics import average_precision_score

from benchmarks.prompts import Condition, click, loose_box, manifest_lesions
from casekin_indexing.arrays import Floats, Rows
from casekin_indexing.imaging.lesion import Lesion
from casekin_indexing.imaging.region import Region
from casekin_indexing.imaging.segmentation.prompted import outline
from casekin_indexing.imaging.selection import Prompt
from casekin_indexing.retrieval.metric import Training
from casekin_indexing.services.describing import Describer, Subject, as_rows, working_grid
from casekin_indexing.services.recipes import DEFAULT_RECIPE, Recipe, choose_recipe


def measure(manifest: Path, queries: Condition, recipe: Recipe) -> dict[str, Floats]:
    """For each way to give the region, every query's average precision."""
    cases = [case for case in manifest_lesions(manifest) if case[0].label]
    asked = [case for case in cases if queries.holds(case[0])]
    known = [case for case in cases if not queries.holds(case[0])]
    if not (asked and known):
        raise SystemExit("--queries must match some of the labelled rows, and not all of them.")
    patients = [item.patient or item.name for item, _, _ in known]
    if shared := set(patients) & {item.patient for item, _, _ in asked}:
        raise SystemExit(f"--queries splits {len(shared)} patients. Choose folds that split none.")
    names, labels = np.unique([str(item.label) for item, _, _ in known], return_inverse=True)
    grid = working_grid([lesion.spacing_mm for _, lesion, _ in known])

    def region(lesion: Lesion, prompt: Prompt | None = None) -> Region:
        section = lesion.described_sections[0]
        if prompt:
            section = replace(section, mask=outline(section.pixels, prompt))
        return Subject([section], lesion.spacing_mm, lesion.calibrated, {}).regions(grid)[0]

    recipe.prepare()
    shuffled = np.random.default_rng(0).permutation(len(known))
    describers = [
        Describer(each, each.fit([region(known[i][1]) for i in shuffled[: each.sample_size]]))
        for each in recipe.descriptors
    ]

    def describe(one: Region) -> list[Floats]:
        return [describer([one]) for describer in describers]

    def features(described: list[list[Floats]]) -> list[Rows]:
        return list(map(as_rows, recipe.descriptors, zip(*described, strict=True)))

    stored = [describe(region(lesion)) for _, lesion, _ in known]
    space = recipe.metric.fit(
        Training(
            read=lambda rows: features([stored[row] for row in rows]),
            labels=labels,
            groups=np.unique(patients, return_inverse=True)[1],
            aspects=[descriptor.aspect for descriptor in recipe.descriptors],
        )
    )
    placed = space.place(space.project(features(stored)), labels)

    described = defaultdict(list)
    for _, lesion, rng in asked:
        truth = lesion.described_sections[0].mask
        for name, prompt in {
            "true mask": None,
            "loose box, segmented": Prompt(box=loose_box(truth, rng), segmenter="default"),
            "click": Prompt(point=click(truth, rng)),
        }.items():
            described[name].append(describe(region(lesion, prompt)))
    relevant = [names[labels] == item.label for item, _, _ in asked]
    distances = {
        name: space.distances(space.project(features(rows)), placed)
        for name, rows in described.items()
    }
    return {
        name: np.array(list(map(average_precision_score, relevant, -rows)))
        for name, rows in distances.items()
    }


def show(precisions: dict[str, Floats]) -> None:
    table = Table("Region", "Queries", "mAP %", "Points lost")
    for name, values in precisions.items():
        lost = 100 * (precisions["true mask"] - values).mean()
        table.add_row(name, str(len(values)), f"{100 * values.mean():.1f}", f"{lost:.1f}")
    Console().print(table)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("manifest", type=Path)
    parser.add_argument("--queries", type=Condition.parse, required=True, metavar="COLUMN=VALUES")
    parser.add_argument("--recipe", default=DEFAULT_RECIPE)
    arguments = parser.parse_args()
    show(measure(arguments.manifest, arguments.queries, choose_recipe(arguments.recipe)))
