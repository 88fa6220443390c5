"""The web page in headless Chromium, for tests and benchmarks."""

import base64
import re
import shutil
from contextlib import contextmanager
from unittest import SkipTest

from playwright.sync_api import expect, sync_playwright

LAPTOP = {"width": 1366, "height": 768}
PATIENCE_MS = 25_000

_DROP = """(files) => {
  const dropped = new DataTransfer();
  for (const [name, content] of files) {
    dropped.items.add(new File([Uint8Array.from(atob(content), (c) => c.charCodeAt(0))], name));
  }
  return dropped;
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

    def __init__(self, browser, url, **options):
        self.url = url
        self.page = browser.new_page(**{"base_url": url, "viewport": LAPTOP, **options})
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

    def sign_in(self, key):
        """Without loading a view, which the link that the server prints would."""
        self.page.goto("/health/live")
        self.page.evaluate("key => sessionStorage.setItem('casekin.key', key)", key)
        self.complaints.clear()  # That reply has no icon.

    def open(self, view, collection, **parameters):
        query = "".join(f"&{name}={value}" for name, value in parameters.items())
        self.page.goto(f"/#/{view}?collection={collection}{query}")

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

    def drop(self, target, files):
        """On the element with that text, which may appear only once the drag has begun."""
        encoded = [(name, base64.b64encode(data).decode()) for name, data in files.items()]
        event = {"dataTransfer": self.page.evaluate_handle(_DROP, encoded)}
        self.page.locator("main h2").first.dispatch_event("dragenter", event)
        self.page.get_by_text(target).dispatch_event("drop", event)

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

    def calls(self, pattern):
        return [request for request in self.requests if re.search(pattern, request.url)]
