"""Random histories, played on the real stack and on a plain model, must agree for every agent."""

import os

from hypothesis import HealthCheck, seed, settings
from hypothesis.stateful import run_state_machine_as_test

from tests.support.api import Api
from tests.support.cli import Cli
from tests.support.machines.mail import MailMachine
from tests.support.replays import live_state
from tests.support.stack import Stack

SEED = int(os.environ.get("TEST_SEED", "1"))


def test_stack_agrees_with_the_model_and_its_journal_replays(tmp_path, rig):
    print(f"TEST_SEED={SEED}")
    with Stack(tmp_path / "home", sends_per_minute=0) as stack:
        api = Api(stack.url, stack.operator_token)
        overseer = api.register("overseer", kind="human", overseer=True)
        options = settings(
            max_examples=int(os.environ.get("TEST_EXAMPLES", "10")),
            stateful_step_count=50,
            deadline=None,
            database=None,
            phases=["generate"],
            suppress_health_check=list(HealthCheck),
        )
        run_state_machine_as_test(seed(SEED)(lambda: MailMachine(api, overseer)), settings=options)

        replayed = rig.journal()
        export = Cli(home=stack.home).ok("export")
        Cli(journal_url=replayed.url).ok("restore", "-", stdin=export.encode())
        state = live_state(stack.journal())
        assert len(state) > 100
        assert live_state(replayed.client) == state
