"""What the charts share: their look, and the way from a figure to SVG."""

import io
import threading
import warnings
from collections.abc import Callable

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure

INK, MUTED, FAINT = "#1c2733", "#64748b", "#e2e8f0"
# Okabe and Ito's palette, which stays distinct with any kind of colour blindness.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000")

_LONGEST_CAPTION = 28
_SETTINGS = threading.Lock()  # Matplotlib's are global, and requests run side by side.


def chart(draw: Callable[[Axes], None], width: float, height: float) -> str:
    """The SVG of what `draw` puts on axes of this many inches."""
    with _SETTINGS, matplotlib.rc_context(), warnings.catch_warnings():
        # Text is left to the browser's fonts, so a glyph that Matplotlib's lack does not matter.
        warnings.filterwarnings("ignore", "Glyph .* missing from font")
        matplotlib.rcParams.update(
            {
                "svg.fonttype": "none",
                "svg.hashsalt": "casekin",
                "text.parse_math": False,
                "text.usetex": False,
                "text.color": INK,
                "font.size": 9,
                "axes.edgecolor": MUTED,
                "axes.labelcolor": INK,
                "axes.spines.top": False,
                "axes.spines.right": False,
                "axes.axisbelow": True,
                "grid.color": FAINT,
                "legend.frameon": False,
                "xtick.color": MUTED,
                "ytick.color": MUTED,
            }
        )
        figure, file = Figure((width, height)), io.StringIO()
        draw(figure.add_subplot())
        unsigned = dict.fromkeys(("Creator", "Date", "Format", "Type"))
        figure.savefig(file, format="svg", bbox_inches="tight", transparent=True, metadata=unsigned)
    return file.getvalue()


def caption(text: str) -> str:
    """A user's text, short enough for a chart and without the characters that XML forbids."""
    text = "".join(each if each.isprintable() else " " for each in text)
    return text if len(text) <= _LONGEST_CAPTION else text[: _LONGEST_CAPTION - 1] + "…"
