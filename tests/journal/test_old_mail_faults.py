"""The move and the reads of old mail, when a store is away, wrong, damaged or full."""

import random
import shutil
import signal
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest

from postroom.core.cold.moving import Mover
from postroom.core.config import database_urls
from postroom.core.errors import SetupError, TryLater
from postroom.core.mailbox import stored
from tests.support.api import ids, refusal
from tests.support.attachments import in_files, sql, try_upload
from tests.support.cli import Cli
from tests.support.moving import Moving, as_in, assert_stores_add_up, pages
from tests.support.seeding import seed, sent
from tests.support.stack import eventually
from tests.support.timed import LATER

SMALL = ("--maxmemory", "24mb")


@pytest.fixture
def api(rig):
    return Moving(rig)


@contextmanager
def database_replaced(api, by=None):
    """By a copy of another folder, or by a folder in the file's place, which cannot be opened."""
    folder = database_urls.file_of(api.database_url).parent
    away = folder.rename(folder.with_name("away"))
    shutil.copytree(by, folder) if by else database_urls.file_of(api.database_url).mkdir(parents=True)
    try:
        yield
    finally:
        shutil.rmtree(folder)
        away.rename(folder)


def copy_of_database(api, to):
    api.stores.database.forget_deleted()
    to.mkdir()
    shutil.copy(database_urls.file_of(api.database_url), to)
    return to


@pytest.mark.parametrize(
    ("fault", "code"),
    [
        ("down", "database_down"),
        ("missing", "database_older"),
        ("older", "database_older"),
        ("foreign", "journal_mismatch"),
    ],
)
def test_read_that_needs_a_wrong_database_names_it_and_nothing_moves_there(api, rig, tmp_path, fault, code):
    ann, ben = api.agents("ann", "ben")
    ann.send(ben)
    api.move()
    older = copy_of_database(api, tmp_path / "older")
    old = ann.send(ben, idempotency_key="old")
    api.move()
    (tmp_path / "missing").mkdir()
    others = {"down": None, "missing": tmp_path / "missing", "older": older}
    if fault == "foreign":
        others[fault] = copy_of_database(Moving(rig), tmp_path / "foreign")

    with database_replaced(api, others[fault]):
        recent = [ann.send(ben, idempotency_key=f"new {n}") for n in range(3)]
        page = ben.page(limit=2)
        assert (ids(page["messages"]), page["total"]) == (ids(recent[:0:-1]), 5)
        for needs_it in (
            ben.request("GET", f"/messages/{old['id']}"),
            ben.request("GET", f"/messages/{old['seq']}"),
            ben.request("GET", "/messages"),
            ben.request("GET", "/wait"),
            ben.try_mark(old, "read"),
            ben.try_send(in_reply_to=old["id"]),
            ann.try_send(ben, idempotency_key="old"),
            api.operator.request("GET", "/journal"),
            try_upload(ann, b"It would be lost with this database."),
        ):
            assert refusal(needs_it) == (503, code) and "database" in needs_it.json()["detail"]
        with pytest.raises(TryLater, match="database"):
            stored.load(api.stores.journal, [old["seq"]], full=True)
        with pytest.raises((TryLater, SetupError), match="database"):
            api.move()
        assert api.in_redis() == [one["seq"] for one in recent]
    assert api.move() == []
    assert len(ben.ids()) == 5


def test_process_that_names_no_database_says_so(api, rig):
    ann = api.agent()
    old = ann.send("@me")
    api.move()
    without = as_in(rig.serve(api.journal, database_url=""), ann)
    assert without.get(without.send("@me"))
    refused = without.request("GET", f"/messages/{old['id']}")
    assert refusal(refused) == (503, "database_unnamed") and "POSTROOM_DATABASE_URL" in refused.text


def test_journal_that_is_older_than_its_database_can_only_be_exported(api, rig, tmp_path):
    ann = api.agent()
    old = ann.send("@me")
    api.move()
    files = api.journal.folder / "appendonlydir"
    shutil.copytree(files, tmp_path / "copy")
    for _ in range(2):
        ann.send("@me", "Lost with the journal")
        api.move()
    api.journal.kill()
    shutil.rmtree(files)
    shutil.copytree(tmp_path / "copy", files)
    api.journal.start()

    eventually(lambda: ann.try_send("@me").is_success)
    assert refusal(ann.request("GET", f"/messages/{old['id']}")) == (503, "database_newer")
    with pytest.raises(SetupError, match="older copy"):
        api.move()
    assert as_in(api.twin(rig), ann).page()["total"] == 2


def test_recent_mail_and_old_open_work_go_on_without_the_database(api):
    ann, ben, cyd = api.agents("ann", "ben", "cyd")
    plan, shown = ann.send([ben, cyd], "The plan"), ann.send(ben, "Shown", "Its text")
    done = ann.send(ben, "Build", kind="task")
    ben.move(done, "working")
    ben.move(done, "completed", note="Built.")
    own = ann.send(ann, "Told to nobody", kind="task")
    ann.move(own, "working")
    assert api.move() == [own["seq"]]

    held = ann.send(ben, None, "Test", kind="task", in_reply_to=plan["id"], forward=shown["id"])
    waiting = ann.send(cyd, "Ship", kind="task", depends_on=[done["id"], held["id"]])
    later = ben.reply(plan, "Later", deliver_at=LATER)
    question = ann.send(ben, kind="question")
    ben.mark(question, "quarantined")
    ben.move(held, "working")
    ben.move(held, "input_required", note="Which?")
    newer = ann.send(ben, "Test all", supersedes=held["id"])
    ann.retract(ann.send(ben, "Test nothing", supersedes=held["id"]))
    for _ in range(3):
        seed(api.stores.journal, [sent(ann.name, [ann.name]) for _ in range(30)])
        api.move()
    reply = cyd.reply(plan, "Recent")

    with database_replaced(api):
        assert ann.get(reply)["subject"] == ann.get(ann.reply(reply))["subject"] == "Re: The plan"
        got = ben.get(held)
        assert (got["superseded_by"], got["task"]["history"][-1]["note"]) == (newer["id"], "Which?")
        assert "Its text" in got["body"]
        ann.move(held, "working")
        ben.move(held, "completed", note="Tested.")
        ann.move(own, "completed")
        task = cyd.claim()
        assert task["id"] == waiting["id"]
        assert "Built." in cyd.get({"id": task["task"]["ready_notice"]})["body"]
        assert api.fall_due("deliver", later) and ann.get(later)["body"] == "Later"
        ben.mark(question, "resumed")
        ben.reply(question, "Yes")
        cyd.move(waiting, "completed")
        assert api.agent("new").attach()["counts"]["new"] == 0
    assert api.move() == []


def test_filtered_wait_for_recent_mail_needs_no_database(api):
    ann, ben, cyd = api.agents("ann", "ben", "cyd")
    ann.send(ben, priority="high")
    ben.attach(stale_after_seconds=0)
    api.move()
    for _ in range(3):
        cyd.send(ben)
    new = ann.send(ben, priority="high")
    with database_replaced(api):
        for wanted in ({"sender": ann}, {"important": True}, {"min_priority": "high"}):
            assert ids(ben.wait(**wanted)) == [new["id"]]


def test_purged_text_is_in_no_file_wherever_it_lay(api):
    ann, ben = api.agents("ann", "ben")
    chance, secrets = random.Random(1), {}
    for number in range(40):
        seed(
            api.stores.journal,
            [sent(ann.name, [ben.name], body="x" * chance.randrange(2000)) for _ in range(20)],
        )
        secret = f"sk-{number}-secret"
        secrets[secret] = ann.send(ben, secret, f"{secret} " * chance.choice([1, 100, 5000]))
        if number % 3 == 0:
            api.move()
            ben.mark(chance.choice(list(secrets.values())))
    api.move()
    kept, *purged = secrets
    for secret in purged[::4]:
        assert in_files(api.journal.folder / "database", secret.encode())
        api.operator.retract(secrets[secret], purge=True)
        assert in_files(api.journal.folder, secret.encode()) == []
        api.move()
        assert ben.get(secrets[secret])["purged"]
    assert all(ben.get(secrets[one])["subject"] == one for one in {kept, *purged} - set(purged[::4]))


def test_purge_reaches_a_page_that_is_half_moved_and_outlasts_an_outage(api):
    ann = api.agent()
    first, second = ann.send("@me", "sk-first"), ann.send("@me", "sk-second")
    copied = api.stores.mover.copy(everything=True)
    api.operator.retract(first, purge=True)
    with database_replaced(api):
        refused = api.operator.request("DELETE", f"/messages/{second['id']}", purge=True)
        assert refusal(refused) == (503, "unconfirmed") and "database may still hold it" in refused.text
    api.stores.mover.evict(*copied)
    api.move()
    assert [ann.get(one)["retracted"] for one in (first, second)] == [True, True]
    eventually(lambda: in_files(api.journal.folder, b"sk-") == [])


def test_late_second_half_of_a_move_changes_nothing(api, rig):
    ann = api.agent()
    mail = [ann.send("@me") for _ in range(4)]
    late = api.stores.mover.copy(everything=True)
    api.move()
    ann.mark(mail[0])
    api.stores.mover.evict(*late)
    assert_stores_add_up(api, api.twin(rig))
    assert ann.page(state="unread")["total"] == 3


def test_loan_that_a_move_has_overtaken_is_read_again(api):
    ann, journal = api.agent(), api.stores.journal
    old, serve = ann.send("@me"), journal.serve_loan
    api.move()

    def serve_and_be_overtaken(loan):
        serve(loan)
        journal.serve_loan = serve
        ann.retract(old)
        assert api.move() == []

    journal.serve_loan = serve_and_be_overtaken
    assert stored.load(journal, [old["seq"]], full=True)[0].retracted


def test_damaged_message_stays_and_holds_up_no_other(api):
    ann = api.agent()
    mail = [ann.send("@me", body="Whole") for _ in range(3)]
    api.redis.setrange(f"postroom:text:{mail[1]['seq']}", 0, b"\xff")
    assert api.move() == [mail[1]["seq"]]
    assert ann.ids() == ids(mail[::-1])
    api.operator.retract(mail[1], purge=True)
    assert api.move() == []

    sql(api.database_url, f"DELETE FROM events WHERE seq = {mail[0]['seq']}")
    lacking = ann.request("GET", f"/messages/{mail[0]['id']}")
    assert refusal(lacking) == (503, "database_down") and f"lacks event {mail[0]['seq']}" in lacking.text


def test_nothing_moves_to_sqlite_from_a_journal_with_replicas_or_past_a_wake(rig, receiver):
    api = Moving(rig, webhook_allow="loopback")
    ann = api.agent()
    ann.ok("POST", "/webhooks", {"url": receiver.url})
    waking = ann.send("@me")["seq"]
    assert api.move() == [waking]
    api.redis.xgroup_create("postroom:journal", "wake", waking)

    replicated = api.stores.settings.model_copy(update={"min_replicas": 1})
    with pytest.raises(SetupError, match="POSTROOM_MIN_REPLICAS"):
        Mover(replicated, api.stores.journal, api.stores.database).step(everything=True)
    assert api.move() == []


def test_waiter_hears_of_mail_that_moved_before_its_producer_saw_it(api):
    ann, ben = api.agents("ann", "ben")
    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(ben.wait, 50)
        eventually(lambda: api.redis.info("clients")["blocked_clients"])
        # The producer's read is answered with the first event, and it misses the second.
        api.process.signal(signal.SIGSTOP)
        seqs = [seed(api.stores.journal, [sent(ann.name, [to.name])])[0] for to in (ann, ben, ann)]
        api.move()
        api.process.signal(signal.SIGCONT)
        assert [one["seq"] for one in waiting.result(30)] == [seqs[1]]


def test_restore_moves_a_purged_message_before_it_has_met_the_purge(api, rig):
    ann = api.agent()
    event, _ = sent(ann.name, [ann.name])
    (seq,) = seed(api.stores.journal, [(event, "")])
    assert api.move() == [seq]
    api.redis.zadd("postroom:staying", {seq: 0})
    stores = api.stores
    Mover(stores.settings, stores.journal, stores.database, restoring="a checksum").step(everything=True)
    assert api.in_redis() == []


def test_small_journal_takes_mail_for_as_long_as_it_moves_and_is_restored_into_one(rig):
    api = Moving(rig, rig.journal(*SMALL))
    ann, ben = api.agents("ann", "ben")
    body, mail = "x" * 200_000, []
    while (answer := ann.try_send(ben, body=body)).is_success:
        mail.append(answer.json())
    assert refusal(answer) == (507, "journal_full")

    api.stores.mover.step(most=1)
    busy = ann.try_send(ben, body=body + body[:50_000])
    assert refusal(busy) == (503, "journal_busy") and busy.headers["Retry-After"] == "1"
    rig.postroom("worker", "upkeep", journal=api.journal)
    while len(mail) < 250:
        if (answer := ann.try_send(ben, body=body)).is_success:
            mail.append(answer.json())
        else:
            assert refusal(answer) == (503, "journal_busy")
            time.sleep(0.05)
    marking = {"through_seq": mail[-1]["seq"], "as": "read"}
    eventually(lambda: ben.request("POST", "/messages/mark", marking).is_success)
    assert ben.page(state="read", limit=1)["total"] == 250

    export, small = rig.folder / "export", rig.journal(*SMALL)
    Cli(url=api.url, operator_token=api.operator.token).ok("export", export)
    Cli(journal_url=small.url, database_url=small.database_url).ok("restore", export)
    restored = as_in(rig.serve(small), ben)
    assert pages(restored) == pages(ben)
    assert restored.get(mail[0])["body"] == body
