"""Mail that has moved to the database, beside a twin journal from which none has. The model test has the rest."""

import json
import time
from datetime import UTC, datetime

import pytest

from postroom.core.cold.moving import Mover
from postroom.core.mailbox import view_access
from tests.support.api import ids, refusal
from tests.support.attachments import download, send_file
from tests.support.by_hand import in_process
from tests.support.cli import Cli
from tests.support.imports import imported, note
from tests.support.moving import Moving, as_in, assert_stores_add_up, pages, steady
from tests.support.seeding import registered, seed, sent


@pytest.fixture(params=["sqlite", "postgresql"])
def either(request, rig):
    if request.param == "sqlite":
        return Moving(rig)
    return Moving(rig, database_url=request.getfixturevalue("postgres").new_database())


@pytest.fixture
def api(rig):
    return Moving(rig)


def now():
    time.sleep(0.003)
    moment = datetime.now(UTC).isoformat()
    time.sleep(0.003)
    return moment


def test_lists_and_waits_go_through_both_stores_as_through_one(either, rig):
    api = either
    ann, ben, cyd = api.agents("ann", "ben", "cyd")
    boss, moments, middle = api.agent("boss", kind="human", overseer=True), [], []
    for part in range(4):
        notes = [
            sent(
                sender.name,
                [ben.name],
                f"Note {n}",
                thread=f"t{n % 2}",
                **{"priority": "high"} if n % 9 == 0 else {},
            )
            for n, sender in enumerate([ann, ann, cyd] * 50)
        ]
        middle.append(seed(api.stores.journal, notes)[70])
        # Open work stays behind among old mail, and what is marked comes back and leaves again.
        ann.send(ben, kind="question", thread="t0")
        ben.reply(ben.get({"id": middle[-1]}), "An answer")
        ben.mark({"id": middle[0] + part + 1}, "archived")
        moments.append(now())
        if part < 3:
            api.move()
    # These are in both stores now, and differ.
    ben.ok("POST", "/messages/mark", {"through_seq": middle[1], "as": "read"})
    twin = api.twin(rig)
    assert_stores_add_up(api, twin)

    filters = [
        *({}, {"state": "unread"}, {"state": "read"}, {"archived": True}, {"sender": cyd}, {"thread": "t1"}),
        *({"priority": "high"}, {"box": "all"}, {"box": "outbox"}, {"freshness": "new", "full": True}),
        *({"since": moments[0], "until": moments[1]}, {"since": moments[2]}, {"until": moments[0]}),
    ]
    for one in filters:
        assert pages(ben, limit=90, **one) == pages(as_in(twin, ben), limit=90, **one), one
    assert pages(boss, box="all", limit=200) == pages(as_in(twin, boss), box="all", limit=200)
    assert pages(cyd, thread="t0", limit=7) == pages(as_in(twin, cyd), thread="t0", limit=7)
    for one in ({}, {"limit": 200}, {"sender": cyd}, {"min_priority": "high"}, {"after": middle[2]}):
        assert ids(ben.wait(**one)) == ids(as_in(twin, ben).wait(**one)) != [], one
    for thread in ("t0", "t1"):
        counts = [one.send(ann, thread=thread)["unread_in_thread"] for one in (ben, as_in(twin, ben))]
        assert counts[0] == counts[1] > 150


def test_session_that_begins_amid_old_mail_counts_each_side_exactly(api, rig):
    ann, ben = api.agents("ann", "ben")
    ben.attach()
    before = seed(api.stores.journal, [sent(ann.name, [ben.name]) for _ in range(2300)])
    ben.page(limit=1)
    after = seed(api.stores.journal, [sent(ann.name, [ben.name]) for _ in range(300)])
    assert api.move() == []

    # This one comes back, and the database still lists it.
    ann.retract({"id": before[7]})
    counts = ben.attach()["counts"]
    assert (counts["history"], counts["new"]) == (2300, 300)
    for seq in (before[5], after[5], after[6]):
        ben.mark({"id": seq})
    for _ in range(2):
        totals = [ben.page(freshness=one, state="unread", limit=1)["total"] for one in ("history", "new")]
        assert totals == [2299, 298]
        api.move()
    # Those that were read are aged one by one, and so come back.
    assert ben.attach()["counts"]["history"] == 2597
    assert ben.ok("POST", "/messages/mark", {"through_seq": after[-1], "as": "done"}) == {"count": 2600}
    assert api.move() == []
    assert_stores_add_up(api, api.twin(rig))


def test_resend_finds_a_key_that_has_moved(either):
    api = either
    ann, ben = api.agents("ann", "ben")
    first = ann.send(ben, idempotency_key="once")
    ann.send(ben, kind="task")
    task = ben.claim(idempotency_key="mine")
    ben.move(task, "completed")
    ann.send(ben, kind="task")
    api.move()
    assert api.redis.keys("postroom:retry:*") == api.redis.keys("postroom:claim:*") == []

    again = ann.send(ben, idempotency_key="once")
    assert (again["id"], again["duplicate"]) == (first["id"], True)
    assert refusal(ann.try_send(ben, "Other", idempotency_key="once")) == (409, "idempotency_conflict")
    assert not ben.send(ann, idempotency_key="once")["duplicate"]
    assert ben.claim(idempotency_key="mine")["id"] == task["id"]
    assert all(0 < api.redis.ttl(key) <= 2 * 86400 for key in api.redis.keys("postroom:traces:*"))

    with api.stores.database.writing() as connection:
        connection.exec_driver_sql("UPDATE retries SET expires_at = expires_at - 86400000")
    assert not ann.send(ben, idempotency_key="once")["duplicate"]


def test_long_texts_files_and_an_export_come_back_whole(either, rig):
    api = either
    ann, ben = api.agents("ann", "ben")
    bodies = ["", "é" * 1020, "x" + "✓" * 700, "\U0001f600" * 60_000, *[f"{n} " * 40_000 for n in range(30)]]
    mail = [ann.send(ben, "A subject", body) for body in bodies]
    with_file = send_file(ann, ben, b"The bytes")
    cli = Cli(url=api.url, operator_token=api.operator.token)
    before = cli.ok("export"), pages(ben), pages(ben, full=True)
    assert api.move() == []

    assert [ben.get(one)["body"] for one in mail] == bodies
    assert (cli.ok("export"), pages(ben), pages(ben, full=True)) == before
    assert download(ben, *with_file).content == b"The bytes"
    forward = ben.send(ann, None, forward=mail[3]["id"])
    assert bodies[3] in ann.get(forward)["body"]
    api.move()
    ann.retract(mail[3])
    assert bodies[3] not in ann.get(forward)["body"]


def test_old_mail_invites_and_is_not_imported_twice(rig):
    api = Moving(rig, reply_policy="invite")
    cli = Cli(url=api.url, operator_token=api.operator.token)
    alice, bob, cyd = (api.register(name) for name in ("alice", "bob", "cyd"))
    records = [note(f"Old {n}", id=f"m{n}") for n in range(60)]
    assert imported(cli, *records)["imported"] == 60
    assert api.move() == []

    assert bob.try_send(alice).status_code == 201
    assert refusal(cyd.try_send(alice)) == (403, "not_invited")
    answer = note(None, sender="dan", to="alice", id="r", in_reply_to="m7", body="Late")
    counts = imported(cli, *records, answer, answer | {"from": "bob", "id": "s"})
    assert (counts["imported"], counts["duplicates"]) == (2, 60)
    assert "Old 7" in alice.page()["messages"][0]["subject"]


def test_replies_are_found_below_an_old_message(api):
    ann, ben = api.agents("ann", "ben")
    tree = [ann.send(ben)]
    for n in range(8):
        tree.append((ben, ann)[n % 2].send((ann, ben)[n % 2], in_reply_to=tree[n // 2]["id"]))
        if n == 5:
            api.move()

    below = in_process(api, ann, lambda call: view_access.oldest_replies(call, tree[0]["seq"], 20))
    assert below == [one["seq"] for one in tree[1:]]
    assert ids(ann.wait(in_reply_to=tree[2]["id"])) == [tree[5]["id"]]


def test_large_old_mail_is_changed_in_short_steps_and_read_in_few(api):
    ann, ben = api.agents("ann", "ben")
    crowd = [f"member{n}" for n in range(300)]
    seed(
        api.stores.journal,
        [*map(registered, crowd), *(sent("member0", [ann.name, *crowd]) for _ in range(20))],
    )
    for _ in range(12):
        ben.send("@me", body="x" * 100_000, attachments=[ben.upload(b"file")["id"]])
    api.move()

    before = api.seq()
    assert ann.ok("POST", "/messages/mark", {"through_seq": before, "as": "read"}) == {"count": 20}
    marks = [json.loads(entry[b"event"]) for _, entry in api.redis.xrange("postroom:journal", before + 1)]
    assert max(len(event.get("deliveries", ())) for event in marks) <= 4

    sent_to_redis = api.redis.info("stats")["total_net_input_bytes"]
    assert [len(one["attachments"]) for one in ben.page()["messages"]] == [1] * 12
    assert api.redis.info("stats")["total_net_input_bytes"] - sent_to_redis < 200_000


def test_attach_that_asks_for_old_mail_counts_once_towards_its_limit(rig):
    api = Moving(rig, sends_per_minute=100)
    ann, ben = api.agents("ann", "ben")
    ben.mark(ann.send(ben))
    ben.mark(ann.send(ben, kind="question"))
    api.move()
    assert ben.attach()["counts"]["stale"] == 1
    assert api.redis.get(f"postroom:rate:{ben.name}:sessions") == b"1"


def test_mail_moves_by_age_only_once_the_stages_have_finished_it(api):
    ann, ben = api.agents("ann", "ben")
    hour_ago = {"at": int(time.time() * 1000) - 3_600_000}
    api.move()
    old = seed(
        api.stores.journal,
        [(event | hour_ago, text) for event, text in (sent(ann.name, [ben.name]) for _ in range(3))],
    )
    recent = ann.send(ben)["seq"]

    def move(days, stages_through):
        for stage in ("graph", "concepts", "index"):
            api.redis.xgroup_setid("postroom:journal", stage, stages_through)
        settings = api.stores.settings.model_copy(update={"move_after_days": days})
        while Mover(settings, api.stores.journal, api.stores.database).step():
            pass
        return api.in_redis()

    assert move(30, recent) == move(0, recent) == [*old, recent]
    assert move(0.01, old[0]) == [*old[1:], recent]
    assert move(0.01, recent) == [recent]
    assert steady(ben.page())["total"] == 4
