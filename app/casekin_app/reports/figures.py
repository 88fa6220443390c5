"""Scores in words, as the report and the command line print them."""

NONE = "–"


def percent(fraction: float | None) -> str:
    return NONE if fraction is None else f"{100 * fraction:.1f}"


def decimal(value: float | None, places: int = 3) -> str:
    return NONE if value is None else f"{value:.{places}f}"


def span(interval: tuple[float, float] | None) -> str:
    """In percent."""
    return "" if interval is None else " to ".join(map(percent, interval))
