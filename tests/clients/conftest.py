import pytest

from tests.clients.isolated import is_isolated
from tests.clients.stage import Stage
from tests.support.fixtures import quick, rig

__all__ = ["quick", "rig"]


@pytest.fixture(autouse=True, scope="session")
def _no_network():
    assert is_isolated(), "These tests run only where there is no network. Use `make test-clients`."


@pytest.fixture
def connect(quick, tmp_path):
    """Gives a Stage for a client and a name."""
    stages = []

    def connected(client, name="ada", *options):
        stages.append(Stage(client, name, tmp_path, quick, *options))
        return stages[-1]

    yield connected
    for stage in stages:
        stage.close()
