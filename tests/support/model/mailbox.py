"""The rules of docs/mailbox.md, and of later delivery."""

from collections import Counter

from tests.support.model.records import (
    FINISHED,
    OPEN,
    OPERATOR,
    OVERSEER,
    POSTROOM,
    Delivery,
    Mail,
    Refused,
)


class Mailbox:
    def __init__(self):
        self.agents, self.mail = {}, []
        # It advances whenever mail arrives.
        self.now = 0
        # How often each of the rarer rules has applied.
        self.applied = Counter()

    def may_read(self, name, mail):
        lent = any(name in self._grants(owner, "read_inbox") for owner in mail.deliveries)
        return name in (mail.sender, OVERSEER, OPERATOR) or name in mail.deliveries or lent

    def is_theirs(self, name, mail):
        """Whether it is work that this recipient could still do."""
        delivery = mail.deliveries[name]
        if mail.retracted or mail.closed_by or delivery.handed_away or delivery.state in FINISHED:
            return False
        return mail.kind == "question" or (mail.task in OPEN and mail.assignee in (None, name))

    def freshness(self, name, mail):
        delivery = mail.deliveries[name]
        if mail.kind in ("note", "answer"):
            return "history" if delivery.old or mail.retracted or delivery.state == "done" else "new"
        if not self.is_theirs(name, mail) or delivery.state == "quarantined":
            return "history"
        if mail.blocked:
            return "pending"
        return "stale" if delivery.old else "new" if delivery.state == "unread" else "pending"

    def important(self, name):
        """The urgent first, then the newest."""
        found = [
            mail
            for mail in reversed(self.mail)
            if (d := mail.deliveries.get(name)) and d.state == "unread" and not (d.archived or mail.retracted)
            if (mail.priority in ("urgent", "high") or name in mail.askers)
            if not (mail.blocked and self.freshness(name, mail) == "pending")
        ]
        return sorted(found, key=lambda mail: mail.priority != "urgent")

    def send(self, sender, to, kind, parent=None, priority="normal", *, later=False):
        if parent and (not self.may_read(sender, parent) or self._stale(sender, parent)):
            raise Refused
        names = [name for name in self.agents if name != sender] if to == "*" else [to]
        # A reply would show mail that has not arrived.
        if parent and not (parent.deliveries or parent.notice):
            raise Refused
        if not (names := self._accepting(sender, names)):
            raise Refused
        mail = Mail(sender, kind, parent, priority=priority, task="submitted" if kind == "task" else None)
        self.mail.append(mail)
        if parent and parent.kind in ("question", "task"):
            mail.askers = (parent.sender,)
        if later:
            mail.scheduled_for = names
        else:
            self._arrive(mail, names)
        return mail

    def deliver(self, mail):
        """Its time has come."""
        names, mail.scheduled_for = self._accepting(mail.sender, mail.scheduled_for), None
        self.applied["delivered" if names else "undelivered"] += 1
        if names:
            self._arrive(mail, names)
        else:
            self._notify(POSTROOM, [mail.sender], mail, "undelivered").askers = (mail.sender,)
        return bool(names)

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
            if mark != "done":
                self._set_aside(name, mail, mark)

    def retract(self, name, mail):
        if name != mail.sender:
            raise Refused
        mail.retracted, mail.scheduled_for = True, None

    def attach(self, name, key, mark, *, all_old):
        agent = self.agents[name]
        if key and key == agent.session_key:
            return
        agent.began = self.now
        through = self.now if all_old else agent.seen if agent.has_session else 0
        agent.session_key, agent.has_session, agent.old_through = key, True, max(through, agent.old_through)
        for mail in list(self.mail):
            if delivery := mail.deliveries.get(name):
                delivery.old |= delivery.state != "unread" or delivery.arrived <= agent.old_through
                if mark and self._stale(name, mail):
                    self.mark(name, mail, mark)

    def _set_aside(self, name, mail, mark):
        self._notify(name, [mail.sender], mail, mark)

    def _arrive(self, mail, names):
        self.now += 1
        mail.deliveries = {name: Delivery(self.now) for name in names}
        answered = not mail.notice and mail.parent and mail.parent.deliveries.get(mail.sender)
        if answered and (mail.parent.kind == "question" or answered.state == "unread"):
            answered.state = "done" if mail.parent.kind == "question" else "read"

    def _notify(self, sender, names, parent, notice, *, askers=None, note=None):
        """Nobody is told of their own move, or by one whom they block. A note is kept all the same."""
        sender = POSTROOM if sender == OPERATOR else sender
        to = self._accepting(sender, [name for name in names if name and name != sender])
        if not (to or note):
            return None
        mail = Mail(sender, "answer", parent, notice=notice, note=note)
        if parent.kind in ("question", "task"):
            mail.askers = (parent.sender,) if askers is None else askers
        self.mail.append(mail)
        self._arrive(mail, to)
        return mail

    def _stale(self, name, mail):
        return name in mail.deliveries and self.freshness(name, mail) == "stale"

    def _accepting(self, sender, names):
        return [name for name in names if sender not in self._grants(name, "block")]

    def _grants(self, owner, scope):
        return self.agents[owner].grants[scope] if owner in self.agents else ()
