"""The commands that score recipes: evaluate, report and compare."""

import json
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from casekin_app.cli.collections import read_recipe
from casekin_app.cli.output import (
    AsJson,
    InCollection,
    connect,
    follow,
    require_success,
    say,
    show_json,
    show_table,
    show_warnings,
)
from casekin_app.reports.figures import decimal, percent, span

if TYPE_CHECKING:
    from casekin_app.client import Client
    from casekin_app.schemas.evaluations import Evaluation, Headline

commands = typer.Typer()
_PANEL = "Evaluation"


class Measure(StrEnum):
    MAP = "map"
    ACCURACY = "accuracy"
    AUC = "auc"


@commands.command(rich_help_panel=_PANEL)
def evaluate(
    collection: InCollection,
    recipe: Annotated[
        list[str] | None,
        typer.Option(help="A recipe's name or JSON file; repeat it to compare several."),
    ] = None,
    fold_field: Annotated[str | None, typer.Option(help="The field that gives the folds.")] = None,
    group_by: Annotated[str, typer.Option(help="patient, case or a field.")] = "patient",
    label_field: Annotated[str | None, typer.Option(help="A field to score as the label.")] = None,
    label_rules: Annotated[
        str | None, typer.Option(help='JSON, such as {"child": {"age": {"lt": 13}}, ...}.')
    ] = None,
    filter: Annotated[str | None, typer.Option(help="JSON: the cases that take part.")] = None,
    checks: Annotated[
        bool, typer.Option(help="Also score shuffled labels, size alone and blanked lesions.")
    ] = True,
    report: Annotated[
        Path | None, typer.Option(dir_okay=False, help="Write the HTML report here.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Cross-validate recipes on a collection; by default, its own."""
    if report and not report.parent.is_dir():
        raise typer.BadParameter(f"There is no folder {report.parent} to write the report in.")
    with connect() as client:
        job = client.evaluate(
            collection,
            [read_recipe(choice) for choice in recipe] if recipe else None,
            fold_field=fold_field,
            group_by=group_by,
            label_field=label_field,
            label_rules=_parsed(label_rules, "--label-rules"),
            filter=_parsed(filter, "--filter"),
            checks=checks,
        )
        job = follow(client, job)
        if as_json:
            show_json(job)
        require_success(job)
        if not as_json:
            _show(client.scores(job))
        if report:
            report.write_text(client.report(job), encoding="utf-8")


@commands.command(rich_help_panel=_PANEL)
def report(
    job: Annotated[str, typer.Argument(help="A finished evaluation's job id.")],
    out: Annotated[Path, typer.Option(dir_okay=False, help="The HTML file to write.")],
) -> None:
    """Save the report of an earlier evaluation."""
    with connect() as client:
        out.write_text(client.report(client.job(job)), encoding="utf-8")


@commands.command(rich_help_panel=_PANEL)
def compare(
    collections: Annotated[
        list[str] | None, typer.Argument(help="Each stands for its latest finished evaluation.")
    ] = None,
    job: Annotated[list[str] | None, typer.Option(help="An evaluation by its job id.")] = None,
    measure: Annotated[Measure, typer.Option(help="What recipes are ranked by.")] = Measure.MAP,
    diagram: Annotated[
        Path | None, typer.Option(dir_okay=False, help="Write the SVG diagram here.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Rank recipes over several collections, with Friedman's and Nemenyi's tests."""
    if len(collections or []) + len(job or []) < 2:
        raise typer.BadParameter("Name two collections or more.")
    with connect() as client:
        jobs = [*(_latest_evaluation(client, name) for name in collections or []), *(job or [])]
        found = client.compare(jobs, measure.value)
    if diagram:
        diagram.write_text(found.diagram, encoding="utf-8")
    if as_json:
        show_json(found)
        return
    show_table(
        ["Recipe", "Mean rank", *found.scores],
        (
            [name, decimal(rank, 2), *(percent(row[name]) for row in found.scores.values())]
            for name, rank in found.mean_ranks.items()
        ),
    )
    say(f"Friedman's statistic is {found.statistic:.2f}, with p = {found.p_value:.3g}.")
    say(f"Mean ranks differ at the 5% level if {found.critical_difference:.2f} or more apart.")


def _parsed(text: str | None, option: str) -> Any:
    try:
        return None if text is None else json.loads(text)
    except ValueError as error:
        raise typer.BadParameter(f"{option} is not valid JSON: {error}.") from None


def _latest_evaluation(client: "Client", collection: str) -> str:
    for job in client.jobs(collection, kind="evaluate"):
        if job.state == "succeeded":
            return job.id
    raise typer.BadParameter(f"{collection} has no finished evaluation. Run `casekin evaluate`.")


def _show(evaluation: "Evaluation") -> None:
    def row(name: str, scores: "Headline") -> list[str]:
        figures = [percent(scores.map), span(scores.map_interval), percent(scores.accuracy)]
        return [name, *figures, percent(scores.auc)]

    rows = []
    for name, scores in evaluation.recipes.items():
        more = [percent(scores.precision_at["10"]), percent(scores.map_euclidean)]
        rows.append([*row(name, scores), *more, decimal(scores.describe_ms, 1)])
        for check, found in (("shuffled", scores.shuffled), ("blanked", scores.blanked)):
            rows += [row(f"  {check}", found)] if found else []
    rows += [row("size alone", evaluation.size_only)] if evaluation.size_only else []
    say(
        f"{evaluation.cases:,} cases, {evaluation.groups:,} groups by {evaluation.group_by}, "
        f"{len(evaluation.folds)} folds. Scores are percentages."
    )
    show_table(["Recipe", "mAP", "95% interval", "Accuracy", "AUC", "P@10", "Euclid", "ms"], rows)
    show_warnings(evaluation.warnings)
