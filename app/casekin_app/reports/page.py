"""An evaluation as one HTML file."""

from base64 import b64encode
from datetime import datetime

from jinja2 import Environment, PackageLoader, StrictUndefined

from casekin_app.reports.charts import calibration_chart, map_chart, precision_recall_chart
from casekin_app.reports.figures import decimal, percent, span
from casekin_app.schemas.evaluations import Evaluation, RecipeScores

POLICY = "default-src 'none'; style-src 'unsafe-inline'; img-src data:; base-uri 'none'"

_MOST_CURVES = 7
_MOST_LABELS_IN_A_MATRIX = 20


def report_page(evaluation: Evaluation, collection: str, finished_at: datetime) -> str:
    templates = Environment(
        loader=PackageLoader(__package__, "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters.update(percent=percent, decimal=decimal, span=span, address=_address)
    curves = {name: scores.precision_recall for name, scores in evaluation.recipes.items()}
    return templates.get_template("report.html").render(
        evaluation=evaluation,
        collection=collection,
        finished_at=finished_at,
        policy=POLICY,
        shows_confusion=len(evaluation.labels) <= _MOST_LABELS_IN_A_MATRIX,
        map_chart=map_chart(evaluation),
        recipes_chart=precision_recall_chart(curves) if len(curves) > 1 else None,
        labels_chart=_labels_chart,
        calibration_chart=calibration_chart,
    )


def _labels_chart(scores: RecipeScores) -> str:
    commonest = sorted(scores.labels.items(), key=lambda pair: -pair[1].queries)[:_MOST_CURVES]
    return precision_recall_chart({name: label.precision_recall for name, label in commonest})


def _address(svg: str) -> str:
    """As an image, a chart can run nothing, and its ids cannot clash with another's."""
    return "data:image/svg+xml;base64," + b64encode(svg.encode()).decode()
