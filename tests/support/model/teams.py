"""The rules of docs/teams.md and docs/attachments.md. Whom an address reaches is in mailbox.py."""

from tests.support.model.records import OPEN, OPERATOR, OVERSEER, POSTROOM, Refused
from tests.support.model.reservations import Reservations


class Teams(Reservations):
    def send(
        self, sender, to, kind, parent=None, priority="normal", *,
        reply_all=False, forward=None, supersedes=None, uploads=(), text="", **options,
    ):  # fmt: skip
        for linked in filter(None, (forward, supersedes)):
            if not (self.may_read(sender, linked) and linked.has_arrived):
                raise Refused
        if forward and forward.retracted:
            raise Refused(409, "retracted")
        if supersedes and sender not in (supersedes.sender, *supersedes.deliveries):
            raise Refused(403, "not_party")
        if any(upload.owner != sender or upload.dropped for upload in uploads):
            raise Refused(404)
        if reply_all:
            to, options["cc"] = self._everyone_on(sender, parent)
        mail = super().send(sender, to, kind, parent, priority, **options)
        mail.forward, mail.supersedes, mail.uploads, mail.text = forward, supersedes, list(uploads), text
        for upload in uploads:
            upload.sent = True
        for rule, used in (("replied to all", reply_all), ("copied", len(mail.deliveries) > len(mail.owing))):
            self.applied[rule] += bool(used)
        return mail

    def set_member(self, name, group, agent, *, member):
        members, ordinary = self.groups.get(group), name not in (OVERSEER, OPERATOR)
        if members is None and not member:
            raise Refused(404, "unknown_group")
        changes = (agent in (members or ())) != member
        if members is not None and ordinary and name not in members and (changes or agent != name):
            raise Refused(403, "not_member")
        if member and changes and ordinary and not self._accepting(name, [agent]):
            raise Refused(403, "blocked")
        if members is None:
            members = self.groups[group] = {name} - {OPERATOR}
        if not member:
            self.applied["left a group"] += changes
            members.discard(agent)
        else:
            members.add(agent)
        self._follow(agent, group)

    def set_grant(self, name, scope, other):
        super().set_grant(name, scope, other)
        if scope == "block" and other not in self.agents[name].grants[scope]:
            for group in sorted(group for group, members in self.groups.items() if name in members):
                self._follow(name, group)

    def _follow(self, agent, group):
        for mail in [mail for mail in self.mail if mail.task in OPEN and group in self._queues(mail)]:
            if agent not in self.groups[group] and agent != mail.assignee:
                self._withdraw_if_left(agent, mail)
            elif agent in self.groups[group] and mail.task == "submitted" and not mail.scheduled_for:
                self._offer_to_newcomers(mail, [agent])

    def drop(self, upload):
        """It has been unsent for a day."""
        self.applied["upload dropped"] += 1
        upload.dropped = True

    def shown_by(self, mail):
        """The messages whose text and attachments it shows."""
        return [] if not mail or mail.retracted else [mail, *self.shown_by(mail.forward)]

    def successors(self, name, mail):
        """Those that count for this reader, oldest first."""
        later = [one for one in self.mail if one.supersedes is mail and one.has_arrived and not one.retracted]
        return [one for one in later if self.may_read(name, one)]

    def newest_successor(self, name, mail):
        ends = [self.newest_successor(name, one) or one for one in self.successors(name, mail)]
        return max(ends, key=lambda one: one.seq, default=None)

    def _everyone_on(self, sender, parent):
        if not self.may_read(sender, parent):
            raise Refused(404)
        addresses = parent.offered_to or parent.to
        to, cc = (
            self._accepting(sender, [one for one in dict.fromkeys(given) if one not in (sender, POSTROOM)])
            for given in ([parent.sender, *addresses], parent.cc)
        )
        if not to and parent.sender != sender:
            to, cc = cc, []
        if not to and parent.sender == POSTROOM:
            raise Refused(422, "no_recipients")
        return to or (addresses if parent.sender == sender else [parent.sender]), cc
