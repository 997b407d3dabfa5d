"""Faults of what the stores hold, and of the replies that come from them."""

import os
import shutil
import signal
import time
from contextlib import suppress

import redis

from tests.chaos.processes import unsupervised
from tests.support.lossy import LossyLink
from tests.support.stack import START_SECONDS, alive, eventually

_VIEWS = {
    "graph": ("neo4j", "topic", ("neo4j/data/databases", "neo4j/data/transactions")),
    "index": ("worker-index", "search", ("index",)),
}


def empty_view(view, run):
    """Its server comes back on an empty folder. The checker requires the backfill that this must start."""
    name, read, folders = _VIEWS[view]
    run.load.await_mail_from(read)
    _await_checkpoint(run, view)
    with unsupervised(run.stack, name) as pid:
        os.kill(pid, signal.SIGKILL)
        eventually(lambda: not alive(pid))
        for folder in folders:
            shutil.rmtree(run.stack.home / folder)
    run.emptied.add(view)
    return True


def _await_checkpoint(run, view):
    """A view shows a batch's mail before the journal records that it has it.

    A view that is emptied before the first such record is owed no backfill, as the batch is simply run again.
    """

    def recorded():
        # An earlier fault may have left the journal starting.
        with suppress(redis.ConnectionError), run.stack.journal() as journal:
            return journal.hexists("postroom:views", view)

    eventually(recorded, START_SECONDS)


def empty_broker(run):
    with run.broker() as broker:
        # It is empty for a while after a restart of everything.
        eventually(broker.dbsize, 120)
        keys, _ = broker.pipeline().dbsize().flushall().execute()
    return keys > 0


def fill_memory(run):
    """Sends must be refused, and the changes that settle mail must go on."""
    clerk = run.clerks.new()
    with run.stack.journal() as journal:
        # Open work stays in Redis. A mark of old mail would bring that back, and is refused.
        mark = {"ids": [clerk.send_surely(to=[clerk.name], kind="question")], "as": "done"}
        limit = journal.config_get("maxmemory")["maxmemory"]
        journal.config_set("maxmemory", journal.info("memory")["used_memory"] // 2)
        try:
            refused = run.load.watch()(lambda call: call.action == "send" and call.found_no_room, 5)
            return refused and clerk.change("mark", "POST", "/messages/mark", mark).accepted
        finally:
            journal.config_set("maxmemory", limit)


def lose_producer_replies(run):
    saw, port, until = run.load.watch(), run.load.port, run.random.randint(5, 20)
    with LossyLink(port, lambda: link.lost < until) as link:
        run.load.port = link.port
        try:
            return saw(lambda call: call.duplicate, 5) and link.lost > 0
        finally:
            run.load.port = port


def lose_journal_replies(run):
    """Redis wakes to its clients' commands and, behind them, the order to drop those clients.

    It runs the commands, and closes the connections before the turn of its loop in which it would reply.
    """
    with run.stack.journal() as journal:
        connection, saw = journal.connection_pool.get_connection(), run.load.watch()
        with run.stack.paused("journal"):
            time.sleep(0.1)
            connection.send_command("CLIENT", "KILL", "TYPE", "normal")
        connection.read_response()
    return saw(lambda call: call.duplicate, 0.4)
