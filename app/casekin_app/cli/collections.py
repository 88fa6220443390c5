"""The commands that fill and look after collections."""

import json
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from casekin_app.cli.output import (
    AsJson,
    InCollection,
    connect,
    follow,
    progress_bar,
    require_success,
    say,
    show_json,
    show_table,
    warn,
)

if TYPE_CHECKING:
    from casekin_app.client import Client
    from casekin_app.schemas.jobs import Job

commands = typer.Typer()
_PANEL = "Collections"
_SHOWN_REMARKS = 30

Recipe = Annotated[str | None, typer.Option(help="A recipe's name, or a JSON file that holds one.")]
Independent = Annotated[
    bool,
    typer.Option(
        "--independent-cases", help="The cases without a patient are all of different people."
    ),
]


def read_recipe(choice: str) -> str | dict[str, Any]:
    if not choice.endswith(".json"):
        return choice
    try:
        recipe: dict[str, Any] = json.loads(Path(choice).read_bytes())
    except ValueError as error:
        raise typer.BadParameter(f"{choice} is not valid JSON: {error}.") from None
    return recipe


@commands.command(rich_help_panel=_PANEL)
def ingest(
    source: Annotated[Path, typer.Argument(exists=True, help="A manifest, a folder or a ZIP.")],
    collection: InCollection,
    recipe: Recipe = None,
    column: Annotated[
        list[str] | None,
        typer.Option(help="OURS=THEIRS, such as label=Diagnosis. Repeat it for several."),
    ] = None,
    manifest: Annotated[
        str | None, typer.Option(help="Which table is the manifest, if there are several.")
    ] = None,
    independent_cases: Independent = False,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Show what would happen, and store nothing.")
    ] = False,
    wait: Annotated[bool, typer.Option(help="Follow the job to its end.")] = True,
    as_json: AsJson = False,
) -> None:
    """Add cases, creating the collection if need be. Exits with 3 if some items failed."""
    if any("=" not in pair for pair in column or ()):
        raise typer.BadParameter("--column takes OURS=THEIRS, such as label=Diagnosis.")
    columns = dict(pair.split("=", 1) for pair in column or ())
    with connect() as client:
        created = _ensure_collection(client, collection, recipe)
        if independent_cases and not dry_run:
            client.set_independent_cases(collection, True)
        with progress_bar() as update:
            job = client.ingest(
                collection,
                source,
                columns=columns,
                manifest=manifest,
                dry_run=dry_run,
                progress=update,
            )
        if created:
            warn(f"Created the collection {collection}.")
        show_job(client, follow(client, job) if wait else job, as_json)


@commands.command(rich_help_panel=_PANEL)
def create(
    name: str,
    recipe: Recipe = None,
    independent_cases: Independent = False,
    as_json: AsJson = False,
) -> None:
    """Create an empty collection."""
    with connect() as client:
        made = client.create_collection(
            name, recipe and read_recipe(recipe), independent_cases=independent_cases
        )
    show_json(made) if as_json else say(f"Created {name}, with the recipe {made.recipe['name']}.")


@commands.command(rich_help_panel=_PANEL)
def collections(as_json: AsJson = False) -> None:
    """List the collections."""
    with connect() as client:
        found = client.collections()
    rows = (
        (
            c.name,
            c.cases,
            c.searchable,
            c.patients,
            len(c.labels),
            c.recipe["name"],
            c.model and c.model.version,
        )
        for c in found
    )
    headings = ("Name", "Cases", "Searchable", "Patients", "Labels", "Recipe", "Model")
    show_json(found) if as_json else show_table(headings, rows)


@commands.command(rich_help_panel=_PANEL)
def cases(
    collection: InCollection,
    filter: Annotated[str | None, typer.Option(help='JSON, such as {"label": "glioma"}.')] = None,
    patient: str | None = None,
    limit: Annotated[int, typer.Option(min=0, help="0 lists them all.")] = 50,
    as_json: AsJson = False,
) -> None:
    """List a collection's cases."""
    with connect() as client:
        found = list(
            islice(client.cases(collection, filter=filter, patient=patient), limit or None)
        )
    rows = ((case.id, case.label, case.patient, case.region.voxels, case.problem) for case in found)
    show_json(found) if as_json else show_table(
        ("Id", "Label", "Patient", "Voxels", "Problem"), rows
    )


@commands.command(rich_help_panel=_PANEL)
def relabel(case: str, label: str, collection: InCollection, as_json: AsJson = False) -> None:
    """Change a case's label. An empty one removes it."""
    with connect() as client:
        edited = client.edit_case(collection, case, label=label)
    show_json(edited) if as_json else say(f"{edited.id} is now {edited.label or 'unlabelled'}.")


@commands.command(rich_help_panel=_PANEL)
def delete(
    collection: InCollection,
    case: Annotated[str | None, typer.Option(help="A case's id.")] = None,
    patient: Annotated[str | None, typer.Option(help="A patient's id or pseudonym.")] = None,
    everything: Annotated[bool, typer.Option("--everything", help="The whole collection.")] = False,
) -> None:
    """Delete a case, a patient or a whole collection, for good."""
    if bool(case) + bool(patient) + everything != 1:
        raise typer.BadParameter("Give one of --case, --patient and --everything.")
    with connect() as client:
        if case:
            client.delete_case(collection, case)
        elif patient:
            require_success(follow(client, client.delete_patient(collection, patient)))
        else:
            client.delete_collection(collection)
    say("Deleted.")


@commands.command(rich_help_panel=_PANEL)
def train(collection: InCollection, recipe: Recipe = None, as_json: AsJson = False) -> None:
    """Fit a model now, or change the collection's recipe."""
    with connect() as client:
        show_job(
            client,
            follow(client, client.train(collection, recipe and read_recipe(recipe))),
            as_json,
        )


@commands.command(rich_help_panel=_PANEL)
def recipes(as_json: AsJson = False) -> None:
    """List the built-in recipes. The JSON also has the parts for recipes of your own."""
    with connect() as client:
        found = client.recipes()
    rows = ((recipe["name"], recipe["summary"]) for recipe in found.recipes)
    show_json(found) if as_json else show_table(("Recipe", "What it is"), rows)


@commands.command(rich_help_panel=_PANEL)
def jobs(collection: InCollection, as_json: AsJson = False) -> None:
    """List a collection's latest jobs."""
    with connect() as client:
        found = client.jobs(collection)
    rows = (
        (j.id, j.kind, j.stage, f"{j.done:,} of {j.total:,}", f"{j.created_at:%F %T}")
        for j in found
    )
    show_json(found) if as_json else show_table(
        ("Id", "Kind", "State", "Done", "Created (UTC)"), rows
    )


@commands.command(rich_help_panel=_PANEL)
def job(
    id: str,
    cancel: Annotated[bool, typer.Option("--cancel", help="Stop it.")] = False,
    retry: Annotated[
        bool, typer.Option("--retry", help="Run it again, if it failed or was cancelled.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Follow a job to its end."""
    with connect() as client:
        if cancel:
            cancelled = client.cancel(id)
            show_json(cancelled) if as_json else say("Cancelled.")
        else:
            show_job(client, follow(client, client.retry(id) if retry else client.job(id)), as_json)


def show_job(client: "Client", job: "Job", as_json: bool) -> None:
    if as_json:
        show_json(job)
    elif not job.is_over:
        say(f"Started. Follow it with: casekin job {job.id}")
    elif job.state == "succeeded":
        _show_outcome(client, job)
    if job.is_over:
        require_success(job)
        raise typer.Exit(3 if job.errors else 0)


def _show_outcome(client: "Client", job: "Job") -> None:
    dry_run = bool(job.result and job.result.get("dry_run"))
    if remarks := list(islice(client.remarks(job), None if dry_run else _SHOWN_REMARKS)):
        show_table(("Item", "Outcome", "Detail"), ((r.item, r.outcome, r.message) for r in remarks))
    if len(remarks) == _SHOWN_REMARKS and not dry_run:
        say(f"All are listed at {client.url}/v1/jobs/{job.id}/remarks")
    wording = {"added": "would be added"} if dry_run else {}
    outcomes = [
        name
        for name in ("added", "redone", "unchanged", "labelled", "waiting", "skipped", "failed")
        if name in job.counts
    ]
    if outcomes:
        say(", ".join(f"{job.counts[name]:,} {wording.get(name, name)}" for name in outcomes) + ".")
    now = client.collection(job.collection)
    model = f" with model {now.model.version} ({now.model.recipe})" if now.model else ""
    say(f"{now.name} has {now.searchable:,} searchable cases{model}.")


def _ensure_collection(client: "Client", name: str, recipe: str | None) -> bool:
    """True if it had to be created."""
    from casekin_app.client import ApiError

    choice = read_recipe(recipe) if recipe else None
    try:
        present = client.collection(name).recipe["name"]
    except ApiError as error:
        if error.code != "collection_not_found":
            raise
        client.create_collection(name, choice)
        return True
    if choice and present != (choice if isinstance(choice, str) else choice.get("name", "custom")):
        raise typer.BadParameter(
            f"{name} uses the recipe {present}. Change that with `casekin train`."
        )
    return False
