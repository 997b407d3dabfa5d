"""Linked scripts, in a real Redis."""

import re

import pytest

from postroom.core.errors import PostroomError, TryLater
from postroom.core.journal import linker
from postroom.core.pipeline.scripts import add_to_counter, run_deadlines
from tests.support.api import refusal
from tests.support.by_hand import make_overdue, stores_of
from tools.lint_lua import declared_scripts


def named_line(error):
    """The file that an error names first, and the text of that line."""
    path, number = re.search(r"([\w/]+\.lua):(\d+)", error).groups()
    assert "user_script" not in error
    return path, linker.read(path).splitlines()[int(number) - 1]


def test_redis_compiles_every_script(rig):
    """Lua limits the names in one script, which only linking can exceed."""
    client, scripts = rig.redis().client, list(declared_scripts())
    assert len(scripts) > 50
    assert [client.script_load(one.linked.source) for one in scripts] == [one.linked.sha for one in scripts]


def test_script_goes_without_the_functions_that_it_cannot_reach():
    """`text_of` is named only by `read_message`, which a send does not name."""
    sending, getting = (linker.link(f"mailbox/{name}_message.lua").source for name in ("send", "get"))
    assert "function entry(" in sending and "function text_of(" not in sending
    assert "function text_of(" in getting


def test_error_is_a_logged_bug_that_names_its_file_and_line(quick, rig):
    journal, client, alice = stores_of(rig, quick.journal).journal, quick.journal.client, quick.agent()
    task, note = alice.send("@me", kind="task", expires_at="2999-01-01T00:00:00Z"), alice.send("@me")

    # A command that Redis refuses, in a script's own lines.
    client.set("postroom:counters", "no hash")
    with pytest.raises(PostroomError, match="WRONGTYPE") as refused:
        journal.run(add_to_counter(name="any", by=1))
    assert not isinstance(refused.value, TryLater)
    path, line = named_line(refused.value.detail)
    assert path == "pipeline/add_to_counter.lua" and "HINCRBY" in line

    # The same in a library, through the producer.
    client.set(f"postroom:message:{note['seq']}", "no hash")
    for failed in (alice.request("GET", f"/messages/{note['id']}"), alice.try_send(in_reply_to=note["id"])):
        assert refusal(failed) == (500, "internal_error") and "retry-after" not in failed.headers
        path, line = named_line(failed.json()["detail"])
        assert path.startswith("mailbox/lib/") and "call(" in line
    logged = re.findall(r"script_failed script=(\S+) WRONGTYPE", quick.process.log)
    assert logged[-1] == "mailbox/send_in_thread.lua" and "mailbox/get_message.lua" in logged

    # An error of Lua's own.
    make_overdue(quick.journal, task)
    client.xdel("postroom:journal", f"{task['seq']}-0")
    with pytest.raises(PostroomError, match="A script failed") as failed:
        journal.run(run_deadlines())
    path, line = named_line(failed.value.detail)
    assert path == "journal/lib/events.lua" and "cjson.decode" in line
