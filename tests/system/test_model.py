"""Random histories, played on the real stack and on a plain model, must agree for every agent."""

import os
import random
from contextlib import closing

import pytest
from hypothesis import HealthCheck, seed, settings
from hypothesis.stateful import run_state_machine_as_test

from postroom.core.config.settings import Settings
from postroom.core.journal.blocking import Journal
from tests.support.api import Api
from tests.support.cli import Cli
from tests.support.machines.moving import MovingMachine
from tests.support.machines.teams import TeamMachine
from tests.support.model.records import OPERATOR, OVERSEER
from tests.support.model.reservations import Reservation
from tests.support.moving import Moving, as_in, assert_stores_add_up, steady
from tests.support.replays import live_state
from tests.support.stack import Stack, eventually
from tests.support.timed import Deadlines, Timed
from workers.stores import Stores

SEED = int(os.environ.get("TEST_SEED", "1"))
# The model counts its uses of these rules.
RULES = {
    *("claimed next", "resent claim", "heartbeat", "late move", "released a lease"),
    *("lapsed to submitted", "lapsed to failed", "taken back", "handed over", "closed a question"),
    *("blocked claim", "unblocked", "prerequisite failed", "started anyway", "delivered"),
    *("renewed", "reservation expired", "freed with its task", "told clear", "told released"),
}
TEAM_RULES = {
    "offered on joining",
    "came back to a newcomer",
    "left a group",
    "withdrawn on leaving",
    "copied",
    "replied to all",
    "upload dropped",
}


def play(api, deadlines, examples, machine=TeamMachine, **options):
    print(f"TEST_SEED={SEED}")
    overseer = api.register("overseer", kind="human", overseer=True)
    # A random history may miss a rule, so one is written out.
    play_every_rule_of_teams(machine(api, overseer, deadlines, **options))
    chosen = settings(
        max_examples=int(os.environ.get("TEST_EXAMPLES", examples)),
        stateful_step_count=50,
        deadline=None,
        database=None,
        phases=["generate"],
        suppress_health_check=list(HealthCheck),
    )
    run_state_machine_as_test(
        seed(SEED)(lambda: machine(api, overseer, deadlines, **options)), settings=chosen
    )
    return overseer


def assert_replays(cli, redis, rig):
    replayed = rig.journal()
    Cli(journal_url=replayed.url, database_url=replayed.database_url).ok(
        "restore", "-", stdin=cli.ok("export").encode()
    )
    state = live_state(redis)
    assert len(state) > 100
    assert live_state(replayed.client) == state


def test_stack_agrees_with_the_model_and_its_journal_replays(tmp_path, rig):
    with Stack(tmp_path / "home", sends_per_minute=0) as stack:
        with closing(Journal.open(Settings(journal_url=stack.info["journal_url"]))) as journal:
            play(Api(stack.url, stack.operator_token), Deadlines(stack.journal(), journal), 10)
        assert_replays(Cli(home=stack.home), stack.journal(), rig)
        assert_views_follow_mail_that_moves_ahead_of_them(stack)


def assert_views_follow_mail_that_moves_ahead_of_them(stack):
    api = Api(stack.url, stack.operator_token)
    ann, ben = api.agents("ann", "ben")
    settings = Settings(**{name: stack.info[name] for name in ("journal_url", "broker_url", "database_url")})
    mover = Stores(settings, Journal.open(settings)).mover
    # The relay waits, since a paused worker might hold the database's lock.
    with stack.paused("relay"):
        plan = ann.send(ben, "The harbour plan", tickets=["HARBOUR-1"])
        reply = ben.reply(plan, "Agreed")
        while mover.step(everything=True):
            pass
        assert not stack.journal().exists(f"postroom:message:{plan['seq']}")
        assert not ben.search("harbour")["complete"]
    eventually(lambda: ben.get(plan)["stages"] == {"graph": "done", "index": "done"}, 120)
    assert plan["id"] in ben.found("harbour")
    assert reply["id"] in str(ann.context(plan))
    assert plan["id"] in str(ben.topic("HARBOUR-1"))
    assert api.faults() == []


def test_more_histories_agree_with_the_model_where_no_view_is_waited_for(rig):
    api = Timed(rig)
    play(api, api, 20, has_views=False)
    assert_replays(Cli(url=api.url, operator_token=api.operator.token), api.redis, rig)


@pytest.mark.parametrize("kind", ["sqlite", "postgresql"])
def test_histories_agree_with_the_model_while_mail_moves_to_the_database(rig, request, kind):
    named = {"database_url": request.getfixturevalue("postgres").new_database()} if kind != "sqlite" else {}
    api = Moving(rig, **named)
    options = {"chance": random.Random(f"{SEED}{kind}"), "has_views": False}
    overseer = play(api, api, 8, MovingMachine, **options)
    play_every_rule_of_work(MovingMachine(api, overseer, api, **options))

    assert len(api.move()) < overseer.page(box="all")["total"] / 2
    twin = api.twin(rig)
    assert_stores_add_up(api, twin)
    for seq in map(int, twin.journal.client.zrange("postroom:messages", 0, -1)):
        assert steady(overseer.get({"id": seq})) == steady(as_in(twin, overseer).get({"id": seq}))


def test_every_rule_of_work_agrees_with_the_model(rig):
    api = Timed(rig)
    overseer = api.register("overseer", kind="human", overseer=True)
    play_every_rule_of_work(TeamMachine(api, overseer, api, has_views=False))


def play_every_rule_of_work(run):
    """A random history may miss a rule, so this one is written out."""
    for _ in range(3):
        run.register()
    lead, ann, ben = run.callers

    first, doomed = run.queue(lead, "*", lease=3600), run.queue(lead, ann, priority="low")
    second, stuck = run.queue(lead, ben, depends_on=[first]), run.queue(lead, ben, depends_on=[doomed])
    run.try_move(ben, second, "working")
    for _ in range(2):
        run.claim_next(ann, heartbeats=True, key="once")
    run.heartbeat(ann, first, 1)
    for holder in (ann, ann, ben):
        run.ask_for(
            Reservation(holder, frozenset(["src/**"]), shared=False, task=first if holder == ann else None)
        )
    run.come_due("lapse", first)
    run.try_move(ann, first, "completed")
    for mover, to in ((ben, None), (lead, None), (OPERATOR, [ann])):
        run.claim_next(ben)
        run.try_move(mover, first, "submitted", to=to)
    run.claim_next(ann)
    run.try_move(ann, first, "completed", note="Built.")

    for _ in range(3):
        run.claim_next(ann, lease=3600)
        run.come_due("lapse", doomed)
    run.try_move(lead, stuck, "submitted")
    run.come_due("deliver", question := run.queue(lead, ann, "question", later=True))
    run.try_move(OVERSEER, question, "canceled")
    for path in ("/a.py", "docs/d.md"):
        run.ask_for(Reservation(ben, frozenset([path]), shared=False))
    run.free(OVERSEER, run.made[-1])
    run.come_due("expire", run.made[-2])
    run.teardown()
    assert RULES - set(+run.model.applied) == set()


def play_every_rule_of_teams(run):
    for in_project in (True, True, False, True):
        run.register(in_project)
    lead, ann, ben, cyd = run.callers
    group = run.groups[0]
    run.set_member(lead, group, ann)
    held, waiting = run.write(lead, [group], "task", lease=3600), run.write(lead, [group], "task", cc=[ben])
    decision = run.write(lead, [group], cc=[cyd], uploads=[run.upload(lead)])
    run.claim_next(ann)
    run.set_member(ann, group, ben)
    run.come_due("lapse", held)
    run.write(ann, None, parent=waiting, reply_all=True)
    forward = run.write(ben, [cyd], forward=decision)
    run.write(cyd, [ben], forward=forward)
    run.write(ann, [ben], supersedes=run.write(lead, [ann, ben], supersedes=decision))
    run.set_member(lead, group, ben, member=False)
    run.drop(unsent := run.upload(ann))
    run.write(ann, [lead], uploads=[unsent])
    for who in range(4):
        run.compare(who)
    run.withdraw(ben, forward)
    run.teardown()
    assert TEAM_RULES - set(+run.model.applied) == set()
