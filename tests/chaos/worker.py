"""An agent's requests about tasks and reservations."""

from collections import deque
from functools import partial

from tests.chaos.caller import Caller, soon
from tests.chaos.ledger import HELD
from tests.support.model.reservations import COVERS

_LEASE_SECONDS = 2
_ENDINGS = ("completed", "completed", "completed", "failed", "submitted")
# Open work never leaves Redis, so a sender cancels each task that this many later ones have followed.
_OPEN_TASKS = 8


class Worker(Caller):
    def __init__(self, load, name, token, seed):
        super().__init__(load, name, token, seed)
        # What it does before all else, in a race with other agents.
        self.errands = deque()
        # Its claims, as (task, state, attempt), and those that it has left to lapse.
        self._claimed, self._dropped = deque(), deque()
        self._offered, self._reserved = deque(maxlen=3), deque()
        # The ids of the tasks that it has sent, and that may still be open.
        self.given = deque()

    def go_on_working(self):
        """Whether it found something to do about a task or a reservation that it has in hand."""
        if self.errands:
            self.errands.popleft()()
        elif self._claimed and self._chance(0.2):
            self._work_on(*self._claimed.popleft())
        elif self._dropped and self._chance(0.03):
            self._come_back(*self._dropped.popleft())
        elif self._reserved and self._chance(0.05):
            self.release(self._reserved.popleft())
        elif len(self.given) > _OPEN_TASKS:
            self._withdraw(self.given.popleft())
        else:
            return False
        return True

    def wind_down(self):
        """A claim that it kept would lapse only once it had stopped counting as connected."""
        while self._claimed and not self._load.abandoned:
            task, state, attempt = self._claimed.popleft()
            self.move(task, state, "completed", attempt=attempt)

    def contest_next(self, task):
        self.errands.append(partial(self._contest, task))

    def _offer(self):
        """Half of the tasks are contested at once, ready or not. The rest wait for a claim of the next task."""
        fields = {"to": self._others(3), "kind": "task"}
        if self._chance(0.3):
            fields["lease_seconds"] = _LEASE_SECONDS
        if self._chance(0.1):
            fields["deliver_at"] = soon(self._random.uniform(0.5, 2))
        if self._offered and self._chance(0.3):
            fields["depends_on"] = self._random.sample(self._offered, min(len(self._offered), 2))
        if not (call := self.send(**fields)).accepted:
            return
        self._offered.append(task := call.answer["id"])
        if self._chance(0.5):
            self._load.offer(task)
        elif self._chance(0.4):
            self._follow_up(task)

    def _follow_up(self, prerequisite):
        """Its prerequisite is most likely still open."""
        if (call := self.send(to=self._others(3), kind="task", depends_on=[prerequisite])).accepted:
            self._load.offer(task := call.answer["id"])
            if self._chance(0.5):
                self._direct(task, "submitted", self._random.choice(("start", "start", "hand over")))

    def _contest(self, task):
        state = "rejected" if self._chance(0.1) else "working"
        call = self.move(task, "submitted", state)
        # After a lost reply, only the refusal of the resend tells a winner that it has won.
        found = call.answer if call.accepted else call.answer.get("task", {})
        if found.get("assignee") == self.name and found["state"] == "working":
            self._hold(task, found.get("attempts"))

    def _claim(self):
        fields = {"lease_seconds": _LEASE_SECONDS, "heartbeats": True} if self._chance(0.7) else {}
        if not (call := self.claim(**fields)).mail:
            return
        task, attempt = call.answer["task"]["id"], call.answer["attempt"]
        if fields and self._chance(0.3):
            self._dropped.append((task, attempt))
        else:
            self._hold(task, attempt)

    def _hold(self, task, attempt):
        self._claimed.append((task, "working", attempt))
        if (sender := self._load.senders.get(task)) and self._chance(0.3):
            action = self._random.choice(("take back", "hand over", "cancel"))
            sender.errands.append(partial(sender._direct, task, "working", action))

    def _work_on(self, task, state, attempt):
        if attempt and self._chance(0.5):
            self.heartbeat(task, attempt)
        target = self._random.choice((*_ENDINGS, "input_required" if state == "working" else "working"))
        if not self.move(task, state, target, attempt=attempt).accepted:
            return
        if target == "submitted":
            self._load.offer(task)
        elif target not in _ENDINGS:
            self._claimed.append((task, target, attempt))

    def _come_back(self, task, attempt):
        self.heartbeat(task, attempt)
        self.move(task, "working", "completed", attempt=attempt)

    def _direct(self, task, expected, action):
        """As its sender, or as the operator."""
        mover = self._load.operator() if self._chance(0.3) else self
        fields = {"to": self._others(2)} if action == "hand over" else {}
        state = "canceled" if action == "cancel" else "submitted"
        if mover.move(task, expected, state, action, **fields).accepted and self._chance(0.5):
            self._load.offer(task, **fields)
        if mover is not self:
            mover.connection.close()

    def _withdraw(self, task):
        call = self.move(task, "submitted", "canceled", "cancel")
        if call.status == 409 and (state := call.answer.get("task", {}).get("state")) in HELD:
            self.move(task, state, "canceled", "cancel")

    def _board(self):
        self.ask("board", "GET", "/tasks?limit=3")

    def _reserve(self):
        fields = {"ttl_seconds": self._random.choice((1, 3)), "shared": self._chance(0.3)}
        if self._claimed:
            fields["task"] = self._claimed[0][0]
        call = self.reserve(*self._random.sample(list(COVERS), self._random.choice((1, 1, 2))), **fields)
        if call.accepted:
            self._reserved.append(call.answer["id"])

    def _reservations(self):
        self.ask("reservations", "GET", "/reservations")

    def _chance(self, share):
        return self._random.random() < share
