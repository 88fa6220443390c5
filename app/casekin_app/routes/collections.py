"""Collections, their models, and the recipes that they can use."""

from fastapi import APIRouter, Response

from casekin_app.access import ADMIN, SEARCH_OR_WRITE, WRITE, CollectionName, Member, Writer
from casekin_app.replies import accepted, model_reply
from casekin_app.resources import Services
from casekin_app.routes.paging import Limit
from casekin_app.schemas.collections import (
    Collection,
    CollectionEdit,
    ModelRecord,
    NewCollection,
    Recipes,
    Training,
)
from casekin_app.schemas.common import Page
from casekin_app.schemas.jobs import Job
from casekin_indexing.services import collections, deleting, recipes, train

router = APIRouter(tags=["collections"])


@router.post("/collections", status_code=201)
def create_collection(
    services: Services, visit: Writer, body: NewCollection, response: Response
) -> Collection:
    """Create an empty collection. A recipe whose encoder cannot be had is refused here."""
    visit.enter(body.name, "write")
    recipe = recipes.DEFAULT_RECIPE if body.recipe is None else body.recipe
    collections.create_collection(
        services.backend, body.name, recipe, independent_cases=body.independent_cases
    )
    response.headers["Location"] = f"/v1/collections/{body.name}"
    return read_collection(services, body.name)


@router.get("/collections")
def list_collections(services: Services, visit: Member) -> Page[Collection]:
    """The collections that this key may use."""
    names = filter(visit.caller.reaches, collections.collection_names(services.backend))
    return Page(items=[read_collection(services, name) for name in names])


@router.get("/collections/{name}", dependencies=[SEARCH_OR_WRITE])
def read_collection(services: Services, name: CollectionName) -> Collection:
    """A collection's counts, labels, recipe and live model."""
    found = collections.overview(services.backend, name)
    return Collection(
        name=found.row.name,
        recipe=found.row.recipe,
        independent_cases=found.row.independent_cases,
        cases=found.cases,
        searchable=found.searchable,
        patients=found.patients,
        labels=found.labels,
        fields=found.fields,
        model=model_reply(found.model) if found.model else None,
        created_at=found.row.created_at,
    )


@router.patch("/collections/{name}", dependencies=[WRITE])
def edit_collection(services: Services, name: CollectionName, body: CollectionEdit) -> Collection:
    """Say whether the cases without a patient are all of different people."""
    collections.set_independent_cases(services.backend, name, body.independent_cases)
    return read_collection(services, name)


@router.delete("/collections/{name}", status_code=204, dependencies=[ADMIN])
def delete_collection(services: Services, name: CollectionName) -> None:
    """Delete a collection with its cases, pixels, models and reports."""
    deleting.delete_collection(services.backend, name)


@router.post("/collections/{name}/models", status_code=202, dependencies=[WRITE])
def train_model(
    services: Services, name: CollectionName, response: Response, body: Training | None = None
) -> Job:
    """Fit a model now. The live one answers searches until the new one replaces it."""
    return accepted(
        services.backend,
        response,
        train.request_fit(services.backend, name, body.recipe if body else None),
    )


@router.get("/collections/{name}/models", dependencies=[SEARCH_OR_WRITE])
def list_models(services: Services, name: CollectionName, limit: Limit = 20) -> Page[ModelRecord]:
    """The record of the latest fits, the newest first."""
    rows, live = collections.list_models(services.backend, name, limit)
    return Page(
        items=[
            ModelRecord(**dict(model_reply(row)), live=row.id == live, summary=row.summary)
            for row in rows
        ]
    )


@router.get("/recipes", dependencies=[SEARCH_OR_WRITE])
def list_recipes() -> Recipes:
    """The built-in recipes, and the parts that a recipe of your own can use."""
    documents = [dict(recipes.choose_recipe(name).document) for name in recipes.built_in_recipes()]
    return Recipes.model_validate({"recipes": documents, "parts": recipes.parameter_schemas()})
