"""The database under `postroom up`, in a home that a release made."""

import json
import shutil
import uuid

from postroom.core.journal.events import checksum
from tests.support import history
from tests.support.api import Api, Caller
from tests.support.attachments import download, in_files, send_file, sql
from tests.support.cli import Cli
from tests.support.paths import FIXTURES
from tests.support.rig import free_port
from tests.support.stack import START_SECONDS, Stack, eventually

RELEASED = FIXTURES / "format-1"


def test_released_home_gets_a_database_that_verify_reads_and_a_purge_clears(tmp_path):
    home = tmp_path / "my höme? 100%"
    shutil.copytree(RELEASED / "journal", home / "journal")
    # Neo4j would only slow the start. The job waits for it once it is done with the database.
    with Stack(home, neo4j_url=f"bolt://127.0.0.1:{free_port()}", neo4j_password="unused") as stack:
        api = Api(stack.url, stack.operator_token)
        tester = Caller(api, json.loads((RELEASED / "expected.json").read_text())["tokens"]["tester"])
        sent, damaged = (send_file(tester, "@me", content) for content in (b"a pasted secret", b"other"))
        assert download(tester, *sent).content == b"a pasted secret"
        assert "Database (sqlite): ok" in Cli(home=home).run("status").stdout

        sql(
            stack.info["database_url"],
            f"UPDATE upload_chunks SET crc32 = 0 WHERE upload_id = '{damaged[1]['id']}'",
        )
        job = api.operator.ok("POST", "/jobs", {"kind": "verify"})
        [found] = eventually(
            lambda: api.operator.ok("GET", f"/jobs/{job['id']}")["receipt"]["damaged"], START_SECONDS
        )
        assert found["view"] == "database" and damaged[1]["id"] in found["what"]

        assert in_files(home / "database", b"a pasted secret")
        api.operator.retract(sent[0], purge=True)
        assert in_files(home, b"a pasted secret") == []


def fill_as_released(client, limit):
    """Notes from an agent to itself, as format 1 stored them, until the release would have refused more."""
    seq, at, text = (
        int(client.hget("postroom:meta", "seq")),
        int(client.hget("postroom:meta", "at")),
        "Filler\0" + "x" * 8000,
    )
    bucket, first = "note:unread:new:0:1", seq
    while client.info("memory")["used_memory"] < 0.9 * limit:
        seq, id = seq + 1, uuid.uuid4()
        message = {"id": f"MESSAGE:{id}", "from": "gone", "to": ["gone"], "kind": "note", "wake": "all"}
        message |= {"hash": checksum(text), "size": len(text)}
        event = json.dumps({"v": 1, "seq": seq, "type": "sent", "at": at, "by": "gone", "message": message})
        with client.pipeline() as writes:
            writes.xadd("postroom:journal", {"event": event, "sum": checksum(event)}, f"{seq}-0")
            writes.hset("postroom:meta", "seq", seq).set(f"postroom:text:{seq}", text)
            writes.hset("postroom:ids", str(id), seq).sadd("postroom:buckets:gone", bucket)
            writes.hset(f"postroom:message:{seq}", mapping={"from": "gone", "kind": "note", "@gone": bucket})
            for name in ("messages", "outbox:gone", f"inbox:gone:{bucket}", "pair:gone:gone:0"):
                writes.zadd(f"postroom:{name}", {seq: seq})
            writes.sadd("postroom:owed:graph", seq).sadd("postroom:owed:index", seq).execute()
    return seq - first


def test_full_home_of_a_release_upgrades_and_takes_mail_again(rig, tmp_path):
    home, limit = tmp_path / "home", 32 * 2**20
    expected = json.loads((RELEASED / "expected.json").read_text())
    full = rig.journal("--appendfsync", "no", folder=shutil.copytree(RELEASED / "journal", home / "journal"))
    added = fill_as_released(full.client, limit)
    full.client.shutdown()
    full.kill()

    no_graph = {"neo4j_url": f"bolt://127.0.0.1:{free_port()}", "neo4j_password": "unused"}
    with Stack(home, journal_max_memory=limit, webhook_allow="none", **no_graph) as stack:
        api = Api(stack.url, stack.operator_token)
        tester, boss = (Caller(api, expected["tokens"][name]) for name in ("tester", "boss"))
        eventually(lambda: int(stack.journal().hget("postroom:meta", "cold") or 0) > added / 4, START_SECONDS)
        others = {name: token for name, token in expected["tokens"].items() if name != "boss"}
        history.assert_holds(history.seen(api, others), {name: expected["seen"][name] for name in others})
        assert boss.page(box="all", sender="gone", kind="note", limit=1)["total"] == added
        eventually(lambda: tester.try_send("@me").is_success)
