"""The database under `postroom up`, in a home that a release made."""

import json
import shutil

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
