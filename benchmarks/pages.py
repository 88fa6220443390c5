"""Write measured figures into the docs, between marks that leave the rest of a page alone."""

import os
import platform
from collections.abc import Iterable, Sequence
from pathlib import Path

import psutil
from threadpoolctl import threadpool_info

DOCS = Path(__file__).parents[1] / "docs"


def markdown_table(headings: Sequence[str], rows: Iterable[Sequence[str]], words: int = 1) -> str:
    """The first `words` columns are text, and the others figures."""
    rule = ["---"] * words + ["---:"] * (len(headings) - words)
    return "\n".join(f"| {' | '.join(row)} |" for row in (headings, rule, *rows))


def rewrite_section(page: Path, name: str, content: str) -> None:
    """A page without the marks gets them at its end."""
    start, end = f"<!-- {name}: start -->", f"<!-- {name}: end -->"
    text = page.read_text(encoding="utf-8") if page.exists() else ""
    before, _, rest = text.partition(start)
    _, mark, after = rest.partition(end)
    ending = after if mark else rest + "\n"
    page.write_text(f"{before}{start}\n\n{content}\n\n{end}{ending}", encoding="utf-8")


def this_machine() -> str:
    described = Path("/proc/cpuinfo").read_text().partition("model name")[2]
    processor = (
        described.splitlines()[0].partition(":")[2].strip() if described else platform.machine()
    )
    kernels = {pool["architecture"] for pool in threadpool_info() if "architecture" in pool}
    return (
        f"Hardware: {processor}, {os.cpu_count()} cores, "
        f"{psutil.virtual_memory().total / 2**30:.0f} GB. Python {platform.python_version()}, "
        f"OpenBLAS kernels for {' and '.join(sorted(kernels))}."
    )
