"""Faults of the move of old mail from the journal to the database, and of the database itself."""

import ctypes
import json
import os
import signal
import sqlite3
import tempfile
import time
from contextlib import closing, contextmanager, suppress
from functools import partial
from pathlib import Path

import redis

from postroom.core.database import tables
from tests.chaos import disk
from tests.chaos.processes import unsupervised
from tests.support.stack import START_SECONDS, alive, eventually

_WORKER = "worker-shared"
# The other processes that open the database.
_OTHER_USERS = ("producer", "worker-index")
# The steps that faults aim at, each with the gate at which the worker is then held.
STEPS = {"before the commit": "written", "before the eviction": "committed", "after the eviction": "evicted"}
_GATES = ("chosen", *STEPS.values())
# A share of the journal's limit for mail, at which mail moves at once and is seldom refused.
_URGENT = 0.82
_AT_FDCWD, _RENAME_EXCHANGE = -100, 2


class Move:
    """A move with at least one message, whose worker waits at a gate. See `clocked/move_gates.py`."""

    def __init__(self, run, gates):
        self._run, self._gates, self.gate = run, gates, "chosen"
        self._caught = caught = json.loads((gates / self.gate).read_text())
        self.pid, self.thread, self.seqs = caught["pid"], caught["thread"], caught["seqs"]
        # How many moves the database had taken in before this one.
        self.version = caught["database"]

    def is_held(self):
        return (self._gates / self.gate).exists()

    def let_go(self):
        (self._gates / self.gate).unlink()

    def go_to(self, gate):
        """Whether it got there. An earlier fault may still make the move fail on its way."""
        while self.gate != gate:
            self.let_go()
            self.gate = _GATES[_GATES.index(self.gate) + 1]
            try:
                eventually(self.is_held, 10, every_seconds=0.01)
            except AssertionError:
                return False
        return True

    def is_at(self, gate):
        """Whether the stores themselves say so. Each counts the moves that it has taken in."""
        database, journal = self.version, self._caught["journal"]
        after = {"committed": (database + 1, journal), "evicted": (database + 1, database + 1)}
        return _versions(self._run) == after.get(gate, (database, journal))


def kill(step, run):
    with _caught(run) as move:
        fired = move.go_to(STEPS[step]) and move.is_at(STEPS[step])
        run.stack.kill(_WORKER)
    return fired and not alive(move.pid)


def power_cut(step, run):
    """The journal and all that has the database open die, and both stores lose what they had not synced.

    Before the commit, the worker dies last, as it enters the sync of its page. It asks nothing of the others by then.
    """
    gate = STEPS[step]
    with _caught(run) as move, unsupervised(run.stack, "journal") as journal:
        with disk.database_log(run, move.thread, dying=gate == "written") as log:
            fired = move.go_to(gate) and move.is_at(gate)
            fired &= disk.cut_journal(run, journal)
            running = run.stack.info["processes"]
            killed = _kill(journal, *(running[name] for name in _OTHER_USERS if name in running))
            if gate == "written" and move.is_held():
                move.let_go()
                with suppress(AssertionError):
                    eventually(lambda: not alive(move.pid), 10)
            killed += _kill(move.pid)
        # A worker that missed its gate gave up its lock early, and others may have synced commits where it wrote.
        lost = fired and log.lose_unsynced()
        if gate == "written":
            fired &= lost
        wanted = move.version + (gate != "written")
        found = _database_version(run)
        assert not fired or found == wanted, (
            f"A power cut {step} left move {found} in the database, not {wanted}."
        )
    eventually(lambda: not set(killed) & set(run.stack.info["processes"].values()))
    return fired


def change_mail_in_mid_move(run):
    """Agents mark and retract a page's mail once the database has it. The eviction must leave those in Redis."""
    with _caught(run) as move:
        if not move.go_to("committed"):
            return False
        saw, seqs = run.load.watch(), set(move.seqs)
        for agent in run.load.agents.values():
            agent.errands.extend(partial(agent.touch_old, action, seqs) for action in ("mark", "retract"))
        ids = {one.id for agent in run.load.agents.values() for one in agent.sent if one.seq in seqs}
        fired = saw(lambda call: call.action == "mark" and call.accepted and call.body["ids"][0] in ids, 2)
        fired &= saw(lambda call: call.action == "retract" and call.accepted and call.target in ids, 1)
        return fired and move.is_at("committed") and move.go_to("evicted")


def remove_database(run):
    """Its folder gives way to a plain file, so that it can be neither opened nor made anew. New mail must go on."""
    if not run.load.moved_through:
        with _caught(run) as move:
            move.go_to("evicted")
        eventually(lambda: run.load.moved_through)
    clerk, folder, away = run.clerks.new(), run.database.parent, run.folder / "away"
    away.touch()
    _exchange(folder, away)
    try:
        saw = run.load.watch()
        for agent in run.load.agents.values():
            agent.errands.extend(partial(agent.touch_old, action) for action in ("get", "list"))
        fired = saw(lambda call: call.verdict == "503 database_older", 5)
        time.sleep(run.random.uniform(0.5, 1.5))
        note = {"to": [clerk.name], "subject": "Still there", "idempotency_key": run.load.next_key()}
        return fired and clerk.ask("send", "POST", "/messages", note).accepted
    finally:
        _exchange(folder, away)
        away.unlink()


@contextmanager
def _caught(run):
    """Gives the next move. Afterwards its gates all go at once, so a worker that is between two meets no other."""
    aim, gates = run.gates / "aim", Path(tempfile.mkdtemp(dir=run.gates))
    aim.symlink_to(gates)
    try:
        _press(run, (gates / "chosen").exists)
        yield Move(run, gates)
    finally:
        aim.unlink(missing_ok=True)
        gates.rename(gates.with_suffix(".open"))


def _press(run, is_enough, seconds=START_SECONDS):
    """Meanwhile the journal's memory is cut, so that mail does not wait for the views."""
    with run.stack.journal() as journal:

        def pressing():
            return is_enough() or not journal.config_set("maxmemory", _tight_memory(journal))

        try:
            _patiently(pressing, seconds)
        finally:
            _patiently(partial(journal.config_set, "maxmemory", run.memory_bytes))


def _tight_memory(journal):
    """This undoes `mail_limit` in `journal/lib/room.lua`."""
    memory, endings = journal.info("memory"), int(journal.hget("postroom:meta", "endings") or 0)
    kept = 2048 * endings + memory["used_memory_scripts"] + 2**20 if endings else 0
    return int((memory["used_memory"] / _URGENT + kept) / 0.9)


def move_most(run):
    """A short run never fills the journal, and its views lag for most of the time. The checker says if this fails."""
    with suppress(AssertionError):
        _press(run, lambda: count_moved(run) > 0.7 * len(run.load.acked), 120)


def count_moved(run):
    """The messages that only the database has."""
    with run.stack.journal() as journal:
        return int((journal.hget("postroom:cold", "postroom:messages") or b"0").split()[0])


def _patiently(condition, seconds=START_SECONDS):
    """An earlier fault may have left the journal starting."""

    def holds():
        with suppress(redis.ConnectionError):
            return condition()

    return eventually(holds, seconds)


def _versions(run):
    with run.stack.journal() as client:
        (journal,) = _patiently(lambda: [int(client.hget("postroom:moving", "version") or 0)])
    database = _database_version(run)
    assert journal <= database, f"The journal has dropped move {journal}, and the database has {database}."
    return database, journal


def _database_version(run):
    """It reads only, so it leaves the recovery of the files to Postroom."""
    with closing(sqlite3.connect(f"{run.database.as_uri()}?mode=ro", uri=True)) as database:
        return database.execute(f"SELECT version FROM {tables.moves.name}").fetchone()[0]


def _kill(*pids):
    for pid in pids:
        with suppress(ProcessLookupError):
            os.kill(pid, signal.SIGKILL)
    eventually(lambda: not any(map(alive, pids)))
    return pids


def _exchange(one, other):
    """In one step, since Postroom makes a new database wherever it finds none."""
    libc = ctypes.CDLL(None, use_errno=True)
    if libc.renameat2(_AT_FDCWD, bytes(one), _AT_FDCWD, bytes(other), _RENAME_EXCHANGE):
        raise OSError(ctypes.get_errno(), "renameat2")
