"""The rules of docs/mailbox.md, and of later delivery."""

from collections import Counter

from tests.support.model.records import (
    FINISHED,
    OPEN,
    OPERATOR,
    OVERSEER,
    POSTROOM,
    Audience,
    Delivery,
    Mail,
    Refused,
    broadcast_of,
    is_group,
)


class Mailbox:
    def __init__(self):
        self.agents, self.mail = {}, []
        # Each group's members.
        self.groups = {}
        # It advances whenever mail arrives.
        self.now = 0
        # How often each of the rarer rules has applied.
        self.applied = Counter()

    def may_read(self, name, mail):
        lent = any(name in self._grants(owner, "read_inbox") for owner in mail.deliveries)
        lent = lent or any(name in self.groups[group] for group in mail.groups)
        return name in (mail.sender, OVERSEER, OPERATOR) or name in mail.deliveries or lent

    def is_theirs(self, name, mail):
        """Whether it is work that this recipient could still do."""
        delivery = mail.deliveries[name]
        if (
            mail.retracted
            or mail.closed_by
            or delivery.handed_away
            or delivery.state in FINISHED
            or delivery.copy
        ):
            return False
        return mail.kind == "question" or (mail.task in OPEN and mail.assignee in (None, name))

    def freshness(self, name, mail):
        delivery = mail.deliveries[name]
        if mail.kind in ("note", "answer") or delivery.copy:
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

    def send(self, sender, to, kind, parent=None, priority="normal", *, later=False, cc=()):
        if parent and (not self.may_read(sender, parent) or self._stale(sender, parent)):
            raise Refused
        # A reply would show mail that has not arrived.
        if parent and not parent.has_arrived:
            raise Refused
        to = [broadcast_of(sender) if to == "*" else to] if isinstance(to, str) else to
        cc = [address for address in cc if address not in to]
        audience = self._addressed(sender, to, cc)
        mail = Mail(sender, kind, parent, priority=priority, task="submitted" if kind == "task" else None)
        mail.to, mail.cc = to, cc
        self.mail.append(mail)
        if parent and parent.kind in ("question", "task"):
            mail.askers = (parent.sender,)
        if later:
            mail.scheduled_for = audience
        else:
            self._arrive(mail, audience)
        return mail

    def deliver(self, mail):
        """Its time has come."""
        audience, mail.scheduled_for = mail.scheduled_for, None
        if audience.groups:
            audience = self._audience(mail.sender, mail.to, mail.cc)
        audience.recipients = self._accepting(mail.sender, audience.recipients)
        audience.copied = self._accepting(mail.sender, audience.copied)
        delivered = bool(audience.recipients) or any(map(is_group, mail.to))
        self.applied["delivered" if delivered else "undelivered"] += 1
        if delivered:
            self._arrive(mail, audience)
        else:
            self._notify(POSTROOM, [mail.sender], mail, "undelivered").askers = (mail.sender,)
        return delivered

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

    def set_grant(self, name, scope, other):
        """Gives it, or takes it back if it is held."""
        self.agents[name].grants[scope] ^= {other}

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

    def _addressed(self, sender, to, cc=()):
        """The audience of addresses that the sender may write to."""
        named = [address for address in (*to, *cc) if address in self.agents]
        unknown = [address for address in (*to, *cc) if is_group(address) and address not in self.groups]
        empty = [
            one
            for one in (*to, *cc)
            if one[0] == "*" and one not in map(broadcast_of, (*self.agents, OVERSEER))
        ]
        if unknown or empty or self._accepting(sender, named) != named:
            raise Refused
        audience = self._audience(sender, to, cc)
        if not (audience.recipients or any(map(is_group, to))):
            raise Refused(422, "no_recipients")
        return audience

    def _audience(self, sender, to, cc):
        def behind(addresses):
            found = set()
            for address in addresses:
                wide = self.groups.get(address, {one for one in self.agents if broadcast_of(one) == address})
                is_agent = not (is_group(address) or address.startswith("*"))
                found |= {address} if is_agent else set(self._accepting(sender, wide - {sender}))
            return found

        named = behind(address for address in to if not address.startswith("*"))
        groups = set(filter(is_group, (*to, *cc)))
        return Audience(sorted(behind(to)), sorted(behind(cc) - behind(to)), groups, behind(to) - named)

    def _arrive(self, mail, audience):
        self.now += 1
        mail.has_arrived, mail.groups = True, audience.groups
        for name in audience.recipients:
            wakes = mail.kind in ("question", "task") or name not in audience.quiet
            mail.deliveries[name] = Delivery(self.now, wakes=wakes)
        mail.deliveries |= {name: Delivery(self.now, copy=True, wakes=False) for name in audience.copied}
        if answered := not mail.notice and mail.parent and mail.parent.deliveries.get(mail.sender):
            if mail.parent.kind == "question" and not answered.copy:
                answered.state = "done"
            elif answered.state == "unread":
                answered.state = "read"

    def _notify(self, sender, names, parent, notice, *, askers=None, note=None, quiet=False):
        """Nobody is told of their own move, or by one whom they block. A note is kept all the same."""
        sender = POSTROOM if sender == OPERATOR else sender
        to = self._accepting(sender, [name for name in names if name and name != sender])
        if not (to or note):
            return None
        mail = Mail(sender, "answer", parent, notice=notice, note=note, to=list(dict.fromkeys(to)))
        if parent.kind in ("question", "task"):
            mail.askers = (parent.sender,) if askers is None else askers
        self.mail.append(mail)
        self._arrive(mail, Audience(to, quiet=set(to) if quiet else set()))
        return mail

    def _stale(self, name, mail):
        return name in mail.deliveries and self.freshness(name, mail) == "stale"

    def _accepting(self, sender, names):
        return [name for name in names if sender not in self._grants(name, "block")]

    def _grants(self, owner, scope):
        return self.agents[owner].grants[scope] if owner in self.agents else ()
