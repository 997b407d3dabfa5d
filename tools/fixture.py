"""Write tests/fixtures/format-N for the present format: `python -m tools.fixture`. Run it once per format."""

import json
import shutil
import tempfile
from pathlib import Path

from postroom.core.config import database_urls
from postroom.core.journal.formats import FORMAT
from tests.support import history
from tests.support.cli import Cli
from tests.support.moving import Moving
from tests.support.rig import Rig

folder = Path(f"tests/fixtures/format-{FORMAT}")
folder.mkdir(parents=True)
with tempfile.TemporaryDirectory() as scratch, Rig(scratch) as rig:
    api = Moving(rig, webhook_allow="loopback")
    tokens = history.play_teams(api, history.play(api, "http://127.0.0.1:9/wake"))
    Cli(url=api.url, operator_token=api.operator.token).ok("export", folder / "export.jsonl")
    (folder / "expected.json").write_text(
        json.dumps({"tokens": tokens, "seen": history.seen(api, tokens)}) + "\n"
    )
    shutil.copytree(api.journal.folder / "appendonlydir", folder / "journal" / "appendonlydir")
    api.stores.database.forget_deleted()
    (folder / "database").mkdir()
    shutil.copy(database_urls.file_of(api.database_url), folder / "database")
