"""The charts of an evaluation's report."""

from collections.abc import Mapping, Sequence
from itertools import cycle, product

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter

from casekin_app.reports.drawing import COLOURS, INK, MUTED, caption, chart
from casekin_app.schemas.evaluations import Calibration, Curve, Evaluation, Headline

_SIDE = 3.3


def map_chart(evaluation: Evaluation) -> str:
    """Each recipe's mAP with its interval, beside what it scores without its advantages."""
    recipes = list(evaluation.recipes.values())
    rows = np.arange(len(recipes))
    marks: dict[str, tuple[Sequence[float | None], str, str]] = {
        "Euclidean distance": ([r.map_euclidean for r in recipes], "D", COLOURS[2]),
        "lesion blanked": ([_map_of(r.blanked) for r in recipes], "s", COLOURS[1]),
        "shuffled labels": ([_map_of(r.shuffled) for r in recipes], "x", MUTED),
    }

    def draw(axes: Axes) -> None:
        lows, highs = np.array([recipe.map_interval for recipe in recipes]).T
        axes.hlines(rows, lows, highs, COLOURS[0], linewidth=6, alpha=0.3)
        maps = np.array([recipe.map for recipe in recipes], float)
        axes.plot(maps, rows, "o", color=COLOURS[0], label="recipe", zorder=3, clip_on=False)
        for name, (values, marker, colour) in marks.items():
            if any(value is not None for value in values):
                places = np.array(values, float)
                axes.plot(places, rows, marker, color=colour, label=name, ms=5, clip_on=False)
        if (by_size := _map_of(evaluation.size_only)) is not None:
            axes.axvline(by_size, color=MUTED, ls=":", label="size alone")
        axes.set_yticks(rows, [caption(name) for name in evaluation.recipes], color=INK)
        axes.set(xlim=(0, 1), ylim=(len(rows) - 0.5, -0.5), xlabel="mAP")
        axes.xaxis.set_major_formatter(PercentFormatter(1))
        axes.grid(axis="x")
        axes.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=5, handletextpad=0.5)

    return chart(draw, 11.3, 0.4 + 0.36 * len(recipes))


def precision_recall_chart(curves: Mapping[str, Curve]) -> str:
    def draw(axes: Axes) -> None:
        styles = cycle(product(("-", "--", ":", "-."), COLOURS))
        lines = [
            axes.plot(
                curve.recall, np.array(curve.precision, float), ls=dash, c=colour, clip_on=False
            )[0]
            for curve, (dash, colour) in zip(curves.values(), styles, strict=False)
        ]
        _unit_square(axes, "recall", "precision")
        names = [caption(name) for name in curves]
        axes.legend(lines, names, loc="upper left", bbox_to_anchor=(1.02, 1))

    return chart(draw, 1.25 * _SIDE, _SIDE)


def calibration_chart(calibration: Calibration) -> str:
    """A dot's area grows with its number of cases."""

    def draw(axes: Axes) -> None:
        areas = 12 + 160 * np.array(calibration.cases) / max(calibration.cases)
        axes.plot([0, 1], [0, 1], ":", color=MUTED)
        axes.plot(calibration.confidence, calibration.accuracy, color=COLOURS[0], alpha=0.4)
        axes.scatter(calibration.confidence, calibration.accuracy, areas, COLOURS[0], clip_on=False)
        _unit_square(axes, "probability of the likeliest label", "how often it was right")

    return chart(draw, _SIDE, _SIDE)


def _map_of(check: Headline | None) -> float | None:
    return check.map if check else None


def _unit_square(axes: Axes, across: str, up: str) -> None:
    axes.set(xlim=(0, 1), ylim=(0, 1), xlabel=across, ylabel=up)
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_formatter(PercentFormatter(1))
    axes.grid()
