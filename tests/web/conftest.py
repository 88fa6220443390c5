"""Every test of the page also fails on a console error, or on a request to another server."""

from pathlib import Path

import pytest

from tests.support.browser import Tab, chromium
from tests.support.server import ADMIN_KEY

AXE = Path(__file__).parents[2] / "node_modules/axe-core/axe.min.js"
_FINDINGS = """async () => (await axe.run({ iframes: false, resultTypes: ["violations"] }))
  .violations.filter(({ impact }) => ["serious", "critical"].includes(impact))
  .map(({ id, nodes }) => `${id}: ${nodes[0].html} ${nodes[0].failureSummary}`)"""


class CheckedTab(Tab):
    def assert_accessible(self):
        self.page.evaluate(AXE.read_text())
        assert self.page.evaluate(_FINDINGS) == []

    def expect_refusal(self, status):
        """Chromium logs every reply that is not a success, even one that the page explains."""
        assert [f"status of {status}" in each for each in self.complaints] == [True]
        self.complaints.clear()


# Not for the session: Playwright holds this thread's event loop for as long as it runs.
@pytest.fixture(scope="module")
def browser():
    if not AXE.exists():
        pytest.skip("needs axe-core: run `npm ci`")
    with chromium() as launched:
        yield launched


@pytest.fixture
def new_tab(browser):
    tabs = []

    def opened(server, key=ADMIN_KEY):
        tabs.append(tab := CheckedTab(browser, server.url, key))
        return tab

    yield opened
    for tab in tabs:
        tab.page.close()
        own = (f"{tab.url}/", f"blob:{tab.url}/", "data:")
        assert [each.url for each in tab.requests if not each.url.startswith(own)] == []
        assert tab.complaints == []


@pytest.fixture
def tab(new_tab, server):
    return new_tab(server)
