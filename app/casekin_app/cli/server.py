"""The commands that run the service."""

import os
from pathlib import Path
from typing import Annotated

import typer

from casekin_app import lifetime

commands = typer.Typer()
_PANEL = "Running the service"


@commands.command(rich_help_panel=_PANEL)
def serve(
    host: Annotated[str, typer.Option(help="The address to listen on.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535)] = 8000,
    demo: Annotated[
        bool, typer.Option("--demo", help="Add a collection of synthetic lesions.")
    ] = False,
    worker: Annotated[bool, typer.Option(help="Run a worker in this process.")] = True,
    tls_cert: Annotated[
        Path | None, typer.Option(exists=True, dir_okay=False, help="A PEM file, for HTTPS.")
    ] = None,
    tls_key: Annotated[
        Path | None, typer.Option(exists=True, dir_okay=False, help="Its private key.")
    ] = None,
) -> None:
    """Migrate the database, then run the API, the web page and a worker."""
    if (tls_cert is None) != (tls_key is None):
        raise typer.BadParameter("--tls-cert and --tls-key go together.")
    with lifetime.importing():
        from casekin_app import serving
        from casekin_indexing.settings import Settings

    tls = (tls_cert, tls_key) if tls_cert and tls_key else None
    serving.serve(Settings(), host, port, with_worker=worker, demo=demo, tls=tls)


@commands.command(rich_help_panel=_PANEL)
def worker() -> None:
    """Run a worker alone."""
    with lifetime.importing():
        from casekin_indexing.settings import Settings
        from casekin_indexing.worker import working

    settings = Settings()
    lifetime.prepare(settings.log_level)
    os.nice(5)  # On a shared machine, searches go first.
    stopped = lifetime.on_stop_signal()
    with working(settings):
        print("The worker is ready.", flush=True)
        stopped.wait()
    lifetime.leave()


@commands.command(rich_help_panel=_PANEL)
def migrate() -> None:
    """Create the database's tables, or bring them up to this release."""
    from casekin_indexing.services.backend import open_database
    from casekin_indexing.settings import Settings

    with open_database(Settings()):
        print("The database is up to date.")
