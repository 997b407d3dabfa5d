"""One sender and reader. Each change that it asks for can be told apart in the journal."""

import itertools
import random
import time
from collections import deque

from tests.chaos.connection import Connection
from tests.chaos.history import Call

WORDS = ("budget", "deploy", "review", "outage", "schema", "release", "invoice", "walrus", "audit", "patch")
_PATIENCE_SECONDS = 180
_MIX = {
    "write": 690,
    "reply": 60,
    "offer": 12,
    "broadcast": 2,
    "mark": 45,
    "share": 8,
    "retract": 8,
    "get": 60,
    "list": 30,
    "wait": 15,
}
_DECK = [name for name, weight in _MIX.items() for _ in range(weight)]


class Agent:
    def __init__(self, load, name, token, seed):
        self.name = name
        # The ids of the tasks that it is to contest, and of its latest mail.
        self.offers, self.inbox, self.outbox = deque(), deque(maxlen=20), deque(maxlen=20)
        # Whose inbox was last opened to it, or closed again.
        self.neighbour = None
        self.connection = Connection(token)
        self._load = load
        self._random = random.Random(f"{seed}:{name}")
        self._claimed = deque()
        self._reader = None

    def step(self):
        if self.offers:
            self._contest(self.offers.popleft())
        elif self._claimed and self._random.random() < 0.2:
            self._work_on(*self._claimed.popleft())
        else:
            getattr(self, f"_{self._random.choice(_DECK)}")()

    def ask(self, action, method, path, body=None, *, attempt=1):
        started = time.monotonic()
        answer = self.connection.request(self._load.port, method, path, body)
        call = Call(self.name, action, method, path, body, attempt, started, time.monotonic(), *answer)
        self._load.history.calls.append(call)
        if call.in_doubt or call.status == 507:
            time.sleep(min(0.05 * attempt, 0.4))
        return call

    def change(self, action, method, path, body=None):
        """Ask until the answer is a yes or a no."""
        deadline = time.monotonic() + _PATIENCE_SECONDS
        for attempt in itertools.count(1):
            if not (call := self.ask(action, method, path, body, attempt=attempt)).in_doubt:
                return call
            if time.monotonic() > deadline or self._load.abandoned:
                raise TimeoutError(f"No yes or no in {attempt} attempts: {call}")
        return None

    def send(self, **fields):
        """The key ends the body too, so that every copy of the message can be found."""
        key, (subject, word) = self._load.next_key(), self._random.sample(WORDS, 2)
        draft = {"subject": subject, "body": f"{word} {key}", "idempotency_key": key, **fields}
        call = self.change("send", "POST", "/messages", draft)
        if call.accepted:
            self._load.announce(self, call.answer, draft.get("kind", "note"))
        return call

    def move(self, task, expected, state):
        """The note is unique, and comes back in the move's notice."""
        move = {"state": state, "expected": expected, "note": self._load.next_key()}
        return self.change("move", "POST", f"/messages/{task}/task", move)

    def read_a_view(self, action=None):
        word = self._random.choice(WORDS)
        if (action or self._random.choice(("search", "topic"))) == "search":
            self.ask("search", "POST", "/search", {"query": word, "limit": 5})
            return
        topic = self.ask("topic", "GET", f"/topics/{word}?limit=5")
        for message in {self._any_message(), *(found["id"] for found in topic.mail[:1])} - {None}:
            self.ask("context", "GET", f"/messages/{message}/context")

    def _write(self):
        fields = {"to": self._others(2 if self._random.random() < 0.05 else 1)}
        if self._random.random() < 0.05:
            fields["kind"] = "question"
        if self._random.random() < 0.05:
            fields["priority"] = self._random.choice(("high", "urgent"))
        if self._random.random() < 0.2:
            fields["concepts"] = [self._random.choice(WORDS)]
        self.send(**fields)

    def _reply(self):
        if parent := self._any_message(own=0.95):
            self.send(in_reply_to=parent, to=self._others(1))

    def _offer(self):
        self.send(to=self._others(3), kind="task")

    def _broadcast(self):
        self.send(to=["*"])

    def _contest(self, task):
        state = "rejected" if self._random.random() < 0.1 else "working"
        call = self.move(task, "submitted", state)
        # After a lost reply, only the refusal of the resend tells a winner that it has won.
        if (call.answer if call.accepted else call.answer.get("task", {})).get("assignee") == self.name:
            self._claimed.append((task, "working"))

    def _work_on(self, task, state):
        moves = ("completed", "completed", "failed", "submitted")
        target = self._random.choice((*moves, "input_required" if state == "working" else "working"))
        if not self.move(task, state, target).accepted:
            return
        if target == "submitted":
            self._load.offer_again(task)
        elif target not in moves:
            self._claimed.append((task, target))

    def _mark(self):
        if not self.inbox:
            return
        message, kind = self._random.choice(self.inbox)
        # No later call can undo these marks, so each must show at the end. A claim does undo a task's `done`.
        mark = self._random.choice(("read", "archived", "read" if kind == "task" else "done"))
        self.change("mark", "POST", "/messages/mark", {"ids": [message], "as": mark})

    def _share(self):
        reader = self._reader or self._others(1)[0]
        action, method = ("revoke", "DELETE") if self._reader else ("grant", "PUT")
        if self.change(action, method, f"/permissions/read_inbox/{reader}").accepted:
            self._reader = None if self._reader else reader
            self._load.agents[reader].neighbour = self.name

    def _retract(self):
        if self.outbox:
            self.change("retract", "DELETE", f"/messages/{self._random.choice(self.outbox)}")

    def _get(self):
        if message := self._any_message():
            self.ask("get", "GET", f"/messages/{message}")

    def _list(self):
        other = self.neighbour or self._others(1)[0]
        filters = ["box=inbox", "box=all", "box=outbox", "state=unread", f"mailbox={other}"]
        if thread := self._any_message():
            filters.append(f"thread={thread}")
        self.ask("list", "GET", f"/messages?limit=5&{self._random.choice(filters)}")

    def _wait(self):
        how = self._random.choice(("passive=false", "passive=true", "passive=true&important=true"))
        self.ask("wait", "GET", f"/wait?timeout=0.05&limit=5&{how}&after={self._load.newest_seq}")

    def _others(self, count):
        return self._random.sample([name for name in self._load.agents if name != self.name], count)

    def _any_message(self, own=0.5):
        """One that it has received, or one of another agent's, which it can seldom read."""
        owner = self if self._random.random() < own else self._load.agents[self._others(1)[0]]
        return self._random.choice(owner.inbox)[0] if owner.inbox else None
