"""Sixteen agents at work, each on a thread and a connection of its own."""

import itertools
import random
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from datetime import datetime
from urllib.parse import urlsplit

from tests.chaos.agent import Agent, Mail
from tests.chaos.caller import Caller
from tests.chaos.history import History
from tests.support.stack import START_SECONDS, eventually

_AGENTS = 16
# The pause between an agent's calls once the quota is met, and while a view is awaited.
_STROLL_SECONDS, _REST_SECONDS = 0.2, 2


def _may_resend(sent, draft):
    """A key that was made while the clock was behind expires when it is ahead. A reply's answer counts as a read."""
    was_behind = time.time() - datetime.fromisoformat(sent["sent_at"]).timestamp() > 3600
    return not was_behind and "in_reply_to" not in draft


class Load:
    def __init__(self, api, seed):
        self.history = History()
        self.callers = {name: api.register(name) for name in (f"agent{n:02}" for n in range(_AGENTS))}
        self.agents = {name: Agent(self, name, caller.token, seed) for name, caller in self.callers.items()}
        self._operator_token = api.operator.token
        self.port = urlsplit(api.url).port
        self.acked = []
        self.newest_seq = 0
        # The last event that is known to have moved to the database, and each thing that was done to such mail.
        self.moved_through, self.touched = 0, []
        # The agents work flat out up to this many acknowledged sends, and slowly beyond it.
        self.quota = 0
        self.abandoned = False
        self._keys = itertools.count(1)
        # By a task's id, its sender and those to whom it was last offered.
        self.senders, self._contestants = {}, {}
        self._stopping = threading.Event()
        self._reading_a_view = threading.Lock()
        self._view_due = 0.0
        self._awaited = None
        self._work = []
        self._turns = {name: threading.Lock() for name in self.agents}
        self._free = threading.Event()
        self._free.set()

    @contextmanager
    def running(self):
        """On leaving, each agent first gets a yes or a no to the change that it has in hand."""
        self._stopping.clear()
        with ThreadPoolExecutor(_AGENTS) as pool:
            self._work = [pool.submit(self._run, agent) for agent in self.agents.values()]
            try:
                yield self
            except BaseException:
                self.abandoned = True
                raise
            finally:
                self._stopping.set()
        self._raise_failures()

    @contextmanager
    def held(self):
        """No agent has a request in progress meanwhile."""
        self._free.clear()
        try:
            for turn in self._turns.values():
                with turn:
                    pass
            yield
        finally:
            self._free.set()

    def await_sends(self, count, seconds=180):
        eventually(lambda: self._raise_failures() or len(self.acked) >= count, seconds)

    def await_mail_from(self, action, seconds=START_SECONDS):
        """Wait until a read of a view shows mail. The agents rest, as its processes give way to theirs."""
        self._awaited = action
        shown = self.watch()(lambda call: call.action == action and call.mail, seconds)
        assert shown, f"No {action} has shown any mail in {seconds} s."
        self._awaited = None

    def await_verdicts(self, wanted, touching=(), seconds=120):
        """The agents work flat out until they have had each of these answers, and done these to old mail."""
        deadline = time.monotonic() + seconds
        while time.monotonic() < deadline:
            if all(map(self.history.verdicts().get, wanted)) and set(touching) <= set(self.touched):
                return
            self.quota = len(self.acked) + 100
            self.await_sends(self.quota)

    def watch(self):
        """Gives `saw(test, seconds)`: whether a call that ended after this moment passes the test in time."""
        start = len(self.history.calls)

        def saw(test, seconds):
            deadline = time.monotonic() + seconds
            while not any(map(test, self.history.calls[start:])):
                if time.monotonic() > deadline:
                    return False
                time.sleep(0.05)
            return True

        return saw

    def next_key(self):
        return str(next(self._keys))

    def operator(self):
        return Caller(self, "operator", self._operator_token)

    def announce(self, sender, sent, draft):
        """Tell the recipients at once, so that their reads, marks and claims race with each other."""
        self.acked.append(message := sent["id"])
        self.newest_seq, kind = sent["seq"], draft.get("kind", "note")
        sender.outbox.append(message)
        mail = Mail(sent["seq"], message, kind, draft if _may_resend(sent, draft) else None)
        sender.sent.append(mail)
        for agent in map(self.agents.get, sent["recipients"]):
            agent.inbox.append((message, kind))
            agent.received.append(mail)
            if kind == "question":
                agent.questions.append(message)
        if kind == "task":
            sender.given.append(message)
            self.senders[message], self._contestants[message] = sender, sent["recipients"]

    def offer(self, task, to=()):
        """Those that it was handed away from try too."""
        for name in {*self._contestants.get(task, ()), *to}:
            self.agents[name].contest_next(task)

    def _run(self, agent):
        while not self._stopping.is_set():
            self._free.wait()
            with self._turns[agent.name]:
                if self._free.is_set():
                    agent.step()
                    self._read_a_view_if_due(agent)
            if len(self.acked) >= self.quota and not agent.errands:
                seconds = _REST_SECONDS if self._awaited else _STROLL_SECONDS
                self._stopping.wait(seconds * random.uniform(0.5, 1.5))
        agent.wind_down()
        agent.connection.close()

    def _read_a_view_if_due(self, agent):
        """One at a time, and for a fraction of the time: a view that is down would hold up every agent."""
        started = time.monotonic()
        if started > self._view_due and self._reading_a_view.acquire(blocking=False):
            try:
                agent.read_a_view(self._awaited)
                self._view_due = (now := time.monotonic()) + min(0.1 + 8 * (now - started), 1)
            finally:
                self._reading_a_view.release()

    def _raise_failures(self):
        for work in self._work:
            if work.done():
                work.result()
