"""A change that takes several steps is finished, though its request dies after the first."""

import pytest

from postroom.core.agents.scripts import set_disabled
from postroom.core.errors import PostroomError
from postroom.core.journal.scripts import take_step
from postroom.core.mailbox.scripts import attach_session, mark_messages, mark_through
from postroom.core.model import tokens
from tests.support.api import ids
from tests.support.by_hand import lease_timers, stores_of
from tests.support.cli import Cli
from tests.support.fleet import Fleet
from tests.support.replays import live_state
from tests.support.rig import Rig
from tests.support.stack import eventually
from workers.tasks import TASKS as WORKER_TASKS

TASKS = 1100


class Office:
    def __init__(self, rig):
        self.rig, self.api = rig, rig.serve(sends_per_minute=0)
        self.stores = stores_of(rig, self.api.journal)

    def burdened(self, count=TASKS):
        self.lead, worker = self.api.agents("lead", "worker")
        self.tasks = Fleet(self.api).send([(self.lead, worker)] * count, kind="task")
        return worker

    def cut_off(self, script, caller=None):
        """All that the journal sees of a producer that dies after a request's first script."""
        script.args["token"] = caller and tokens.digest(caller.token)
        assert "unfinished" in self.stores.journal.run(script)

    def let_the_timer_finish(self, stores=None):
        stores = stores or self.stores
        run = WORKER_TASKS["upkeep"](stores)["upkeep_timer"]
        while stores.journal.client.exists("postroom:unfinished"):
            for timer in eventually(lambda: lease_timers(stores, lease_ms=60_000)):
                if timer["name"] == "steps":
                    run(timer["name"], timer["lease"])


@pytest.fixture(scope="module")
def office(tmp_path_factory):
    with Rig(tmp_path_factory.mktemp("plans")) as rig:
        yield Office(rig)


def starting(mark=None):
    return attach_session(keep=False, session_key="chat", mark=mark, stale_after_ms=0, sends_per_minute=0)


@pytest.mark.parametrize("how", ["disable", "through", "ids", "policy"])
def test_timer_finishes_it(office, how):
    worker = office.burdened(TASKS if how == "policy" else 200)
    if how == "disable":
        office.cut_off(set_disabled(name=worker.name, disabled=True))
    elif how == "through":
        office.cut_off(mark_through(mark="abandoned", through=10**9, sends_per_minute=0), worker)
    elif how == "ids":
        asked = mark_messages(ids=ids(office.tasks), mark="abandoned", sends_per_minute=0, again=False)
        office.cut_off(asked, worker)
    else:
        office.cut_off(starting("abandoned"), worker)
    assert office.lead.page()["total"] < len(office.tasks)
    office.let_the_timer_finish()
    assert office.lead.page()["total"] == len(office.tasks)
    assert office.lead.attach()["counts"]["awaiting"] == 0


def test_session_starts_only_once_all_old_work_is_stale_and_a_resend_joins_it(office):
    worker = office.burdened()
    worker.headers["Postroom-Session"] = worker.attach()["session"]
    office.cut_off(starting(), worker)
    assert 0 < worker.page(freshness="stale")["total"] < TASKS
    del worker.headers["Postroom-Session"]
    resent = worker.attach(session_key="chat", stale_after_seconds=0)
    assert (resent["started"], resent["counts"]["stale"]) == (True, TASKS)
    # The first request's plan must not start a session in place of this one.
    office.let_the_timer_finish()
    assert worker.attach(session_key="chat")["session"] == resent["session"]


def test_resent_attach_waits_for_its_policys_marks(office):
    worker = office.burdened(200)
    office.cut_off(starting("abandoned"), worker)
    assert worker.attach(session_key="chat")["counts"]["stale"] > 0
    resent = worker.attach(session_key="chat", stale_policy="abandon")
    assert (resent["started"], resent["counts"]["stale"]) == (False, 0)
    assert "stale as abandoned" in resent["notice"]
    assert not office.api.journal.client.exists(f"postroom:policy:{worker.name}")
    office.let_the_timer_finish()
    assert office.lead.page()["total"] == 200


def test_plan_stops_with_its_session_or_when_its_agent_is_enabled(office):
    worker = office.burdened(400)
    office.cut_off(set_disabled(name=worker.name, disabled=True))
    office.api.operator.ok("POST", f"/agents/{worker.name}/enable")
    office.cut_off(mark_through(mark="abandoned", through=10**9, sends_per_minute=0), worker)
    stale = worker.attach(stale_after_seconds=0)["counts"]["stale"]
    office.let_the_timer_finish()
    assert worker.page(freshness="stale")["total"] == stale > 0


def test_restore_brings_an_unfinished_plan_back(rig, tmp_path):
    office, restored = Office(rig), rig.journal()
    quick = office.api
    office.cut_off(set_disabled(name=office.burdened(200).name, disabled=True))
    Cli(url=quick.url, operator_token=quick.operator.token).ok("export", tmp_path / "mail")
    Cli(journal_url=restored.url).ok("restore", tmp_path / "mail")
    assert live_state(restored.client) == live_state(quick.journal.client)
    office.let_the_timer_finish(stores_of(rig, restored))
    assert not restored.client.exists(f"postroom:awaiting:{office.lead.name}")

    # In the first journal, the plan meets a damaged message. It says so once, and ends.
    quick.journal.client.xdel("postroom:journal", f"{office.tasks[-1]['seq']}-0")
    with pytest.raises(PostroomError, match="A script failed"):
        office.let_the_timer_finish()
    assert office.stores.journal.run(take_step()) == {"stopped": True}
