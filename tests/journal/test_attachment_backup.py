"""Attachments in an export, a restore and `verify`."""

import io
import json
import os
import tempfile
import tracemalloc
from contextlib import closing

import pytest

from postroom import exported_uploads, exports
from postroom.clients.blocking import Operator
from postroom.core.attachments import files
from postroom.core.config import database_urls
from postroom.core.errors import InvalidRequest
from postroom.core.pipeline.job_state import DATABASE, JobState
from tests.support.api import Caller, refusal
from tests.support.attachments import download, send_file, sql, stored_ids, upload
from tests.support.by_hand import stores_of
from tests.support.cli import Cli
from workers.attachment_audit import AttachmentAudit


def as_operator(api):
    return Cli(url=api.url, operator_token=api.operator.token)


def test_export_of_sqlite_restores_into_postgresql_and_back_into_a_home(quick, rig, postgres, tmp_path):
    alice, bob = quick.agents("alice", "bob")
    contents = {"empty": b"", "größe.txt": b"small", "large": os.urandom(2 * files.CHUNK_BYTES + 1)}
    sent = {name: send_file(alice, bob, content, name) for name, content in contents.items()}
    unsent, (purged, gone) = upload(alice, b"later"), send_file(alice, bob, b"secret", "secret-name")
    quick.operator.retract(purged, purge=True)
    file = tmp_path / "export"
    assert as_operator(quick).json("export", file)["uploads"] == 4
    assert b"secret-name" not in file.read_bytes()

    journal, foreign = rig.journal(), quick.database_url
    assert "POSTROOM_DATABASE_URL" in Cli(journal_url=journal.url).run("restore", file).stderr
    assert journal.client.keys() == []
    assert (
        "Journal mismatch" in Cli(journal_url=journal.url, database_url=foreign).run("restore", file).stderr
    )
    assert not journal.client.exists("postroom:journal")

    Cli(journal_url=journal.url, database_url=(url := postgres.new_database())).ok("restore", file)
    api = rig.serve(journal, database_url=url)
    alice, bob = Caller(api, alice.token), Caller(api, bob.token)
    assert {name: download(bob, *pair).content for name, pair in sent.items()} == contents
    assert refusal(download(bob, purged, gone)) == (404, "not_found")
    as_operator(api).ok("export", again := tmp_path / "again")
    assert again.read_bytes() == file.read_bytes()
    assert download(alice, alice.send("@me", attachments=[unsent["id"]]), unsent).content == b"later"

    Cli().ok("restore", again, "--home", home := tmp_path / "home")
    assert stored_ids(database_urls.of_file(home / "database/postroom.sqlite3")) == stored_ids(url)


def test_export_holds_a_purge_that_overtakes_it_in_constant_memory(quick):
    alice = quick.agent()
    _, kept = send_file(alice, "@me", os.urandom(16 * 2**20))
    overtaken, doomed = send_file(alice, "@me", bytes(2 * files.CHUNK_BYTES))

    class Overtaken(Operator):
        def upload_piece(self, upload_id, number):
            if (upload_id, number) == (doomed["id"], 1):
                quick.operator.retract(overtaken, purge=True)
            return super().upload_piece(upload_id, number)

    with Overtaken(url=quick.url, token=quick.operator.token) as source, tempfile.TemporaryFile() as file:
        tracemalloc.start()
        try:
            totals = exports.write(file, exported_uploads.gather(source))
            unpacked = [found for found, *_ in exported_uploads.unpack(exports.Reader(file).with_pieces())]
            peak = tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()
    assert (totals, unpacked) == ((quick.seq(), 1, 0), [kept])
    assert peak < 8 * 2**20


def test_export_whose_attachment_is_damaged_is_refused(quick):
    send_file(quick.agent(), "@me", b"abc", "notes")
    with Operator(url=quick.url, token=quick.operator.token) as source:
        exports.write(file := io.BytesIO(), exported_uploads.gather(source))
    lines = file.getvalue().splitlines(keepends=True)
    at = next(n for n, line in enumerate(lines) if b'"data"' in line)
    changed = json.dumps(json.loads(lines[at]) | {"data": "AAAA"}).encode() + b"\n"
    assert list(exports.Reader(io.BytesIO(b"".join(lines))))
    for piece in [], [changed], [lines[at]] * 2, [lines[at].replace(b"notes", b"other")]:
        with pytest.raises(InvalidRequest, match="The export is damaged"):
            list(exports.Reader(io.BytesIO(b"".join([*lines[:at], *piece, *lines[at + 1 :]]))))


@pytest.mark.parametrize("kind", ["sqlite", "postgresql"])
def test_verify_and_export_name_what_the_database_has_lost(rig, postgres, tmp_path, kind):
    api = rig.serve(**{"database_url": postgres.new_database()} if kind == "postgresql" else {})
    alice, url = api.agent(), api.database_url
    stores = stores_of(rig, api.journal, database_url=url)

    def verify(**options):
        job = JobState(kind="verify", views=[DATABASE], through=api.seq(), **options)
        while job.state == "running":
            AttachmentAudit(stores.journal, stores.database, job).step()
        found = job.receipt.model_dump(include={"missing", "damaged", "extra"})
        return {(kind, one["what"].split()[2]) for kind, listed in found.items() for one in listed}

    with closing(stores.database):
        sound, no_row, no_chunk, damaged = (send_file(alice, "@me", b"bytes")[1] for _ in range(4))
        assert verify() == set()
        files.erase(stores.database, [no_row["id"]])
        sql(url, f"DELETE FROM upload_chunks WHERE upload_id = '{no_chunk['id']}'")
        # With a checksum of its own that matches, so only the journal's hash can tell.
        files.store(stores.database, damaged, alice.name, io.BytesIO(b"other").read, pending=False)
        files.store(
            stores.database, sound | {"id": "stray"}, "nobody", io.BytesIO(b"bytes").read, pending=False
        )
        lost = {("missing", no_row["id"]), ("missing", no_chunk["id"]), ("damaged", damaged["id"])}
        assert verify() == verify(repair=True) == lost | {("extra", "stray")}
        assert verify() == lost
        files.erase(stores.database, [damaged["id"]])

    refused = as_operator(api).run("export", file := tmp_path / "export")
    assert refused.returncode and no_row["id"] in refused.stderr and not file.exists()
    totals = as_operator(api).json("export", file, "--skip-lost")
    assert (totals["uploads"], totals["lost_uploads"]) == (1, 3)
