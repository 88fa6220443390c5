"""Evaluations as Markdown, between two marks in a page."""

from collections.abc import Mapping
from pathlib import Path

from casekin_app.reports.figures import decimal, percent, span
from casekin_app.schemas.evaluations import Evaluation, Headline

START, END = "<!-- accuracy table: start -->", "<!-- accuracy table: end -->"
_HEADINGS = ("Recipe", "mAP %", "95% interval", "Accuracy %", "AUC", "Euclidean mAP %", "ms a case")


def table(name: str, note: str, evaluations: Mapping[str, Evaluation]) -> str:
    """One set's section, the best recipe first. Each evaluation holds the recipe that keys it."""
    recipes = {recipe: found.recipes[recipe] for recipe, found in evaluations.items()}
    rows = [list(_HEADINGS), ["---", *["---:"] * (len(_HEADINGS) - 1)]]
    checks = {}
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
    lines = (f"| {' | '.join(row)} |" for row in rows)
    return "\n".join([f"### {name}", "", summary.strip(), "", *lines])


def rewrite(page: Path, tables: str) -> None:
    """The rest of the page stays. A page without the marks gets them at its end."""
    text = page.read_text(encoding="utf-8") if page.exists() else "# Accuracy\n\n"
    before, _, rest = text.partition(START)
    _, mark, after = rest.partition(END)
    ending = after if mark else rest + "\n"
    page.write_text(f"{before}{START}\n\n{tables}\n\n{END}{ending}", encoding="utf-8")


def _cells(scores: Headline) -> list[str]:
    ranking = [percent(scores.map), span(scores.map_interval)]
    return [*ranking, percent(scores.accuracy), decimal(scores.auc)]
