"""How soon the web page shows a search's pictures, and how much of a collection browsing loads.

    python -m benchmarks.page_speed COLLECTION

It needs Chromium and a running server, which it finds as the command line does. The collection must
hold lesions. It is only read.
"""

import io
import os
import random
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from statistics import median
from typing import Annotated, Unpack

import numpy as np
import typer
from PIL import Image, ImageOps
from playwright.sync_api import expect
from scipy.ndimage import distance_transform_edt

from benchmarks.pages import DOCS, markdown_table, rewrite_section, this_machine
from benchmarks.timing import clock
from casekin_app.client import Client
from casekin_app.options import SearchOptions
from casekin_app.schemas.cases import Case
from tests.support.browser import LAPTOP, Tab, chromium

_REST_SECONDS = 0.3

# From the user's act until the frame after the last picture in sight has been decoded.
_STOPWATCH = """(act) => {
  window.stopwatch = new Promise((stop) => {
    let began;
    addEventListener(act, ({ timeStamp }) => { began ??= timeStamp; }, true);
    const inSight = (each) => each.offsetParent && each.getBoundingClientRect().top < innerHeight;
    document.addEventListener("load", async () => {
      const pictures = [...document.querySelectorAll(".results .thumbnail img")];
      const missing = pictures.filter((each) => !each.naturalWidth);
      if (!pictures.length || missing.some((each) => each.src) || missing.some(inSight)) return;
      await Promise.all(pictures.filter((each) => each.naturalWidth).map((each) => each.decode()));
      requestAnimationFrame(() => setTimeout(() => stop(performance.now() - began)));
    }, true);
    setTimeout(() => stop(null), 60_000);
  });
}"""
_TILES_IN_SIGHT = """() => {
  const { top, bottom } = document.querySelector(".sheet").getBoundingClientRect();
  return [...document.querySelectorAll(".tile")].filter((tile) => {
    const box = tile.getBoundingClientRect();
    return box.top <= bottom && box.bottom >= top;
  }).map((tile) => tile.dataset.case);
}"""


@dataclass(frozen=True, kw_only=True)
class Query:
    """A stored case, and its mirror image, which the collection has not seen."""

    case: str
    image: bytes
    mask: bytes
    shape: tuple[int, int]
    point: tuple[int, int]


def mirrored(client: Client, case: Case) -> Query:
    files = []
    for link in f"{case.links.picture}?outline=false", case.links.mask:
        picture = ImageOps.mirror(Image.open(io.BytesIO(client.request("GET", link).content)))
        picture.save(file := io.BytesIO(), "png")
        files.append(file.getvalue())
    depth = distance_transform_edt(np.asarray(picture))
    y, x = divmod(int(depth.argmax()), picture.width)
    return Query(case=case.id, image=files[0], mask=files[1], shape=depth.shape, point=(x, y))


def on_the_page(tab: Tab, event: str, act: Callable[[], object]) -> float:
    time.sleep(_REST_SECONDS)
    tab.page.evaluate(_STOPWATCH, event)
    act()
    milliseconds = tab.page.evaluate("stopwatch")
    if milliseconds is None:
        raise SystemExit(f"No pictures came. The page says: {tab.page.inner_text('main')}")
    return float(milliseconds)


def searches(
    client: Client, tab: Tab, name: str, query: Query
) -> Iterator[tuple[str, float, float]]:
    """Each way to start a search, with the milliseconds of the one API call and of the page."""

    def by_api(**fields: Unpack[SearchOptions]) -> float:
        time.sleep(_REST_SECONDS)
        return clock(partial(client.search, name, **fields))

    def afresh(view: str) -> None:
        tab.page.goto("about:blank")  # The page forgets the pictures that it has kept.
        tab.open(view, name)

    def open_image() -> None:
        afresh("search")
        tab.choose("Choose files", {"query.png": query.image})
        expect(tab.page.locator(".scale-bar")).to_be_visible()

    open_image()
    click = partial(tab.page.mouse.click, *tab.position(query.point, query.shape))
    yield (
        "Click a lesion in an open image",
        by_api(image=query.image, point=query.point),
        on_the_page(tab, "pointerup", click),
    )
    open_image()
    with tab.page.expect_file_chooser() as chooser:
        tab.button("Load a mask").click()
    chooser.value.element.evaluate("picker => document.body.append(picker)")  # To hear its event.
    mask = {"name": "mask.png", "mimeType": "image/png", "buffer": query.mask}
    yield (
        "Load a mask onto an open image",
        by_api(image=query.image, mask=query.mask),
        on_the_page(tab, "change", partial(chooser.value.set_files, mask)),
    )
    afresh("collections")
    tab.page.get_by_role("heading", name=name, exact=True).wait_for()
    yield (
        "Open a stored case, which searches",
        by_api(case=query.case),
        on_the_page(tab, "hashchange", partial(tab.open, "search", name, case=query.case)),
    )


def search_table(client: Client, tab: Tab, name: str, queries: list[Query]) -> str:
    warm_up, *timed = queries
    list(searches(client, tab, name, warm_up))
    times: dict[str, list[tuple[float, float]]] = {}
    for query in timed:
        for way, api, page in searches(client, tab, name, query):
            times.setdefault(way, []).append((api, page))
    rows = []
    for way, pairs in times.items():
        api, page = map(median, zip(*pairs, strict=True))
        within = sum(page <= allowed(api) for api, page in pairs)
        figures = [f"{each:.0f}" for each in (api, page, allowed(api))]
        rows.append([way, *figures, f"{within} of {len(pairs)}"])
    headings = ["Search", "API, ms", "Page, ms", "Twice the API + 200 ms", "Within that"]
    return markdown_table(headings, rows)


def allowed(api_ms: float) -> float:
    return 2 * api_ms + 200


def browsing_table(tab: Tab, name: str) -> str:
    tab.page.goto("about:blank")
    tab.requests.clear()
    tab.open("cases", name)
    tab.page.locator(".tile").first.wait_for()
    seen: set[str] = set()
    rows = []
    for screens in range(1, 11):
        time.sleep(_REST_SECONDS)
        expect(tab.page.locator(".tail .loading")).to_have_count(0)
        seen.update(tab.page.evaluate(_TILES_IN_SIGHT))
        if screens in (1, 10):
            counts = len(seen), len(tab.fetched_thumbnails()), tab.page.locator(".tile").count()
            rows.append([f"{screens}", *map(str, counts)])
        tab.page.locator(".sheet").evaluate("sheet => sheet.scrollBy(0, sheet.clientHeight)")
    headings = ["Screens browsed", "Cases in sight so far", "Pictures fetched", "Records fetched"]
    return markdown_table(headings, rows, words=0)


def main(
    collection: str,
    queries: Annotated[int, typer.Option(min=1, help="How many to time in each way.")] = 15,
    write: Annotated[bool, typer.Option(help="Put the tables into the manual.")] = False,
) -> None:
    with Client() as client, chromium() as browser:
        cases = list(client.cases(collection))
        chosen = [mirrored(client, case) for case in random.Random(0).sample(cases, queries + 1)]
        key = client.request("GET", "/v1/me").request.headers["Authorization"].split()[-1]
        tab = Tab(browser, client.url)
        tab.start_afresh(key)
        parts = [
            f"{len(cases):,} cases, recipe `{client.collection(collection).recipe['name']}`, a "
            f"window of {LAPTOP['width']} × {LAPTOP['height']}. Medians of {queries} queries.",
            search_table(client, tab, collection, chosen),
            browsing_table(tab, collection),
            f"{this_machine()} The browser could use {len(os.sched_getaffinity(0))} of the cores.",
        ]
    print(report := "\n\n".join(parts))
    if write:
        rewrite_section(DOCS / "web-page.md", "page-speed", report)


if __name__ == "__main__":
    typer.run(main)
