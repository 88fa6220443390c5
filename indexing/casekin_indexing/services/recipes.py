"""Recipes: descriptors, a metric and a classifier, by name or as JSON."""

import dataclasses
import json
import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache, lru_cache
from importlib import import_module, resources
from typing import Any, TypeAlias

from pydantic import BaseModel, ConfigDict, Field, TypeAdapter, ValidationError

from casekin_indexing.descriptors.descriptor import Descriptor
from casekin_indexing.errors import CasekinError
from casekin_indexing.registry import CLASSIFIERS, DESCRIPTORS, METRICS
from casekin_indexing.retrieval.classifier import Classifier
from casekin_indexing.retrieval.metric import Metric

Document: TypeAlias = Mapping[str, Any]

DEFAULT_RECIPE = "default"
_KINDS = {
    "descriptor": ("descriptors", DESCRIPTORS),
    "metric": ("retrieval", METRICS),
    "classifier": ("retrieval", CLASSIFIERS),
}


@dataclass(frozen=True, kw_only=True, eq=False)
class Recipe:
    name: str
    descriptors: tuple[Descriptor, ...]
    metric: Metric
    classifier: Classifier
    document: Document
    """With every parameter written out, so that it means the same in later releases."""

    @property
    def descriptor_keys(self) -> list[str]:
        """For each descriptor, a text that changes whenever its values would."""
        return [
            json.dumps({**part, "version": descriptor.version}, sort_keys=True)
            for part, descriptor in zip(self.document["descriptors"], self.descriptors, strict=True)
        ]

    def prepare(self) -> None:
        """Refuse a recipe that needs something which cannot be had, such as an encoder."""
        try:
            for descriptor in self.descriptors:
                descriptor.prepare()
        except CasekinError as error:
            raise CasekinError(error.code, error.message) from error


class _Layout(BaseModel):
    model_config = ConfigDict(extra="forbid")

    name: str = Field("custom", pattern=re.compile(r"^[\w.+-]{1,64}\Z"))
    summary: str = Field("", max_length=500, pattern=r"^[^\x00-\x1f]*$")
    descriptors: list[dict[str, Any]] = Field(min_length=1, max_length=16)
    metric: dict[str, Any] = {"name": "kernel-cfml"}
    classifier: dict[str, Any] = {"name": "knn"}


@cache
def built_in_recipes() -> dict[str, Document]:
    files = sorted((resources.files("casekin_indexing") / "recipes").iterdir(), key=str)
    named = {file.name.removesuffix(".json"): json.loads(file.read_bytes()) for file in files}
    return {name: {"name": name, **document} for name, document in named.items()}


def choose_recipe(choice: str | Document) -> Recipe:
    """The recipe that a caller named or wrote out."""
    known = built_in_recipes()
    if isinstance(choice, str):
        if choice not in known:
            message = f"There is no recipe called {choice!r}. Choose from: {', '.join(known)}."
            raise CasekinError("unknown_recipe", message, choices=tuple(known))
        return load_recipe(known[choice])
    recipe = load_recipe(choice)
    if recipe.name in known and recipe.document != choose_recipe(recipe.name).document:
        raise _invalid(f"{recipe.name!r} is the name of a built-in recipe, so give yours another")
    return recipe


def load_recipe(document: Document) -> Recipe:
    return _parse(json.dumps(document, sort_keys=True))


def parameter_schemas() -> dict[str, dict[str, Document]]:
    """For each kind of part, the JSON Schema of the parameters of each one."""
    return {
        kind: {name: _adapter(kind, name)[1].json_schema() for name in table}
        for kind, (_, table) in _KINDS.items()
    }


@lru_cache(maxsize=128)
def _parse(text: str) -> Recipe:
    try:
        layout = _Layout.model_validate_json(text)
    except ValidationError as error:
        raise _invalid(_first_fault(error)) from None
    descriptors, written = zip(*(_part("descriptor", d) for d in layout.descriptors), strict=True)
    metric, metric_written = _part("metric", layout.metric)
    classifier, classifier_written = _part("classifier", layout.classifier)
    if len(set(descriptors)) < len(descriptors):
        raise _invalid("it lists one descriptor twice with the same parameters")
    if (only := metric.only_descriptor) and [part["name"] for part in written] != [only]:
        raise _invalid(f"the metric {layout.metric['name']!r} takes the descriptor {only!r} alone")
    series = sum(descriptor.is_series for descriptor in descriptors)
    if metric.takes_series and (len(descriptors), series) != (1, 1):
        raise _invalid(f"the metric {layout.metric['name']!r} takes one descriptor, a series")
    if series and not metric.takes_series:
        raise _invalid(f"the metric {layout.metric['name']!r} takes vectors, not a series")
    if series and layout.classifier["name"] != "knn":
        raise _invalid("series can only be classified by 'knn'")
    parts = {
        "descriptors": list(written),
        "metric": metric_written,
        "classifier": classifier_written,
    }
    document = {"name": layout.name, "summary": layout.summary, **parts}
    return Recipe(
        name=layout.name,
        descriptors=descriptors,
        metric=metric,
        classifier=classifier,
        document=document,
    )


def _part(kind: str, written: Document) -> tuple[Any, Document]:
    """One part, and its document with the defaults filled in."""
    name, table = written.get("name"), _KINDS[kind][1]
    if not isinstance(name, str) or name not in table:
        raise _invalid(f"there is no {kind} called {name!r}; choose from {', '.join(table)}")
    parameters = {key: value for key, value in written.items() if key != "name"}
    known, adapter = _adapter(kind, name)
    if unknown := sorted(set(parameters) - set(known)):
        has = ", ".join(known) or "none"
        raise _invalid(f"the {kind} {name!r} has no parameter {unknown[0]!r}; it has {has}")
    try:
        part = adapter.validate_python(parameters)
    except ValidationError as error:
        raise _invalid(f"in the {kind} {name!r}, {_first_fault(error)}") from None
    return part, {"name": name, **adapter.dump_python(part, mode="json")}


@cache
def _adapter(kind: str, name: str) -> tuple[list[str], TypeAdapter[Any]]:
    package, table = _KINDS[kind]
    module, attribute = table[name].split(":")
    part = getattr(import_module(f"casekin_indexing.{package}.{module}"), attribute)
    return [field.name for field in dataclasses.fields(part)], TypeAdapter(part)


def _first_fault(error: ValidationError) -> str:
    fault = error.errors()[0]
    return f"{'.'.join(map(str, fault['loc'])) or 'the whole'}: {fault['msg']}"


def _invalid(reason: str) -> CasekinError:
    return CasekinError("invalid_recipe", f"The recipe cannot be used: {reason}.")
