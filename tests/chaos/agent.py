"""One sender and reader. Each change that it asks for can be told apart in the journal."""

from bisect import bisect_right
from collections import deque
from typing import NamedTuple

from tests.chaos.caller import WORDS, soon
from tests.chaos.worker import Worker

_MIX = {
    "write": 690,
    "reply": 60,
    "offer": 24,
    "claim": 24,
    "board": 3,
    "reserve": 15,
    "reservations": 3,
    "broadcast": 2,
    "mark": 45,
    "share": 8,
    "retract": 8,
    "get": 60,
    "list": 30,
    "wait": 15,
    "old": 40,
    "pry": 8,
}
_DECK = [name for name, weight in _MIX.items() for _ in range(weight)]
# What is done to mail that has moved to the database.
OLD = ("get", "list", "mark", "reply", "retract", "resend")
_OLD_DECK = (*OLD, "get", "get", "list", "mark", "resend")
# Open work never leaves Redis, so an agent keeps only this many questions.
_OPEN_QUESTIONS = 4


class Mail(NamedTuple):
    seq: int
    id: str
    kind: str
    # The request, if it may be sent again.
    draft: dict | None


class Agent(Worker):
    def __init__(self, load, name, token, seed):
        super().__init__(load, name, token, seed)
        # The ids of its latest mail.
        self.inbox, self.outbox = deque(maxlen=20), deque(maxlen=20)
        # All of its mail, about in the order of the seqs, and the ids of the questions that it has open.
        self.received, self.sent, self.questions = [], [], deque()
        # Whose inbox was last opened to it, or closed again.
        self.neighbour = None
        self._reader = None

    def step(self):
        if self.go_on_working():
            return
        if len(self.questions) > _OPEN_QUESTIONS:
            self.change("mark", "POST", "/messages/mark", {"ids": [self.questions.popleft()], "as": "done"})
        else:
            getattr(self, f"_{self._random.choice(_DECK)}")()

    def touch_old(self, action, seqs=None):
        """Aim at a message that is old enough to have moved, or at one of these."""
        own = action in ("retract", "resend") or (action in ("get", "list") and self._chance(0.5))
        mail = self.sent if own else self.received
        if seqs:
            mail = [one for one in mail if one.seq in seqs]
        count = len(mail) if seqs else bisect_right(mail, self._load.moved_through, key=lambda one: one.seq)
        if not count:
            return
        one = mail[self._random.randrange(count)]
        if action == "resend" and not one.draft:
            return
        if self._touch(action, one, "outbox" if own else "inbox").accepted and not seqs:
            self._load.touched.append(action)

    def _touch(self, action, one, box):
        if action == "get":
            return self.ask("get", "GET", f"/messages/{one.id}")
        if action == "list":
            box = self._random.choice((box, "all"))
            return self.ask("list", "GET", f"/messages?limit=5&box={box}&cursor={one.seq + 1}")
        if action == "mark":
            return self._mark_one(one.id, one.kind)
        if action == "reply":
            return self.send(in_reply_to=one.id, to=self._others(1))
        if action == "retract":
            return self.change("retract", "DELETE", f"/messages/{one.id}")
        return self.change("resend", "POST", "/messages", one.draft)

    def _old(self):
        self.touch_old(self._random.choice(_OLD_DECK))

    def _pry(self):
        """Another agent's mail of any age, which it can seldom read."""
        if mail := self._load.agents[self._others(1)[0]].sent:
            self.ask("get", "GET", f"/messages/{self._random.choice(mail).id}")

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
        if self._random.random() < 0.02:
            fields["deliver_at"] = soon(self._random.uniform(0.5, 2))
        self.send(**fields)

    def _reply(self):
        if parent := self._any_message(own=0.95):
            self.send(in_reply_to=parent, to=self._others(1))

    def _broadcast(self):
        self.send(to=["*"])

    def _mark(self):
        if self.inbox:
            self._mark_one(*self._random.choice(self.inbox))

    def _mark_one(self, message, kind):
        # Only an offer can undo these marks, so each must show at the end.
        mark = "archived" if kind == "task" else self._random.choice(("read", "archived", "done"))
        return self.change("mark", "POST", "/messages/mark", {"ids": [message], "as": mark})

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

    def _any_message(self, own=0.5):
        """One that it has received, or one of another agent's, which it can seldom read."""
        owner = self if self._random.random() < own else self._load.agents[self._others(1)[0]]
        return self._random.choice(owner.inbox)[0] if owner.inbox else None
