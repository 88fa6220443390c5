"""The commands that back up and restore. They use the server's settings, not its API."""

import os
from pathlib import Path
from typing import Annotated

import typer

from casekin_app.cli.output import progress_bar, say, warn

commands = typer.Typer()
_PANEL = "Administration"


@commands.command(rich_help_panel=_PANEL)
def backup(folder: Annotated[Path, typer.Argument(file_okay=False, help="A new folder.")]) -> None:
    """Copy the database and the store while they are in use. Exits with 3 if files are lost."""
    from casekin_indexing.services.backup import back_up
    from casekin_indexing.settings import Settings

    os.umask(0o077)
    with progress_bar() as update:
        contents = back_up(Settings(), folder, update)
    say(f"Backed up {contents.cases:,} cases and {contents.blobs:,} files to {folder}.")
    if contents.lost:
        warn(f"The store lacks {len(contents.lost):,} files, such as {min(contents.lost)}.")
        raise typer.Exit(3)


@commands.command(rich_help_panel=_PANEL)
def restore(
    folder: Annotated[Path, typer.Argument(exists=True, file_okay=False, help="A backup.")],
) -> None:
    """Fill a new database and store from a backup, before any server is started on them."""
    from casekin_indexing.services import restoring
    from casekin_indexing.settings import Settings

    os.umask(0o077)
    with progress_bar() as update:
        contents = restoring.restore(Settings(), folder, update)
    say(f"Restored {contents.cases:,} cases and {contents.blobs:,} files.")
