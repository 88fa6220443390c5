"""Evaluate recipes on data sets through the HTTP API, and rewrite the docs' accuracy table.

python -m benchmarks.accuracy SETS.toml [--root FOLDER] [--set NAME] [--recipe NAME] [--redo]
python -m benchmarks.accuracy MANIFEST_OR_FOLDER [--option fold_field=fold] [--checked default]

Each result is kept, and is used again for as long as its recipe and its set's options are the same.
"""

import argparse
import json
import os
import re
import tomllib
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from pydantic import BaseModel, Field, ValidationError

from benchmarks.accuracy_table import table
from benchmarks.pages import rewrite_section
from benchmarks.service import completed, connected, ingested
from casekin_app.cli.output import warn
from casekin_app.client import ApiError, Client
from casekin_app.schemas.common import COLLECTION_NAME, Request
from casekin_app.schemas.evaluations import Evaluation

Documents = Mapping[str, Mapping[str, Any]]

_PROJECT = Path(__file__).parents[1]
_CHEAPEST_RECIPE = "zernike"  # An evaluation fits its own models, so the live one does not matter.


class DataSet(Request):
    name: str = Field(pattern=COLLECTION_NAME)
    source: Path
    note: str = ""
    recipes: list[str] | None = None
    """All the built-in ones, if left out."""
    checked: list[str] = Field(default_factory=list)
    """Those of them that are also scored with shuffled labels and blanked lesions."""
    options: dict[str, Any] = Field(default_factory=dict)
    """Fields of the evaluation call."""

    def conditions(self, recipe: Mapping[str, Any]) -> dict[str, Any]:
        return {
            "source": str(self.source.resolve()),
            "options": self.options,
            "checks": recipe["name"] in self.checked,
            "recipe": {key: part for key, part in recipe.items() if key != "summary"},
        }


class Kept(BaseModel):
    conditions: dict[str, Any]
    evaluation: Evaluation


class Results:
    """A JSON file for each recipe on each set."""

    def __init__(self, folder: Path, documents: Documents) -> None:
        self._folder, self._documents = folder, documents

    def read(self, data: DataSet, recipe: str) -> Evaluation | None:
        try:
            kept = Kept.model_validate_json(self._path(data, recipe).read_bytes())
        except (FileNotFoundError, ValidationError):
            return None
        is_current = kept.conditions == data.conditions(self._documents[recipe])
        return kept.evaluation if is_current else None

    def keep(self, data: DataSet, evaluation: Evaluation, report: str) -> None:
        (self._folder / data.name).mkdir(parents=True, exist_ok=True)
        for recipe in evaluation.recipes:
            kept = Kept(conditions=data.conditions(self._documents[recipe]), evaluation=evaluation)
            self._path(data, recipe).write_text(kept.model_dump_json(indent=1), encoding="utf-8")
            self._path(data, recipe).with_suffix(".html").write_text(report, encoding="utf-8")

    def _path(self, data: DataSet, recipe: str) -> Path:
        return self._folder / data.name / f"{recipe}.json"


def read_sets(arguments: argparse.Namespace) -> list[DataSet]:
    sets = []
    for path in arguments.sources:
        if path.suffix == ".toml":
            for entry in tomllib.loads(path.read_text(encoding="utf-8"))["set"]:
                source = (arguments.root or path.parent) / entry["source"]
                sets.append(DataSet(**{**entry, "source": source}))
        else:
            folder = path.resolve() if path.is_dir() else path.resolve().parent
            name = re.sub(r"[^A-Za-z0-9]+", "-", folder.name).strip("-")[:64] or "set"
            options = dict(arguments.option)
            sets.append(DataSet(name=name, source=path, checked=arguments.checked, options=options))
    names = [data.name for data in sets]
    if len(set(names)) < len(names):
        raise SystemExit("Two sets have one name. Name them apart in a TOML file.")
    _require_known("set", arguments.set, names)
    return sets


def batches(
    recipes: Sequence[str], documents: Documents, checked: Sequence[str]
) -> list[list[str]]:
    """Recipes that share a descriptor go into one job, which then describes the cases once."""

    def belong_together(first: str, second: str) -> bool:
        ours, theirs = (documents[name]["descriptors"] for name in (first, second))
        return (first in checked) == (second in checked) and any(each in theirs for each in ours)

    jobs: list[list[str]] = []
    for recipe in recipes:
        linked = [job for job in jobs if any(belong_together(recipe, other) for other in job)]
        jobs = [job for job in jobs if job not in linked]
        jobs.append([*(name for job in linked for name in job), recipe])
    return jobs


def run(client: Client, sets: Sequence[DataSet], arguments: argparse.Namespace) -> str:
    """Evaluate what is chosen and not yet kept. Returns the table of all that is kept."""
    documents = {recipe["name"]: recipe for recipe in client.recipes().recipes}
    named = [name for data in sets for name in (*(data.recipes or ()), *data.checked)]
    _require_known("recipe", [*arguments.recipe, *named], list(documents))
    results, collections, sections = Results(arguments.results, documents), {}, []
    with ExitStack() as stack:
        for data in sets:
            recipes = data.recipes or list(documents)
            due = [
                recipe
                for recipe in recipes
                if data.name in (arguments.set or [data.name])
                and recipe in (arguments.recipe or [recipe])
                and (arguments.redo or results.read(data, recipe) is None)
            ]
            if due and data.source not in collections:
                opened = ingested(client, data.source, _CHEAPEST_RECIPE)
                collections[data.source] = stack.enter_context(opened)
            for batch in batches(due, documents, data.checked):
                warn(f"{data.name}: {', '.join(batch)}")
                checks = batch[0] in data.checked
                job = client.evaluate(
                    collections[data.source], batch, checks=checks, **data.options
                )
                job = completed(client, job)
                results.keep(data, client.scores(job), client.report(job))
            kept = {recipe: found for recipe in recipes if (found := results.read(data, recipe))}
            sections += [table(data.name, data.note, kept)] if kept else []
    return "\n\n".join(sections)


def _require_known(kind: str, names: Sequence[str], known: Sequence[str]) -> None:
    if unknown := set(names) - set(known):
        raise SystemExit(f"There is no {kind} {min(unknown)!r}. Choose from: {', '.join(known)}.")


def option(text: str) -> tuple[str, Any]:
    name, value = text.split("=", 1)
    return name, json.loads(value) if value.startswith("{") else value


def main(command_line: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    repeated: dict[str, Any] = {"action": "append", "default": []}
    add("sources", nargs="+", type=Path, help="manifests, folders, ZIPs, or TOML files of sets")
    root = os.environ.get("CASEKIN_TEST_DATA") or None
    add("--root", type=Path, default=root, help="where a TOML file's sources are")
    add("--set", **repeated, help="evaluate only this set")
    add("--recipe", **repeated, help="evaluate only this recipe")
    add("--option", **repeated, type=option, help="FIELD=VALUE, for the sets not in a TOML file")
    add("--checked", **repeated, help="a recipe to run the checks for, on those sets")
    add("--redo", action="store_true", help="evaluate again even where a result is kept")
    add("--results", type=Path, default=_PROJECT / ".results", help="where results are kept")
    add("--page", type=Path, default=_PROJECT / "docs/accuracy.md", help="the page to rewrite")
    arguments = parser.parse_args(command_line)
    sets = read_sets(arguments)
    try:
        with connected() as client:
            tables = run(client, sets, arguments)
    except ApiError as error:
        raise SystemExit(str(error)) from None
    rewrite_section(arguments.page, "accuracy table", tables)
    print(tables)


if __name__ == "__main__":
    main()
