"""Each task's story, as the journal tells it."""

from dataclasses import dataclass, field

HELD = ("working", "input_required")
OPEN = ("submitted", *HELD)


def mover(event):
    return event["task"].get("by", event["by"])


@dataclass
class Claim:
    began: dict
    # The event that ended it.
    ended: dict | None = None

    @property
    def holder(self):
        return self.began["task"]["assignee"]

    @property
    def lease_seconds(self):
        return self.began["task"].get("lease_ms", 0) / 1000

    @property
    def lapsed(self):
        return bool(self.ended) and self.ended["task"]["move"] == "lapsed"


@dataclass
class Task:
    id: str
    sender: str
    offered_to: list
    prerequisites: list = field(repr=False)
    delivered: bool
    state: str = "submitted"
    assignee: str | None = None
    started_anyway: bool = False
    # Whether its recipients were made to wait for its prerequisites, and have not been told to stop.
    blocked: bool = False
    in_queue: bool = False
    claims: list = field(default_factory=list, repr=False)

    @property
    def awaited(self):
        return (
            [] if self.started_anyway else [one.id for one in self.prerequisites if one.state != "completed"]
        )

    def apply(self, event):
        move = event["task"]
        if self.state in HELD and move["state"] not in HELD:
            self.claims[-1].ended = event
        if move["move"] == "claimed":
            self.claims.append(Claim(event))
        self.state, self.assignee = move["state"], move.get("assignee")
        self.offered_to = move.get("to", self.offered_to)
        self.started_anyway |= move["move"] == "started"
        self.blocked &= self.state in OPEN and move["move"] not in ("started", "unblocked")


class Ledger:
    def __init__(self):
        self.tasks, self._by_seq = {}, {}

    @classmethod
    def of(cls, events):
        """The tasks by id, as they are at the end."""
        ledger = cls()
        for _ in ledger.moves(events):
            pass
        return ledger.tasks

    def moves(self, events):
        """Gives each move's event, with its task as it was just before."""
        for event in events:
            if event.get("message", {}).get("kind") == "task":
                self._add(event["seq"], event["message"])
            if event["type"] == "offered":
                for delivery in event["deliveries"]:
                    if task := self._by_seq.get(delivery["seq"]):
                        task.delivered = True
                        # One who joins a task's group is offered it too.
                        if task.in_queue:
                            task.offered_to = [*task.offered_to, delivery["agent"]]
            if "task" in event:
                yield event, (task := self._by_seq[event["task"]["seq"]])
                task.apply(event)

    def _add(self, seq, message):
        prerequisites = [self.tasks[id_] for id_ in message.get("depends_on", ())]
        to = message.get("recipients", message["to"])
        task = Task(message["id"], message["from"], to, prerequisites, "deliver_at" not in message)
        task.blocked, task.in_queue = bool(task.awaited), "groups" in message
        self.tasks[task.id] = self._by_seq[seq] = task
