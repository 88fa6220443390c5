"""The `casekin` command. Each command imports what it needs when it runs, so help is instant."""

import sys

import typer

from casekin_app.cli import backups, collections, evaluating, exports, keys, pacs, querying, server
from casekin_indexing.threads import cap_library_threads

app = typer.Typer(
    help="Outline a lesion, and get the most similar past cases. "
    "Research software, not a medical device.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,  # They would print local variables, patients' data among them.
)
for group in (server, backups, collections, querying, evaluating, pacs):
    app.add_typer(group.commands)
app.add_typer(exports.commands, name="export", rich_help_panel="Collections")
app.add_typer(keys.commands, name="keys", rich_help_panel="Administration")


def main() -> None:
    cap_library_threads()
    try:
        app()
    except Exception as error:
        if (explanation := _explain(error)) is None:
            raise
        from casekin_app.cli.output import warn

        warn(f"Error: {explanation}")
        sys.exit(1)


def _explain(error: Exception) -> str | None:
    from pydantic import ValidationError

    from casekin_app.connection import ApiError
    from casekin_indexing.errors import CasekinError

    if isinstance(error, ValidationError) and error.title == "Settings":
        return "; ".join(f"CASEKIN_{str(e['loc'][0]).upper()}: {e['msg']}" for e in error.errors())
    if isinstance(error, ApiError) and error.code == "missing_key":
        return "No key was found. Set CASEKIN_KEY, or CASEKIN_DATA_DIR to the server's data folder."
    if isinstance(error, CasekinError) and hasattr(error, "cause"):  # Of an outage.
        return f"{error} Cause: {error.cause}"
    return str(error) if isinstance(error, ApiError | CasekinError | OSError) else None
