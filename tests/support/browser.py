"""The web page in headless Chromium, for tests and benchmarks."""

import re
import shutil
from contextlib import contextmanager
from unittest import SkipTest
from urllib.parse import urlencode

from playwright.sync_api import expect, sync_playwright

LAPTOP = {"width": 1366, "height": 768}
PATIENCE_MS = 25_000

_BLANK = '<!doctype html><link rel="icon" href="data:,">'
_SIGN_IN = """(key) => {
  localStorage.clear();
  sessionStorage.clear();
  if (key) sessionStorage.setItem("casekin.key", key);
}"""


@contextmanager
def chromium():
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    if program is None:
        raise SkipTest("needs chromium on PATH")
    expect.set_options(timeout=PATIENCE_MS)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(
            executable_path=program, args=["--disable-gpu", "--disable-quic"]
        )


class Tab:
    """One user's tab, and a record of what it asked for and complained of."""

    def __init__(self, browser, url):
        self.url = url
        # Playwright's own colour scheme would override the one that the report's frame inherits.
        self.page = browser.new_page(base_url=url, viewport=LAPTOP, color_scheme="null")
        self.page.set_default_timeout(PATIENCE_MS)
        self.requests, self.complaints = [], []
        self.page.context.on("request", lambda request: self.requests.append(request))
        self.page.on("pageerror", lambda error: self.complaints.append(error.stack))
        self.page.on("console", self._hear)
        self.canvas = self.page.locator(".workbench canvas")
        self.hits = self.page.locator(".hits .tile")
        self.dialog = self.page.get_by_role("dialog").last

    def _hear(self, message):
        if message.type == "error":
            self.complaints.append(message.text)

    def start_afresh(self, key):
        """Forgets everything, and signs in unless `key` is None. A new tab would cost far more."""
        self.page.unroute_all(behavior="ignoreErrors")
        self.page.route(
            "/blank", lambda route: route.fulfill(content_type="text/html", body=_BLANK)
        )
        self.page.goto("/blank")
        self.page.unroute_all()
        self.page.evaluate(_SIGN_IN, key)
        self.requests.clear()
        self.complaints.clear()

    def open(self, view, collection, **parameters):
        self.page.goto(f"/#/{view}?{urlencode({'collection': collection, **parameters})}")

    def visit(self, view):
        self.page.get_by_role("navigation").get_by_role("link", name=view, exact=True).click()

    def button(self, name):
        return self.page.get_by_role("button", name=name, exact=isinstance(name, str))

    def shows(self, text):
        expect(self.page.get_by_text(text).first).to_be_visible()

    def choose(self, button, files):
        """`files` maps names to contents, or is a folder."""
        if isinstance(files, dict):
            files = [{"name": n, "mimeType": "", "buffer": data} for n, data in files.items()]
        with self.page.expect_file_chooser() as chooser:
            self.button(button).click()
        chooser.value.set_files(files)

    def drop(self, target, path):
        """A file or folder, on the element with that text, which may appear during the drag."""
        devtools = self.page.context.new_cdp_session(self.page)
        data = {"items": [], "files": [str(path)], "dragOperationsMask": 1}

        def over(element, *events):
            box = element.bounding_box()
            middle = {"x": box["x"] + box["width"] / 2, "y": box["y"] + box["height"] / 2}
            for event in events:
                devtools.send("Input.dispatchDragEvent", {"type": event, "data": data, **middle})

        over(self.page.locator("main h2").first, "dragEnter", "dragOver")
        over(self.page.get_by_text(target), "dragOver", "dragOver", "drop")

    def position(self, point, shape):
        """Where an (x, y) of the query's image is on the screen, while all of it is shown."""
        box = self.canvas.bounding_box()
        scale = min(box["width"] / shape[1], box["height"] / shape[0])
        return (
            box["x"] + box["width"] / 2 + (point[0] + 0.5 - shape[1] / 2) * scale,
            box["y"] + box["height"] / 2 + (point[1] + 0.5 - shape[0] / 2) * scale,
        )

    def drag(self, points, shape, **options):
        first, *others = (self.position(point, shape) for point in points)
        self.page.mouse.move(*first)
        self.page.mouse.down(**options)
        for each in others:
            self.page.mouse.move(*each)
        self.page.mouse.up(**options)

    def searched(self, action, *arguments):
        """Does what starts a search, waits until that is shown, and gives the API's reply."""
        with self.page.expect_response(re.compile(r"/v1/.*/search$")) as reply:
            action(*arguments)
        expect(self.page.locator(".results")).to_have_attribute("aria-busy", "false")
        return reply.value.json()

    def hit_ids(self):
        return self.hits.evaluate_all("tiles => tiles.map(tile => tile.dataset.case)")

    def fetched_thumbnails(self):
        return [case for call in self.calls("/thumbnails$") for case in call.post_data_json["ids"]]

    def calls(self, pattern):
        return [request for request in self.requests if re.search(pattern, request.url)]
