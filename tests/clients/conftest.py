import pytest

from tests.clients.isolated import is_isolated
from tests.support.fixtures import quick, rig

__all__ = ["quick", "rig"]


@pytest.fixture(autouse=True, scope="session")
def _no_network():
    assert is_isolated(), "These tests run only where there is no network. Use `make test-clients`."
