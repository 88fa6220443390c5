"""The commands that write CSV. `casekin search --csv` does the same for hits."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Annotated, BinaryIO

import typer

from casekin_app.cli.output import InCollection, connect
from casekin_app.cli.querying import Filter

commands = typer.Typer(help="Write cases, descriptors or scores as CSV.", no_args_is_help=True)

Out = Annotated[Path | None, typer.Option(dir_okay=False, help="By default, standard output.")]


@commands.command()
def cases(collection: InCollection, filter: Filter = None, out: Out = None) -> None:
    """A row for each case."""
    with connect() as client, _writing(out) as file:
        client.export_cases(collection, file, filter=filter)


@commands.command()
def descriptors(
    collection: InCollection,
    descriptor: Annotated[str | None, typer.Option(help="By default, all of the model's.")] = None,
    filter: Filter = None,
    out: Out = None,
) -> None:
    """A row of descriptor values for each case."""
    with connect() as client, _writing(out) as file:
        client.export_descriptors(collection, file, descriptor=descriptor, filter=filter)


@commands.command()
def scores(
    job: Annotated[str, typer.Argument(help="A finished evaluation's job id.")], out: Out = None
) -> None:
    """A row for each figure of an evaluation."""
    with connect() as client, _writing(out) as file:
        client.export_scores(client.job(job), file)


@contextmanager
def _writing(out: Path | None) -> Iterator[BinaryIO]:
    """An export that breaks off leaves no file that could pass for a whole one."""
    if out is None or (out.exists() and not out.is_file()):
        with out.open("wb") if out else nullcontext(sys.stdout.buffer) as stream:
            yield stream
        return
    unfinished = out.with_name(f"{out.name}.part")
    try:
        with unfinished.open("wb") as file:
            yield file
        unfinished.replace(out)
    finally:
        unfinished.unlink(missing_ok=True)
