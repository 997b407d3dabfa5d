"""The database's start, its stamp and its outages, and what is erased from it afterwards."""

import io
import random
import shutil
import signal
import stat
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import psycopg
import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from pydantic import ValidationError
from sqlalchemy import make_url, update

from postroom.core.attachments import files
from postroom.core.cold import position
from postroom.core.config import database_urls
from postroom.core.config.settings import Settings
from postroom.core.database import schema, tables
from postroom.core.database.blocking import Database
from postroom.core.errors import SetupError, WrongJournal
from postroom.core.pipeline.scripts import run_deadlines
from tests.support.api import refusal
from tests.support.attachments import (
    download,
    send_file,
    sql,
    stored_ids,
    try_upload,
    unfinished_upload,
    upload,
)
from tests.support.by_hand import stores_of
from tests.support.postgres import PASSWORD, Postgres
from tests.support.stack import eventually


@pytest.fixture(params=["sqlite", "postgresql"])
def url(request, tmp_path):
    """An empty database of each kind."""
    if request.param == "sqlite":
        return database_urls.of_file(tmp_path / "a folder? 100%" / "file")
    return request.getfixturevalue("postgres").new_database()


def check(url, journal_id="ours"):
    with closing(Database(url, journal_id)) as database:
        database.check()


def test_processes_that_start_at_once_migrate_once_to_the_declared_tables(url):
    start = time.time() + 2
    program = f"""
import time, alembic.command
from postroom.core.database.blocking import Database
database = Database({url!r}, "ours")
time.sleep(max(0, {start} - time.time()))
database.check()"""
    starting = [subprocess.Popen([sys.executable, "-c", program]) for _ in range(3)]
    assert [one.wait(60) for one in starting] == [0] * 3
    assert sql(url, "SELECT * FROM journal_stamp") == [("ours",)]
    with closing(Database(url, "ours")) as database, database.reading() as connection:
        context = MigrationContext.configure(connection, opts={"version_table": schema.VERSION_TABLE})
        assert compare_metadata(context, tables.metadata) == []
        if file := database_urls.file_of(url):
            modes = {path.name: stat.S_IMODE(path.stat().st_mode) for path in file.parent.iterdir()}
            assert modes == {"file": 0o600, "file-wal": 0o600, "file-shm": 0o600}


def test_database_that_is_newer_or_another_journal_s_is_refused_and_left_untouched(url):
    check(url)
    with pytest.raises(WrongJournal, match="the database belongs to journal ours, but this is journal other"):
        check(url, "other")
    check(url)
    sql(url, f"UPDATE {schema.VERSION_TABLE} SET version_num = '{schema.VERSION + 1}'")
    with pytest.raises(SetupError, match="Upgrade Postroom"):
        check(url)
    assert sql(url, f"SELECT * FROM {schema.VERSION_TABLE}") == [(str(schema.VERSION + 1),)]


def default_to_snapshots(url):
    sql(url, f"ALTER DATABASE {make_url(url).database} SET default_transaction_isolation = 'repeatable read'")


def test_write_is_all_or_nothing_and_each_read_sees_the_commits_before_it(url):
    if not database_urls.file_of(url):
        default_to_snapshots(url)
    advance = update(tables.moves).values(version=tables.moves.c.version + 1)
    with closing(Database(url, "ours")) as database, database.reading() as reader:
        with pytest.raises(LookupError), database.writing() as writer:
            writer.execute(advance)
            raise LookupError
        with database.writing() as writer:
            writer.execute(advance)
            assert position.read(reader).version == 0
        assert position.read(reader).version == 1


def test_postgresql_gives_a_lock_with_the_last_commit_whatever_its_default(postgres):
    default_to_snapshots(url := postgres.new_database())
    with closing(Database(url, "ours")) as database, database.writing() as late:
        assert position.read(late).version == 0
        with database.writing() as early:
            early.execute(update(tables.moves).values(version=1))
        assert position.lock(late).version == 1


def test_postgresql_keeps_a_repeated_read_prepared(postgres):
    with closing(Database(postgres.new_database(), "ours")) as database:
        for _ in range(10):
            with database.reading() as connection:
                position.read(connection)
        with database.reading() as connection:
            prepared = connection.exec_driver_sql("SELECT statement FROM pg_prepared_statements").scalars()
            assert any("FROM moves" in statement for statement in prepared)


@pytest.mark.parametrize(
    "wrong",
    [
        "mysql://me:secret@host/name",
        "sqlite://",
        "sqlite:///:memory:",
        "postgresql://me:secret/1@host/name",
        "postgresql://me:1@secret@host/name",
        "/a/secret/path",
    ],
)
def test_url_that_cannot_work_is_refused_without_being_repeated(wrong):
    with pytest.raises(ValidationError) as refused:
        Settings(database_url=wrong)
    assert "secret" not in refused.value.errors()[0]["msg"]


def test_mail_goes_on_without_a_database_and_beside_another_journal_s(rig, tmp_path):
    check(foreign := database_urls.of_file(tmp_path / "foreign"))
    for url, expected, shown in (
        ("", (501, "no_database"), None),
        (foreign, (503, "journal_mismatch"), {"kind": "sqlite", "ok": False}),
    ):
        api = rig.serve(database_url=url)
        alice = api.agent()
        for refused in try_upload(alice, b"file"), alice.try_send("@me", attachments=["ATTACHMENT:any"]):
            assert refusal(refused) == expected and "POSTROOM_DATABASE_URL" in refused.text
        assert api.operator.retract(alice.send("@me"), purge=True)["purged"]
        status = api.status()
        assert status["database"] == (
            shown and shown | {"messages": 0, "moved_through": 0, "used_bytes": None}
        )
        assert ("database" in [fault["part"] for fault in status["faults"]]) == bool(url)
    assert stored_ids(foreign) == set()


def test_outage_is_named_holds_up_no_mail_and_is_made_up_for(rig):
    with Postgres("-c", "synchronous_commit=off", "-c", "wal_writer_delay=10s") as server:
        api = rig.serve(database_url=(url := server.url()))
        alice = api.agent()
        purged, _ = send_file(alice, "@me", b"purged")
        kept = send_file(alice, "@me", b"kept")
        # Left to its own settings, the server would lose its last commits here.
        server.stop()
        server.start()
        assert stored_ids(url) >= {kept[1]["id"]}
        assert download(alice, *kept).content == b"kept"

        with server.paused(), ThreadPoolExecutor(20) as pool:
            hung = [pool.submit(download, alice, *kept) for _ in range(10)]
            hung += [pool.submit(try_upload, alice, b"more") for _ in range(10)]
            assert alice.get(alice.send("@me")) and alice.get(kept[0])["attachments"] == [kept[1]]
            assert not any(one.done() for one in hung)
            assert {refusal(one.result(15)) for one in hung} == {(503, "database_down")}

        server.stop()
        answers = [try_upload(alice, b"more"), download(alice, *kept)]
        assert {refusal(one) for one in answers} == {(503, "database_down")}
        for _ in "first", "repeated":
            answers.append(api.operator.request("DELETE", f"/messages/{purged['id']}", purge=True))
            assert refusal(answers[-1]) == (503, "unconfirmed")
        assert all("POSTROOM_DATABASE_URL" in one.text for one in answers)
        status = api.status()
        assert "database" in [fault["part"] for fault in status["faults"]]

        server.start()
        assert download(alice, *kept).content == b"kept"
        eventually(
            lambda: stored_ids(url) == {kept[1]["id"]} and not api.journal.client.exists("postroom:erasing")
        )
        assert PASSWORD not in "".join([api.process.log, str(status), *(one.text for one in answers)])

        server.stop()
        server.options = ("-c", "fsync=off")
        server.start()
        assert refusal(try_upload(alice, b"more")) == (503, "database_unfit")


def test_killed_producer_and_unsent_uploads_leave_nothing(rig, postgres):
    api = rig.serve(database_url=(url := postgres.new_database()), confirm_seconds=1)
    alice = api.agent()
    kept, unsent = send_file(alice, "@me", b"acknowledged"), upload(alice, b"never sent")
    with psycopg.connect(url) as lock, unfinished_upload(alice, 2**21, bytes(2**20)):
        lock.execute("LOCK TABLE upload_chunks IN EXCLUSIVE MODE")
        with unfinished_upload(alice, 8, b"orphaned"):
            # It has passed the journal's checks. Its bytes are then stored, and its record is never made.
            eventually(lambda: sql(url, "SELECT 1 FROM pg_locks WHERE NOT granted"))
            api.journal.signal(signal.SIGSTOP)
            lock.commit()
            eventually(lambda: len(stored_ids(url)) == 3)
            api.process.kill()
            api.journal.kill()
    # As if this one's producer had died between the journal's record and the confirmation.
    sql(url, f"UPDATE uploads SET pending = true WHERE id = '{kept[1]['id']}'")
    api.journal.start()
    api.process.start()
    eventually(api.ready)
    due = dict.fromkeys(api.journal.client.zrange("postroom:deadlines", 0, -1), 1)
    assert api.journal.client.zadd("postroom:deadlines", due, xx=True, ch=True) == 1
    stores_of(rig, api.journal).journal.run(run_deadlines())

    assert refusal(alice.try_send("@me", attachments=[unsent["id"]])) == (404, "not_found")
    eventually(lambda: sql(url, "SELECT id, pending FROM uploads") == [(kept[1]["id"], False)])
    assert download(alice, *kept).content == b"acknowledged"


def test_sqlite_file_that_was_deleted_takes_no_more_uploads(tmp_path):
    with closing(Database(url := database_urls.of_file(tmp_path / "folder/file"), "ours")) as database:
        database.check()
        shutil.rmtree(tmp_path / "folder")
        store(database, "new", "name", b"bytes")
        assert stored_ids(url) == {"new"}


def store(database, id, name, content):
    described = {"id": id, "name": name, "size": len(content), "sha256": ""}
    files.store(database, described, "alice", io.BytesIO(content).read, pending=True)


def test_erased_names_and_bytes_are_in_no_file_of_sqlite_after_many_changes(tmp_path):
    """Small rows share pages, and SQLite leaves copies of them behind as it moves them about."""
    chance, marks = random.Random(1), {}
    with closing(Database(database_urls.of_file(tmp_path / "file"), "ours")) as database:
        for _ in range(300):
            id, mark = chance.randbytes(16).hex(), chance.randbytes(8).hex()
            store(
                database, id, mark + "x" * chance.randrange(300), mark.encode() + bytes(chance.randrange(300))
            )
            marks[id] = mark.encode()
        while len(marks) > 50:
            erased = {id: marks.pop(id) for id in chance.sample(sorted(marks), 25)}
            files.erase(database, erased)
            held = b"".join(path.read_bytes() for path in tmp_path.iterdir())
            assert [mark for mark in erased.values() if mark in held] == []
        assert all(held.count(mark) == 2 for mark in marks.values())


def test_commands_and_workers_start_without_sqlalchemy():
    modules = (
        "postroom.cli.backup, postroom.cli.mail, postroom.exports, postroom.core.backup.replay, workers.tasks"
    )
    program = f"import sys, postroom.stack.run, {modules}; sys.exit('sqlalchemy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", program]).returncode == 0
