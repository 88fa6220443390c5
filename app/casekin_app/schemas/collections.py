"""Collections, their models and recipes."""

from datetime import datetime
from typing import Any

from pydantic import Field

from casekin_app.schemas.common import COLLECTION_NAME, RecipeChoice, Reply, Request


class NewCollection(Request):
    name: str = Field(pattern=COLLECTION_NAME)
    recipe: RecipeChoice | None = None
    """A built-in recipe's name or a recipe of your own; `default` if left out."""
    independent_cases: bool = False
    """Vouches that the cases without a patient are all of different people."""


class CollectionEdit(Request):
    independent_cases: bool


class Training(Request):
    recipe: RecipeChoice | None = None
    """Becomes the collection's recipe. If left out, the present one is fitted again."""


class Model(Reply):
    version: int
    recipe: str
    cases: int
    """How many it was fitted on."""
    labels: list[str]
    grid_mm: float | None
    """The spacing that images are resampled to; null if it works in the files' own pixels."""
    created_at: datetime


class ModelRecord(Model):
    live: bool
    summary: dict[str, Any]
    """What the fit saw and chose."""


class Collection(Reply):
    name: str
    recipe: dict[str, Any]
    independent_cases: bool
    cases: int
    searchable: int
    patients: int
    labels: dict[str, int]
    """How many cases have each."""
    fields: list[str]
    """The metadata fields that filters can use."""
    model: Model | None
    created_at: datetime


class Recipes(Reply):
    recipes: list[dict[str, Any]]
    """The built-in ones, with every parameter written out."""
    parts: dict[str, dict[str, dict[str, Any]]]
    """For each descriptor, metric and classifier, the JSON Schema of its parameters."""
