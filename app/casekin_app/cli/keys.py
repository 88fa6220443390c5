"""The commands for keys and the audit log."""

from itertools import islice
from typing import Annotated, Any

import typer

from casekin_app.cli.output import AsJson, connect, say, show_json, show_table, warn

commands = typer.Typer(
    help="Make, list and revoke keys, and see what they did.", no_args_is_help=True
)


@commands.command()
def create(
    name: Annotated[str, typer.Argument(help="Whose it is.")],
    scope: Annotated[
        list[str], typer.Option(help="search, write, admin or identifiers. Repeat it for several.")
    ],
    collection: Annotated[
        list[str] | None, typer.Option("--collection", "-c", help="By default, all.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Make a key and print it, this once."""
    scopes: Any = scope  # The server checks them.
    with connect() as client:
        issued = client.create_key(name, scopes, collection or None)
    warn(f"Made key {issued.id}. It cannot be shown again.")
    show_json(issued) if as_json else say(issued.key)


@commands.command("list")
def list_keys(as_json: AsJson = False) -> None:
    """List the keys."""
    with connect() as client:
        keys = client.keys()
    rows = (
        (
            k.id,
            k.name,
            " ".join(k.scopes),
            "all" if k.collections is None else " ".join(k.collections),
            k.revoked_at and f"{k.revoked_at:%F}",
        )
        for k in keys
    )
    show_json(keys) if as_json else show_table(
        ("Id", "Name", "Scopes", "Collections", "Revoked"), rows
    )


@commands.command()
def revoke(id: str) -> None:
    """Revoke a key by its id."""
    with connect() as client:
        client.revoke_key(id)
    say("Revoked.")


@commands.command()
def audit(
    collection: Annotated[str | None, typer.Option("--collection", "-c")] = None,
    key: Annotated[str | None, typer.Option(help="A key's id.")] = None,
    limit: Annotated[int, typer.Option(min=0, help="0 lists them all.")] = 50,
    as_json: AsJson = False,
) -> None:
    """Show who did what, the newest first."""
    with connect() as client:
        entries = list(islice(client.audit(collection=collection, key=key), limit or None))
    rows = (
        (f"{e.at:%F %T}", e.key_id, e.address, e.action, e.collection, e.status, len(e.cases))
        for e in entries
    )
    headings = ("Time (UTC)", "Key", "From", "Action", "Collection", "Status", "Cases")
    show_json(entries) if as_json else show_table(headings, rows)
