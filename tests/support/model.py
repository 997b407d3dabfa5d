"""The mailbox's rules in plain Python, written from docs/mailbox.md. It shares no code with the product."""

from dataclasses import dataclass, field

OPEN = ("submitted", "working", "input_required")
FINISHED = ("done", "abandoned")


class Refused(Exception):
    pass


@dataclass
class Delivery:
    state: str = "unread"
    archived: bool = False
    old: bool = False


@dataclass(eq=False)
class Mail:
    sender: str
    kind: str
    thread: object
    deliveries: dict
    id: str | None = None
    task: str | None = None
    assignee: str | None = None
    retracted: bool = False
    priority: str = "normal"
    # Whose own question or task this answers or ends.
    askers: tuple = ()


@dataclass
class Agent:
    grants: dict = field(default_factory=lambda: {"read_inbox": set(), "block": set()})
    session_key: str | None = None
    has_session: bool = False
    seen: int = 0
    old_through: int = 0
    began: int = 0


class Model:
    def __init__(self):
        self.agents, self.mail = {}, []

    def called(self, name):
        self.agents[name].seen = len(self.mail)

    def may_read(self, name, mail):
        lent = any(name in self.agents[owner].grants["read_inbox"] for owner in mail.deliveries)
        return name == mail.sender or name in mail.deliveries or lent

    def is_theirs(self, name, mail):
        """Whether it is work that this recipient could still do."""
        if mail.kind not in ("question", "task") or mail.retracted or mail.deliveries[name].state in FINISHED:
            return False
        return mail.kind == "question" or (mail.task in OPEN and mail.assignee in (None, name))

    def freshness(self, name, mail):
        delivery = mail.deliveries[name]
        if mail.kind in ("note", "answer"):
            return "history" if delivery.old or mail.retracted or delivery.state == "done" else "new"
        if not self.is_theirs(name, mail) or delivery.state == "quarantined":
            return "history"
        return "stale" if delivery.old else "new" if delivery.state == "unread" else "pending"

    def important(self, name):
        """The urgent first, then the newest."""
        found = [
            mail
            for mail in reversed(self.mail)
            if (d := mail.deliveries.get(name)) and d.state == "unread" and not (d.archived or mail.retracted)
            if mail.priority in ("urgent", "high") or name in mail.askers
        ]
        return sorted(found, key=lambda mail: mail.priority != "urgent")

    def send(self, sender, to, kind, parent=None, priority="normal"):
        if parent and (not self.may_read(sender, parent) or self._stale(sender, parent)):
            raise Refused
        if to != "*" and self._blocks(to, sender):
            raise Refused
        everyone = [name for name in self.agents if name != sender and not self._blocks(name, sender)]
        delivery = parent and parent.deliveries.get(sender)
        if delivery and (parent.kind == "question" or delivery.state == "unread"):
            delivery.state = "done" if parent.kind == "question" else "read"
        self._deliver(sender, everyone if to == "*" else [to], kind, parent)
        self.mail[-1].priority = priority

    def mark(self, name, mail, mark):
        if name not in mail.deliveries:
            raise Refused
        delivery, theirs = mail.deliveries[name], self.is_theirs(name, mail)
        if mark.endswith("archived"):
            delivery.archived = mark == "archived"
        elif mark == "read":
            delivery.state = "read" if delivery.state == "unread" else delivery.state
        elif mark == delivery.state:
            pass
        elif (mark == "done" and theirs and mail.task) or (mark != "done" and not theirs):
            raise Refused
        elif mark == "resumed":
            delivery.state, delivery.old = "read", False
        else:
            delivery.state = mark
            if mark == "abandoned" and mail.task:
                self._free(mail, name)
            if mark != "done":
                self._notify(name, [mail.sender], mail)

    def move(self, name, mail, target):
        if mail.task not in OPEN or self._stale(name, mail):
            raise Refused
        delivery, tell = mail.deliveries.get(name), [mail.sender]
        step, mine = (mail.task, target), name == mail.assignee
        if target == "canceled" and name == mail.sender:
            tell = [
                one
                for one in mail.deliveries
                if one == mail.assignee or self.freshness(one, mail) != "history"
            ]
            mail.task = target
        elif step == ("submitted", "working") and delivery:
            mail.task, mail.assignee, delivery.state, delivery.old = target, name, "read", False
        elif step == ("submitted", "rejected") and delivery and delivery.state not in FINISHED:
            delivery.state = "done"
            self._free(mail, name)
        elif step == ("input_required", "working") and name == mail.sender and not mine:
            mail.task, tell = target, [mail.assignee]
        elif mine and target in (*OPEN, "completed", "failed") and target != mail.task:
            mail.task, delivery.state, delivery.old = target, "read" if target in OPEN else "done", False
            if target == "submitted":
                self._free(mail, name)
        else:
            raise Refused
        self._notify(name, tell, mail, answers=step != ("submitted", "working"))

    def retract(self, name, mail):
        if name != mail.sender:
            raise Refused
        had_read = [one for one, d in mail.deliveries.items() if d.state == "read"]
        mail.retracted = True
        if mail.task in OPEN:
            mail.task = "canceled"
            self._notify(name, [mail.assignee] if mail.assignee else had_read, mail)

    def attach(self, name, key, mark, *, all_old):
        agent = self.agents[name]
        if key and key == agent.session_key:
            return
        agent.began = len(self.mail)
        through = len(self.mail) if all_old else agent.seen if agent.has_session else 0
        agent.session_key, agent.has_session, agent.old_through = key, True, max(through, agent.old_through)
        for position, mail in enumerate(list(self.mail)):
            if delivery := mail.deliveries.get(name):
                delivery.old = delivery.old or delivery.state != "unread" or position < agent.old_through
                if mark and self._stale(name, mail):
                    self.mark(name, mail, mark)

    def _free(self, mail, by):
        if mail.assignee:
            for name, delivery in mail.deliveries.items():
                if name != by:
                    agent, unread = self.agents[name], delivery.state == "unread"
                    delivery.old = self.mail.index(mail) < (agent.old_through if unread else agent.began)
        wanted = any(delivery.state not in FINISHED for delivery in mail.deliveries.values())
        mail.task, mail.assignee = "submitted" if wanted else "rejected", None

    def _stale(self, name, mail):
        return name in mail.deliveries and self.freshness(name, mail) == "stale"

    def _blocks(self, owner, name):
        return name in self.agents[owner].grants["block"]

    def _notify(self, sender, names, parent, *, answers=True):
        if to := [name for name in names if name != sender and not self._blocks(name, sender)]:
            self._deliver(sender, to, "answer", parent, answers=answers, ends=parent.task == "canceled")

    def _deliver(self, sender, to, kind, parent, *, answers=True, ends=False):
        if not to:
            raise Refused
        mail = Mail(
            sender,
            kind,
            None,
            {name: Delivery() for name in to},
            task="submitted" if kind == "task" else None,
        )
        mail.thread = parent.thread if parent else mail
        if answers and parent and parent.kind in ("question", "task"):
            mail.askers = (parent.sender, parent.assignee if ends else None)
        self.mail.append(mail)
