"""The CLI, the clients, MCP, the hooks and the console. These tests need at most Redis and a producer."""

import json

import pytest

from tests.support.cli import Cli
from tests.support.fixtures import api, quick, rig
from tests.support.runners import Runner
from tests.support.timed import timed

__all__ = ["api", "quick", "rig", "timed"]


@pytest.fixture
def cli(api, tmp_path_factory):
    """The CLI in a home that names the shared producer, as `postroom up` would have left it."""
    home = tmp_path_factory.mktemp("home")
    (home / "stack.json").write_text(json.dumps({"url": api.url}))
    (home / "operator.token").write_text(api.operator.token)
    return Cli(home=home)


@pytest.fixture
def run(rig):
    """Starts `postroom run`, and checks at the end that it never crashed."""
    started = []

    def start(*arguments, **options):
        started.append(rig.own(Runner(rig.folder, *arguments, **options)))
        return started[-1]

    yield start
    assert [runner.log for runner in started if "Traceback" in runner.log] == []
