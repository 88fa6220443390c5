"""Evaluations as Markdown."""

from collections.abc import Mapping

from benchmarks.pages import markdown_table
from casekin_app.reports.figures import decimal, percent, span
from casekin_app.schemas.evaluations import Evaluation, Headline

_HEADINGS = ("Recipe", "mAP %", "95% interval", "Accuracy %", "AUC", "Euclidean mAP %", "ms a case")


def table(name: str, note: str, evaluations: Mapping[str, Evaluation]) -> str:
    """One set's section, the best recipe first. Each evaluation holds the recipe that keys it."""
    recipes = {recipe: found.recipes[recipe] for recipe, found in evaluations.items()}
    rows, checks = [], {}
    for recipe, scores in sorted(recipes.items(), key=lambda pair: -(pair[1].map or 0)):
        more = percent(scores.map_euclidean), decimal(scores.describe_ms, 1)
        rows.append([f"`{recipe}`", *_cells(scores), *more])
        checks[f"`{recipe}`, lesion blanked"] = scores.blanked
        checks[f"`{recipe}`, labels shuffled"] = scores.shuffled
    checks["size alone"] = next((e.size_only for e in evaluations.values() if e.size_only), None)
    rows += [[check, *_cells(found), "", ""] for check, found in checks.items() if found]
    first = next(iter(evaluations.values()))
    folds = f" from `{first.fold_field}`" if first.fold_field else ""
    summary = (
        f"{first.cases:,} cases of {len(first.labels)} labels, in {first.groups:,} groups by "
        f"`{first.group_by}` and {len(first.folds)} folds{folds}. The commonest label is "
        f"{percent(max(first.labels.values()) / first.cases)}% of them. {note}"
    )
    return f"### {name}\n\n{summary.strip()}\n\n{markdown_table(_HEADINGS, rows)}"


def _cells(scores: Headline) -> list[str]:
    ranking = [percent(scores.map), span(scores.map_interval)]
    return [*ranking, percent(scores.accuracy), decimal(scores.auc)]
