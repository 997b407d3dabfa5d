"""What needs the workers, Neo4j or the embedding model. Most of these tests share one whole stack."""

import pytest

from tests.conftest import group
from tests.support.api import Api
from tests.support.fixtures import cli, neo, quick, receiver, rig
from tests.support.stack import START_SECONDS, Stack

__all__ = ["cli", "neo", "quick", "receiver", "rig"]


@pytest.fixture(scope="session")
def stack(tmp_path_factory):
    """One `postroom up`. Each test has agents of its own, and leaves it in good health."""
    with Stack(
        tmp_path_factory.mktemp("home"), lease_seconds=3, sweep_seconds=0, sends_per_minute=0
    ) as running:
        Api(running.url, running.operator_token).settle(START_SECONDS)
        yield running


@pytest.fixture(scope="session")
def api(stack):
    return Api(stack.url, stack.operator_token)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_teardown(item, nextitem):
    """The shared stack would otherwise idle through the rest of the run."""
    shared = item.funcargs.get("stack")
    try:
        return (yield)
    finally:
        if shared and nextitem and group(nextitem) != group(item):
            shared.stop()
