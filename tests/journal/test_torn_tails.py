"""A journal whose file was cut or holed inside its last script."""

import subprocess

import pytest

from postroom.core.agents.scripts import register_agent
from postroom.core.config.home import Home
from postroom.core.errors import SetupError
from postroom.core.journal.blocking import Journal
from postroom.core.journal.scripts import read_entries
from postroom.stack import journal_only


class TornJournal:
    """A home whose file ends in one script's MULTI, which registered `torn`."""

    def __init__(self, folder):
        self.home = Home(folder / "home")
        self.start(register="kept")
        (self.aof,) = self.home.path.glob("journal/appendonlydir/*.incr.aof")
        size = self.aof.stat().st_size
        self.start(register="torn")
        self.whole, self.tail = self.aof.read_bytes()[:size], self.aof.read_bytes()[size:]
        assert (self.tail.count(b"MULTI\r\n"), self.tail.endswith(b"EXEC\r\n")) == (1, True)

    def take_cut_bytes(self):
        (kept,) = self.home.path.glob("journal/*.torn-at-*")
        content = kept.read_bytes()
        kept.unlink()
        assert content
        return content

    def start(self, register=None):
        """The roster and the events' seqs after a start."""
        with journal_only(self.home) as settings:
            journal = Journal.open(settings)
            if register:
                journal.run(register_agent(agent={"name": register, "kind": "agent", "token": register}))
            entries = journal.run(read_entries(after=0, limit=10, max_bytes=10**6))["entries"]
            names = sorted(name.decode() for name in journal.client.smembers("postroom:agents"))
            journal.close()
        return names, [entry["seq"] for entry in entries]


def test_a_tail_torn_inside_a_script_is_dropped_whole_and_the_journal_goes_on(tmp_path):
    torn = TornJournal(tmp_path)
    tail = torn.tail
    after_multi, in_event = tail.index(b"MULTI\r\n") + 7, tail.index(b'"registered"')
    before_exec = tail.rindex(b"*1\r\n")
    cuts = (2, after_multi, in_event, before_exec - 3, before_exec, before_exec + 1, before_exec + 6, -1)
    for cut, zeros in (*((cut, 0) for cut in cuts), (before_exec - 3, 5000)):
        torn.aof.write_bytes(torn.whole + tail[:cut] + bytes(zeros))
        assert torn.start(register="later") == (["kept", "later"], [1, 2]), cut
        # Had the open MULTI stayed in the file, this start would commit it in place of the later event.
        assert torn.start() == (["kept", "later"], [1, 2]), cut
        assert tail[:cut].endswith(torn.take_cut_bytes())


def test_a_hole_inside_the_last_script_stops_the_start_with_a_mend_that_drops_it_whole(tmp_path):
    torn = TornJournal(tmp_path)
    hole = torn.tail.index(b"\r\n*", torn.tail.index(b'"registered"')) + 2
    torn.aof.write_bytes(damaged := torn.whole + torn.tail[:hole] + bytes(40) + torn.tail[hole + 40 :])
    with pytest.raises(SetupError, match="is damaged") as refused:
        torn.start()
    assert torn.aof.read_bytes() == damaged
    subprocess.run(refused.value.detail.split("`")[1], shell=True, check=True, timeout=30)
    assert torn.start(register="later") == (["kept", "later"], [1, 2])
