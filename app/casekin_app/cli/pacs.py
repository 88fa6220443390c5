"""The commands for the inbox and for DICOMweb sources."""

from datetime import datetime
from itertools import islice
from typing import Annotated

import typer

from casekin_app.cli.collections import show_job
from casekin_app.cli.output import (
    AsJson,
    InCollection,
    connect,
    follow,
    say,
    show_json,
    show_table,
)

_PANEL = "PACS"

commands = typer.Typer()
inbox = typer.Typer(help="See and settle the DICOM that waits to be joined.", no_args_is_help=True)
sources = typer.Typer(help="Name the DICOMweb servers that Casekin may call.", no_args_is_help=True)
commands.add_typer(inbox, name="inbox", rich_help_panel=_PANEL)
commands.add_typer(sources, name="sources", rich_help_panel=_PANEL)

Day = Annotated[datetime | None, typer.Option(formats=["%Y-%m-%d"], help="A study date.")]


@inbox.command("list")
def list_inbox(
    collection: InCollection,
    limit: Annotated[int, typer.Option(min=0, help="0 lists them all.")] = 50,
    as_json: AsJson = False,
) -> None:
    """List what is waiting, and for what."""
    with connect() as client:
        found = list(islice(client.inbox(collection), limit or None))
    rows = (
        (e.id, e.what, e.instances or None, e.patient, e.message, f"{e.expires_at:%F}")
        for e in found
    )
    headings = ("Id", "What", "Files", "Patient", "Why it waits", "Kept until")
    show_json(found) if as_json else show_table(headings, rows)


@inbox.command()
def accept(
    collection: InCollection,
    ids: Annotated[list[int] | None, typer.Argument(help="By default, all such series.")] = None,
    as_json: AsJson = False,
) -> None:
    """Make whole-image cases of series that wait for an outline."""
    with connect() as client:
        job = client.accept_whole_images(collection, ids or None)
        show_job(client, follow(client, job), as_json)


@inbox.command()
def discard(collection: InCollection, ids: list[int]) -> None:
    """Discard entries, with their pixels."""
    with connect() as client:
        for id in ids:
            client.discard(collection, id)
    say("Discarded.")


@sources.command()
def add(
    name: str,
    url: Annotated[str, typer.Argument(help="The DICOMweb root.")],
    username: Annotated[str | None, typer.Option(help="The password is then asked for.")] = None,
    token: Annotated[bool, typer.Option("--token", help="Ask for a bearer token.")] = False,
) -> None:
    """Add a source, and see that it answers."""
    password = typer.prompt("Password", hide_input=True) if username else None
    bearer = typer.prompt("Token", hide_input=True) if token else None
    with connect() as client:
        client.add_source(name, url, username=username, password=password, token=bearer)
        say(f"Added {name}.")
    check(name)


@sources.command()
def check(name: str) -> None:
    """See that a source answers a query."""
    with connect() as client:
        client.check_source(name)
    say("It answers.")


@sources.command("list")
def list_sources(as_json: AsJson = False) -> None:
    """List the sources."""
    with connect() as client:
        found = client.sources()
    rows = ((source.name, source.url) for source in found)
    show_json(found) if as_json else show_table(("Name", "URL"), rows)


@sources.command()
def series(source: str, study_uid: str, as_json: AsJson = False) -> None:
    """List the series of a study in a source."""
    with connect() as client:
        found = client.source_series(source, study_uid)
    rows = ((s.number, s.modality, s.description, s.instances, s.series_uid) for s in found)
    headings = ("Number", "Modality", "Description", "Instances", "UID")
    show_json(found) if as_json else show_table(headings, rows)


@sources.command()
def remove(name: str) -> None:
    """Forget a source and its credentials."""
    with connect() as client:
        client.remove_source(name)
    say("Removed.")


@commands.command(rich_help_panel=_PANEL)
def pull(
    source: str,
    collection: InCollection,
    study: Annotated[
        list[str] | None, typer.Option(help="A study's UID. Repeat it for several.")
    ] = None,
    since: Day = None,
    until: Day = None,
    as_json: AsJson = False,
) -> None:
    """Ingest a source's SEGs and RTSTRUCTs, with their series."""
    with connect() as client:
        job = client.pull(
            collection,
            source,
            study_uids=study or (),
            since=since.date() if since else None,
            until=until.date() if until else None,
        )
        show_job(client, follow(client, job), as_json)


@commands.command(rich_help_panel=_PANEL)
def reference(number: int, collection: InCollection, as_json: AsJson = False) -> None:
    """Find the case that a structured report refers to."""
    with connect() as client:
        case = client.referenced_case(collection, number)
    row = (case.id, case.label, case.patient, case.links.viewer)
    show_json(case) if as_json else show_table(("Id", "Label", "Patient", "Viewer"), [row])
