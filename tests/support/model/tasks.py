"""The rules of docs/work.md."""

from tests.support.model.mailbox import Mailbox
from tests.support.model.records import (
    FINISHED,
    OPEN,
    OPERATOR,
    OVERSEER,
    POSTROOM,
    Claim,
    Delivery,
    Refused,
    broadcast_of,
    is_group,
)

MOST_LAPSES = 3
_PRIORITIES = ("urgent", "high", "normal", "low")
_ASSIGNEES_MOVES = ("input_required", "completed", "failed", "submitted")


class Tasks(Mailbox):
    def __init__(self):
        super().__init__()
        # By (agent, idempotency key), the task that was claimed, and which of its claims that was.
        self._claimed = {}

    def send(self, sender, to, kind, parent=None, priority="normal", *, depends_on=(), lease=None, **options):
        for prerequisite in depends_on:
            if not self.may_read(sender, prerequisite):
                raise Refused(404)
            if not prerequisite.task:
                raise Refused(422)
        mail = super().send(sender, to, kind, parent, priority, **options)
        mail.depends_on, mail.lease = list(depends_on), lease
        mail.blocked = bool(self._awaited(mail))
        if any(prerequisite.task not in OPEN for prerequisite in self._awaited(mail)):
            self._notify(POSTROOM, [sender], mail, "blocked")
        self._tell_ready(mail)
        return mail

    def deliver(self, mail):
        if delivered := super().deliver(mail):
            self._tell_ready(mail)
        elif mail.task:
            self._moved(POSTROOM, mail, "rejected")
        return delivered

    def retract(self, name, mail):
        had_read = [one for one, d in mail.owing.items() if d.state == "read" and not d.handed_away]
        super().retract(name, mail)
        if mail.task in OPEN:
            self._cancel(name, mail, had_read)

    def move(self, name, mail, target, *, to=None, lease=None, attempt=None, note=None):
        if not self.may_read(name, mail):
            raise Refused(404)
        if mail.kind == "question" and target == "canceled":
            return self._close(name, mail)
        waits = to or mail.blocked or mail.assignee not in (None, name)
        settles = name == mail.sender and target == "submitted" and waits
        if mail.task not in OPEN or (self._stale(name, mail) and not (attempt or settles)):
            raise Refused(409)
        if attempt and not self._holds(name, mail, attempt):
            self.applied["late move"] += 1
            raise Refused(409, "claim_lost")
        if name == mail.assignee and target != "canceled" and not to:
            return self._work_on(name, mail, target, note)
        if name in (mail.sender, OVERSEER, OPERATOR) and target in ("canceled", "submitted"):
            return self._direct(name, mail, target, to, note)
        if to or target == "canceled":
            raise Refused
        if (name, mail.task, target) == (mail.sender, "input_required", "working"):
            self._notify(name, [mail.assignee], mail, target, note=note)
            return self._moved(name, mail, target)
        if name == mail.lost_by and target in _ASSIGNEES_MOVES:
            self.applied["late move"] += 1
            raise Refused(409, "claim_lost")
        return self._take_up(name, mail, target, lease)

    def claim_next(self, name, *, senders=None, lease=None, heartbeats=False, key=None):
        """The task and its attempt, or two Nones."""
        if (name, key) in self._claimed:
            self.applied["resent claim"] += 1
            return self._claimed[name, key]
        ready = [m for m in self.mail if self._ready_for(name, m) and (not senders or m.sender in senders)]
        if not ready:
            return None, None
        mail = min(ready, key=lambda mail: _PRIORITIES.index(mail.priority))
        self._claim(name, mail, lease, heartbeats=heartbeats)
        self.applied["claimed next"] += 1
        if key:
            self._claimed[name, key] = mail, mail.attempts
        return mail, mail.attempts

    def heartbeat(self, name, mail, attempt):
        if not self.may_read(name, mail):
            raise Refused(404)
        if not self._holds(name, mail, attempt):
            raise Refused(409)
        self.applied["heartbeat"] += 1

    def lapse(self, mail):
        """Its assignee has been silent for the whole lease."""
        mail.lapses += 1
        state = "failed" if mail.lapses == MOST_LAPSES else "submitted"
        self.applied[f"lapsed to {state}"] += 1
        parties, note = (
            (mail.sender, mail.assignee),
            "claims that have lapsed." if state == "failed" else None,
        )
        mail.last_notice = self._notify(POSTROOM, parties, mail, state, askers=parties, note=note)
        mail.lost_by = mail.assignee
        self._moved(POSTROOM, mail, state)
        if state == "submitted":
            self._offer_to_newcomers(mail)
            self._offer(mail)

    def blocked_by(self, name, mail):
        if not mail.blocked:
            return None
        return {one.id if self.may_read(name, one) else "hidden" for one in self._awaited(mail)}

    def result(self, name, mail):
        """How it ends, if there is one that this agent may read."""
        notice = mail.task in ("completed", "failed") and mail.last_notice
        return notice.note if notice and self.may_read(name, notice) and not notice.retracted else None

    def lease_of(self, mail):
        return mail.claim.lease if mail.claim else mail.lease

    def column(self, mail):
        """Where the board shows a task."""
        if mail.task not in OPEN:
            return "completed" if mail.task == "completed" else "failed"
        if mail.scheduled_for:
            return "scheduled"
        if mail.assignee or mail.blocked:
            return "held" if mail.assignee else "blocked"
        if self._queues(mail) and all(d.state in FINISHED or d.handed_away for d in mail.owing.values()):
            return "ready"
        return "ready" if any(self._ready_for(name, mail) for name in mail.deliveries) else "stale"

    def _queues(self, mail):
        return list(filter(is_group, mail.offered_to or mail.to))

    def _newcomers(self, mail, among=None):
        """The members of its groups who have no part in it."""
        members = {name for group in self._queues(mail) for name in self.groups[group]} - {mail.sender}
        new = [
            name
            for name in among or sorted(members)
            if name not in mail.owing or mail.owing[name].handed_away
        ]
        return self._accepting(mail.sender, [name for name in new if name in members])

    def _offer_to_newcomers(self, mail, among=None):
        if names := self._newcomers(mail, among):
            self.applied["offered on joining" if among else "came back to a newcomer"] += 1
            if mail.depends_on and not mail.blocked:
                self._notify(POSTROOM, names, mail, "ready")
            self.now += 1
            mail.deliveries |= {name: Delivery(self.now) for name in names}

    def _withdraw_if_left(self, name, mail):
        addresses, delivery = mail.offered_to or mail.to, mail.owing.get(name)
        reached = any(
            one in (name, broadcast_of(name)) or name in self.groups.get(one, ()) for one in addresses
        )
        if self._queues(mail) and delivery and delivery.state not in FINISHED and not reached:
            self.applied["withdrawn on leaving"] += not delivery.handed_away
            delivery.handed_away = True

    def _holds(self, name, mail, attempt):
        return mail.task in OPEN and (mail.assignee, mail.attempts) == (name, attempt)

    def _ready_for(self, name, mail):
        if mail.task != "submitted" or mail.blocked or name not in mail.owing:
            return False
        return self.freshness(name, mail) in ("new", "pending")

    def _awaited(self, mail):
        return [one for one in mail.depends_on if one.task != "completed"]

    def _could_do(self, mail):
        return [name for name in mail.owing if self.freshness(name, mail) != "history"]

    def _take_up(self, name, mail, target, lease):
        """A recipient claims it or declines it."""
        delivery = mail.owing.get(name)
        if mail.task != "submitted" or not delivery or delivery.handed_away:
            raise Refused
        if target == "working" and mail.blocked:
            self.applied["blocked claim"] += 1
            raise Refused(409, "blocked")
        if target == "working":
            self._claim(name, mail, lease, heartbeats=False)
        elif target == "rejected" and delivery.state not in FINISHED:
            delivery.state = "done"
            self._release(name, mail)
        else:
            raise Refused

    def _claim(self, name, mail, lease, *, heartbeats):
        mail.claim = Claim(min(filter(None, (lease, mail.lease)), default=None), heartbeats)
        mail.assignee, mail.lost_by = name, None if mail.lost_by == name else mail.lost_by
        mail.attempts += 1
        mail.deliveries[name].state, mail.deliveries[name].old = "read", False
        self._notify(name, [mail.sender], mail, "working", askers=(), quiet=True)
        self._moved(name, mail, "working")

    def _work_on(self, name, mail, target, note):
        if target not in (*OPEN, "completed", "failed") or target == mail.task:
            raise Refused
        mail.deliveries[name].state, mail.deliveries[name].old = "read" if target in OPEN else "done", False
        if target == "submitted":
            return self._release(name, mail, note)
        mail.last_notice = self._notify(name, [mail.sender], mail, target, note=note)
        return self._moved(name, mail, target)

    def _set_aside(self, name, mail, mark):
        if mark == "abandoned" and mail.task:
            self._release(name, mail)
        else:
            super()._set_aside(name, mail, mark)

    def _release(self, by, mail, note=None):
        """Also after a recipient has declined it."""
        claim = mail.claim
        if claim:
            for name, delivery in mail.owing.items():
                if name != by:
                    agent, unread = self.agents[name], delivery.state == "unread"
                    delivery.old = delivery.arrived <= (agent.old_through if unread else agent.began)
        wanted = any(d.state not in FINISHED and not d.handed_away for d in mail.owing.values())
        wanted = wanted or self._newcomers(mail)
        state = "submitted" if wanted else "rejected"
        self._notify(by, [mail.sender], mail, state, note=note)
        self._moved(by, mail, state)
        if wanted:
            self._offer_to_newcomers(mail)
        if wanted and claim and claim.lease:
            self.applied["released a lease"] += 1
            self._offer(mail)

    def _direct(self, name, mail, target, to, note):
        """The moves of the sender, an overseer and the operator."""
        if target == "canceled":
            return self._cancel(name, mail, self._could_do(mail))
        if mail.scheduled_for:
            raise Refused(409)
        if not (to or mail.assignee or mail.blocked):
            raise Refused
        audience = to and self._addressed(mail.sender, to)
        self.applied["handed over" if to else "taken back" if mail.assignee else "started anyway"] += 1
        parties = (mail.sender, mail.assignee)
        self._notify(name, parties, mail, target, askers=parties, note=note)
        mail.lost_by = mail.assignee or mail.lost_by
        taken_back = mail.assignee and not to
        self._moved(name, mail, target)
        if to:
            self._hand_over(mail, to, audience)
        else:
            mail.blocked = False
        if taken_back:
            self._offer_to_newcomers(mail)
        else:
            self._tell_ready(mail)
        return self._offer(mail)

    def _hand_over(self, mail, to, audience):
        mail.offered_to, mail.groups = to, mail.groups | audience.groups
        for name, delivery in mail.owing.items():
            delivery.handed_away = name not in audience.recipients
        mail.deliveries |= {name: Delivery(self.now) for name in audience.recipients}

    def _cancel(self, name, mail, others):
        self.applied[f"canceled by {'sender' if name == mail.sender else name}"] += 1
        # A blocked task has woken nobody.
        others = [one for one in others if not mail.blocked or mail.deliveries[one].state != "unread"]
        told = [mail.sender, *([mail.assignee] if mail.assignee else others)]
        self._notify(name, told, mail, "canceled", askers=(mail.sender, mail.assignee))
        mail.scheduled_for = None
        self._moved(name, mail, "canceled")

    def _close(self, name, mail):
        if name not in (OVERSEER, OPERATOR) or mail.closed_by or mail.retracted:
            raise Refused
        if not (mail.scheduled_for or any(d.state not in FINISHED for d in mail.owing.values())):
            raise Refused(409, "task_closed")
        self.applied["closed a question"] += 1
        self._notify(name, [mail.sender, *self._could_do(mail)], mail, "canceled")
        mail.closed_by, mail.scheduled_for = name, None

    def _moved(self, by, mail, state):
        mail.task = state
        mail.history.append((by, state))
        if state == "submitted" and mail.assignee:
            self._withdraw_if_left(mail.assignee, mail)
        if state in ("submitted", "rejected"):
            mail.assignee = None
        if state not in ("working", "input_required"):
            mail.claim = None
        if state not in OPEN:
            mail.blocked = False
            self._ended(mail)

    def _ended(self, prerequisite):
        for mail in [mail for mail in self.mail if mail.blocked and prerequisite in mail.depends_on]:
            if prerequisite.task != "completed":
                self.applied["prerequisite failed"] += 1
                self._notify(POSTROOM, [mail.sender], mail, "blocked")
            elif not self._awaited(mail):
                self.applied["unblocked"] += 1
                mail.blocked = False
                mail.history.append((POSTROOM, "submitted"))
                self._tell_ready(mail)
                self._offer(mail)

    def _tell_ready(self, mail):
        if mail.depends_on and not mail.blocked:
            # One who has set it aside may yet resume it.
            told = [name for name, d in mail.owing.items() if d.state not in FINISHED and not d.handed_away]
            self._notify(POSTROOM, told, mail, "ready")

    def _offer(self, mail):
        """It is new to all who could claim it."""
        self.now += 1
        for name in self._could_do(mail):
            delivery = mail.deliveries[name]
            delivery.state, delivery.old, delivery.arrived = "unread", False, self.now
            delivery.archived = False
