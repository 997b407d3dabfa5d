"""Random histories, played on the real stack and on a plain model, must agree for every agent."""

import os
from collections import Counter
from contextlib import closing

from hypothesis import HealthCheck, seed, settings
from hypothesis.stateful import run_state_machine_as_test

from postroom.core.config.settings import Settings
from postroom.core.journal.blocking import Journal
from tests.support.api import Api
from tests.support.cli import Cli
from tests.support.machines.reservations import ReservationMachine
from tests.support.replays import live_state
from tests.support.stack import Stack
from tests.support.timed import Deadlines, Timed

SEED = int(os.environ.get("TEST_SEED", "1"))
# The model counts its uses of these rules. A run that lacks one has not put it to the test.
RULES = {
    *("claimed next", "resent claim", "heartbeat", "late move", "released a lease"),
    *("lapsed to submitted", "lapsed to failed", "taken back", "handed over", "closed a question"),
    *("blocked claim", "unblocked", "prerequisite failed", "started anyway", "delivered"),
    *("renewed", "reservation expired", "freed with its task", "told clear", "told released"),
}


def play(api, deadlines, examples, **options):
    """Gives how often the model used each rule."""
    print(f"TEST_SEED={SEED}")
    overseer, machines = api.register("overseer", kind="human", overseer=True), []

    def machine():
        machines.append(ReservationMachine(api, overseer, deadlines, **options))
        return machines[-1]

    chosen = settings(
        max_examples=int(os.environ.get("TEST_EXAMPLES", examples)),
        stateful_step_count=50,
        deadline=None,
        database=None,
        phases=["generate"],
        suppress_health_check=list(HealthCheck),
    )
    run_state_machine_as_test(seed(SEED)(machine), settings=chosen)
    return sum((one.model.applied for one in machines), Counter())


def assert_replays(cli, redis, rig):
    replayed = rig.journal()
    Cli(journal_url=replayed.url).ok("restore", "-", stdin=cli.ok("export").encode())
    state = live_state(redis)
    assert len(state) > 100
    assert live_state(replayed.client) == state


def test_stack_agrees_with_the_model_and_its_journal_replays(tmp_path, rig):
    with Stack(tmp_path / "home", sends_per_minute=0) as stack:
        with closing(Journal.open(Settings(journal_url=stack.info["journal_url"]))) as journal:
            play(Api(stack.url, stack.operator_token), Deadlines(stack.journal(), journal), 10)
        assert_replays(Cli(home=stack.home), stack.journal(), rig)


def test_every_rule_of_work_agrees_with_the_model(rig):
    """With no views to wait for, there is time for many more histories."""
    api = Timed(rig)
    assert RULES - set(play(api, api, 60, has_views=False)) == set()
    assert_replays(Cli(url=api.url, operator_token=api.operator.token), api.redis, rig)
