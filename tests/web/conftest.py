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
        if not self.page.evaluate("'axe' in window"):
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


@pytest.fixture(scope="module")
def site(server):
    """The server that a module's tab is on."""
    return server


@pytest.fixture(scope="module")
def shared_tab(browser, site):
    return CheckedTab(browser, site.url)


@pytest.fixture
def tab(shared_tab):
    shared_tab.start_afresh(ADMIN_KEY)
    yield shared_tab
    own = (f"{shared_tab.url}/", f"blob:{shared_tab.url}/", "data:")
    assert [each.url for each in shared_tab.requests if not each.url.startswith(own)] == []
    assert shared_tab.complaints == []
