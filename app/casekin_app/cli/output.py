"""Tables, JSON and progress bars. Users' text is printed as text, never as markup or escapes."""

import json
import re
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Annotated, Any

import typer

if TYPE_CHECKING:
    from casekin_app.client import Client
    from casekin_app.schemas.common import Notice
    from casekin_app.schemas.jobs import Job

AsJson = Annotated[bool, typer.Option("--json", help="Print the server's reply as JSON.")]
InCollection = Annotated[str, typer.Option("--collection", "-c", help="The collection's name.")]

_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]")


def connect() -> "Client":
    from casekin_app.client import Client

    return Client()


def say(text: str) -> None:
    print(_plain(text))


def warn(text: str) -> None:
    print(_plain(text), file=sys.stderr)


def show_warnings(notices: Iterable["Notice"]) -> None:
    for notice in notices:
        warn(f"Warning: {notice.message}")


def show_json(value: Any) -> None:
    from pydantic_core import to_jsonable_python

    print(json.dumps(to_jsonable_python(value), indent=2))


def show_table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    from rich import box
    from rich.console import Console
    from rich.table import Column, Table

    table = Table(*(Column(heading, overflow="fold") for heading in headings), box=box.SIMPLE_HEAD)
    for row in rows:
        table.add_row(*("" if cell is None else _plain(str(cell)) for cell in row))
    width = None if sys.stdout.isatty() else 240
    Console(markup=False, emoji=False, highlight=False, width=width).print(table)


@contextmanager
def progress_bar() -> Iterator[Callable[[str, int, int], None]]:
    """A bar on a terminal. Elsewhere, a line for each stage and each tenth of it."""
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

    columns = (
        TextColumn("{task.description}"),
        BarColumn(),
        TaskProgressColumn(),
        TimeElapsedColumn(),
    )
    on_terminal = sys.stderr.isatty()
    printed = set()
    with Progress(
        *columns, console=Console(stderr=True), transient=True, disable=not on_terminal
    ) as bar:
        task = bar.add_task("", total=None)

        def update(stage: str, done: int, total: int) -> None:
            bar.update(task, description=stage, completed=done, total=total or None)
            mark = (stage, 10 * done // max(total, 1))
            if not on_terminal and mark not in printed:
                printed.add(mark)
                warn(f"{stage}: {done:,} of {total:,}" if total else stage)

        yield update


def follow(client: "Client", job: "Job") -> "Job":
    """Show a job's progress until it ends."""
    with progress_bar() as update:

        def watch(job: "Job") -> None:
            update(
                job.stage,
                job.counts.get("read", 0) if job.stage == "reading" else job.done,
                job.total,
            )

        try:
            return client.wait(job, watch)
        except KeyboardInterrupt:
            warn(f"The job goes on. Follow it with: casekin job {job.id}")
            raise


def require_success(job: "Job") -> None:
    if job.state != "succeeded":
        cause = f" {job.errors[-1].message}" if job.errors else ""
        warn(f"Error: the job {'was cancelled' if job.state == 'cancelled' else 'failed'}.{cause}")
        raise typer.Exit(1)


def _plain(text: str) -> str:
    return _CONTROL.sub(" ", text)
