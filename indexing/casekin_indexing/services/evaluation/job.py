"""The evaluation job: refused at once if it cannot work, and otherwise run by a worker."""

from collections.abc import Sequence
from dataclasses import asdict, replace
from importlib.metadata import version
from pathlib import Path

from casekin_indexing.errors import CasekinError
from casekin_indexing.services import jobs
from casekin_indexing.services.backend import Backend
from casekin_indexing.services.describing import StoredRegions, Subject
from casekin_indexing.services.evaluation.blanking import blanked, cover_sides
from casekin_indexing.services.evaluation.cohort import Cohort, gather
from casekin_indexing.services.evaluation.design import Design
from casekin_indexing.services.evaluation.features import FoldFeatures
from casekin_indexing.services.evaluation.figures import setting
from casekin_indexing.services.evaluation.progress import Progress
from casekin_indexing.services.evaluation.study import Study
from casekin_indexing.services.recipes import Document, Recipe, choose_recipe, load_recipe
from casekin_indexing.services.tasks import finishing
from casekin_indexing.storage.collections import find_collection, read_collection
from casekin_indexing.storage.queue import Task

KIND = "evaluate"


def request_evaluation(
    backend: Backend, name: str, choices: Sequence[str | Document] | None, design: Design
) -> str:
    """Without `choices`, the collection's own recipe is evaluated."""
    recipes = _distinct([choose_recipe(choice) for choice in choices or ()])
    with backend.database.reading() as connection:
        collection = find_collection(connection, name)
        gather(connection, collection, design)
    recipes = recipes or [load_recipe(collection.recipe)]
    for recipe in recipes:
        recipe.prepare()
    request = {"recipes": [recipe.document for recipe in recipes], "design": asdict(design)}
    with backend.database.writing() as connection:
        read_collection(connection, collection.id, lock=True)
        job_id = jobs.create_job(connection, collection.id, KIND, request)
        backend.queue.add(connection, KIND, [request], collection_id=collection.id, job_id=job_id)
    return job_id


def evaluate(backend: Backend, task: Task) -> None:
    design = Design(**task.arguments["design"])
    with backend.scratch.folder() as folder:
        study = _prepare(backend, task, design, folder)
        figures = study.run(Progress(backend, task, study.steps))
    result = {**figures, **setting(study.cohort, design), "version": version("casekin")}
    with finishing(backend, task, then_settle=False) as connection:
        jobs.succeed(connection, task.job_id, result)


def _prepare(backend: Backend, task: Task, design: Design, folder: Path) -> Study:
    """Reads all that it needs of the database at once, so later edits do not reach the study."""
    recipes = [load_recipe(document) for document in task.arguments["recipes"]]

    def shown(position: int) -> Subject:
        subject = stored.subject(position)
        allowed = subject.metadata.keys() - design.label_sources
        return replace(subject, metadata={name: subject.metadata[name] for name in allowed})

    def hidden(position: int) -> Subject:
        return blanked(shown(position), sides[position])

    with backend.database.reading() as connection:
        cohort = gather(connection, read_collection(connection, task.collection_id), design)
        stored = StoredRegions(connection, backend.blobs, cohort.cases, None)
        features = FoldFeatures(recipes, cohort, shown, folder / "shown")
        features.reuse_stored(connection, task.collection_id)
    sides = cover_sides(cohort)
    to_blank = _worth_blanking(recipes, cohort) if design.checks else []
    return Study(
        cohort=cohort,
        recipes=recipes,
        features=features,
        checks=design.checks,
        blanked_recipes=to_blank,
        blanked_features=FoldFeatures(to_blank, cohort, hidden, folder / "hidden"),
    )


def _worth_blanking(recipes: Sequence[Recipe], cohort: Cohort) -> list[Recipe]:
    """Blanking leaves nothing of a whole image, and nothing that a recipe of outlines looks at."""
    if 2 * sum(case.whole_image for case in cohort.cases) > len(cohort.cases):
        return []
    return [each for each in recipes if any(d.aspect != "shape" for d in each.descriptors)]


def _distinct(recipes: Sequence[Recipe]) -> list[Recipe]:
    by_name: dict[str, Recipe] = {}
    for recipe in recipes:
        if by_name.setdefault(recipe.name, recipe).document != recipe.document:
            message = f"Two different recipes are called {recipe.name!r}. Give each its own name."
            raise CasekinError("invalid_recipe", message)
    return list(by_name.values())
