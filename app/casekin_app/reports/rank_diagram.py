"""The critical-difference diagram of Demšar (2006)."""

from bisect import bisect_right
from collections.abc import Sequence

from matplotlib.axes import Axes

from casekin_app.reports.drawing import COLOURS, INK, MUTED, caption, chart
from casekin_app.schemas.evaluations import RankTest

_BAR_GAP = 0.5


def rank_diagram(test: RankTest) -> str:
    """Recipes hang from their mean ranks, and a bar joins those that are not shown to differ."""
    ranks, count = list(test.mean_ranks.values()), len(test.mean_ranks)
    bars = alike_spans(ranks, test.critical_difference)
    top, half = _BAR_GAP * len(bars) + 1, (count + 1) // 2
    edge = 0.04 * count

    def draw(axes: Axes) -> None:
        axes.hlines(0, 1, count, INK)
        for tick in range(1, count + 1):
            axes.vlines(tick, -0.2, 0, INK)
            axes.text(tick, -0.35, str(tick), ha="center")
        reach = min(1 + test.critical_difference, count)
        axes.plot([1, reach], [-1.4, -1.4], color=COLOURS[1], marker="|")
        note = f"critical difference {test.critical_difference:.2f}; Friedman p {test.p_value:.2g}"
        axes.text(1, -1.75, note)
        for place, (name, rank) in enumerate(test.mean_ranks.items()):
            left = place < half
            end, depth = (
                (1 - edge, top + place) if left else (count + edge, top + count - 1 - place)
            )
            axes.plot([rank, rank, end], [0, depth, depth], color=MUTED, linewidth=1)
            text = f"{caption(name)} ({rank:.2f})"
            side, gap = ("right", -edge / 3) if left else ("left", edge / 3)
            axes.text(end + gap, depth, text, ha=side, va="center")
        for level, (low, high) in enumerate(bars, 1):
            axes.hlines(_BAR_GAP * level, low - edge / 4, high + edge / 4, COLOURS[0], linewidth=4)
        axes.set_ylim(top + half, -2.4)
        axes.set_axis_off()

    return chart(draw, 7, 0.32 * (top + half + 2.4))


def alike_spans(ranks: Sequence[float], critical: float) -> list[tuple[float, float]]:
    """The longest runs of the rising `ranks` whose ends are within `critical` of each other."""
    firsts: dict[int, int] = {}
    for first, rank in enumerate(ranks):
        firsts.setdefault(bisect_right(ranks, rank + critical) - 1, first)
    return [(ranks[first], ranks[last]) for last, first in firsts.items() if last > first]
