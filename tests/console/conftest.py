"""The console in a browser, on a journal and a producer with no workers. All these tests share them."""

import pytest

from tests.support.browser import chromium
from tests.support.console import Tab
from tests.support.fixtures import quick, rig
from tests.support.rig import Rig
from tests.support.timed import Timed

__all__ = ["quick", "rig"]


@pytest.fixture(scope="package")
def browser():
    with chromium() as launched:
        yield launched


@pytest.fixture(scope="package")
def _shared(browser, tmp_path_factory):
    with Rig(tmp_path_factory.mktemp("console")) as owner, Tab(browser) as one, Tab(browser) as other:
        api = Timed(owner)
        yield api, api.agent("sweeper", kind="human", overseer=True), one, other


@pytest.fixture
def api(_shared):
    """An overseer sees every test's work, so what a test leaves open is ended after it."""
    api, sweeper, *_ = _shared
    began = api.seq()
    yield api
    for kind in ("task", "question"):
        for message in sweeper.page(box="all", kind=kind, limit=200)["messages"]:
            if message["seq"] > began:
                sweeper.try_move(message, "canceled")


@pytest.fixture
def tab(_shared):
    yield _shared[2]
    _shared[2].leave()


@pytest.fixture
def other_tab(_shared):
    yield _shared[3]
    _shared[3].leave()


@pytest.fixture
def boss(api, tab):
    """The name under which `tab` is signed in as the operator."""
    return tab.as_operator(api)
