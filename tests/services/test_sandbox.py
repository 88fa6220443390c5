import os
import time

import pytest

from casekin_indexing.errors import CasekinError
from casekin_indexing.services.sandbox import Sandbox


@pytest.fixture
def sandbox():
    children = Sandbox(size=1, seconds=30)
    yield children
    children.close()


def test_a_child_is_kept_between_calls(sandbox):
    assert sandbox.run(os.getpid) == sandbox.run(os.getpid) != os.getpid()


def test_a_crash_costs_only_its_own_call(sandbox):
    with pytest.raises(CasekinError, match="crashed"):
        sandbox.run(os.abort)
    assert sandbox.run(abs, -2) == 2


def test_a_hang_is_cut_short():
    with pytest.raises(CasekinError, match=r"more than 0\.2 s"):
        Sandbox(size=1, seconds=0.2).run(time.sleep, 600)


def test_an_unexpected_error_does_not_quote_the_file(sandbox):
    with pytest.raises(CasekinError, match="ValueError") as caught:
        sandbox.run(int, "Doe^Jane")
    assert "Doe" not in caught.value.message
