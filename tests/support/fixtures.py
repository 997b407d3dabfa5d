"""Fixtures that several folders use. A folder's conftest.py imports those that its tests may have."""

import pytest

from tests.support.api import Api
from tests.support.cli import Cli
from tests.support.neo import Neo
from tests.support.receiver import Receiver
from tests.support.rig import Rig

_SHARED_PRODUCER = pytest.StashKey[Api]()
_SHARED_POSTGRES = pytest.StashKey()


@pytest.fixture(scope="session")
def api(pytestconfig, tmp_path_factory):
    """A journal and a producer, with no workers. Each test has agents of its own, and leaves it in good health."""
    # pytest runs a session's fixture once for each conftest.py that imports it, and one producer is enough.
    if _SHARED_PRODUCER not in pytestconfig.stash:
        owner = Rig(tmp_path_factory.mktemp("producer"))
        pytestconfig.add_cleanup(owner.__exit__)
        pytestconfig.stash[_SHARED_PRODUCER] = owner.serve(sends_per_minute=0)
    return pytestconfig.stash[_SHARED_PRODUCER]


@pytest.fixture(scope="session")
def postgres(pytestconfig):
    """One PostgreSQL. Each test has a database of its own, and leaves the server running."""
    from tests.support.postgres import Postgres

    if _SHARED_POSTGRES not in pytestconfig.stash:
        pytestconfig.stash[_SHARED_POSTGRES] = server = Postgres()
        pytestconfig.add_cleanup(server.__exit__)
    return pytestconfig.stash[_SHARED_POSTGRES]


@pytest.fixture
def rig(tmp_path):
    with Rig(tmp_path) as running:
        yield running


@pytest.fixture
def quick(rig):
    """A journal and a producer of the test's own, with no workers."""
    return rig.serve(sends_per_minute=0)


@pytest.fixture
def receiver():
    with Receiver() as running:
        yield running


@pytest.fixture
def neo(stack):
    with Neo(stack.info) as opened:
        yield opened


@pytest.fixture
def cli(stack):
    return Cli(home=stack.home)
