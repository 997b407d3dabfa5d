"""The steps of docs/work.md, among those of the mailbox."""

from datetime import UTC, datetime, timedelta

from hypothesis import strategies as st
from hypothesis.stateful import precondition, rule

from tests.support.api import ids
from tests.support.machines.mail import MailMachine, kinds, picks, priorities, written
from tests.support.model.records import OPEN, OPERATOR, OVERSEER, shown

# So long that only `lapse` ends one.
leases = st.sampled_from([None, 3600, 7200])
endings = st.sampled_from(["completed", "completed", "completed", "failed", "submitted", "input_required"])
seldom = st.sampled_from([False, False, False, True])
COLUMNS = ("ready", "stale", "blocked", "scheduled", "held", "failed", "completed")


def scheduled(mail):
    return mail.scheduled_for


def leased(mail):
    return mail.claim and mail.claim.lease


def claimed_once(mail):
    return mail.attempts and mail.task in OPEN


def given(test):
    return precondition(lambda self: any(map(test, self.model.mail)))


class WorkMachine(MailMachine):
    def __init__(self, api, overseer, deadlines, **options):
        super().__init__(api, overseer, **options)
        self.deadlines = deadlines

    def among(self, test, pick):
        some = [mail for mail in self.model.mail if test(mail)] or self.model.mail
        return some[-1 - pick % min(len(some), 4)]

    def more_fields(self, name, options):
        """The fields of a send, for the options that a subclass knows."""
        return {}

    def queue(self, name, to, kind="task", *, parent=None, priority="normal", **options):
        fields = {
            "in_reply_to": parent and parent.id,
            "depends_on": [mail.id for mail in options.get("depends_on", ())] or None,
            "lease_seconds": options.get("lease"),
            **self.more_fields(name, options),
        }
        if options.get("later"):
            fields["deliver_at"] = (datetime.now(UTC) + timedelta(days=1)).isoformat()
        count = len(self.model.mail)
        self.step(
            name,
            lambda: self.model.send(name, to, kind, parent, priority, **options),
            lambda caller: caller.try_send(
                to and written(name, to), "mail", kind=kind, priority=priority, **fields
            ),
        )
        return next(iter(self.model.mail[count:]), None)

    @rule(
        who=picks,
        whom=picks,
        needs=st.lists(picks, max_size=2),
        lease=leases,
        priority=priorities,
        later=seldom,
    )
    def assign(self, who, whom, needs, lease, priority, later):
        """Mostly by one who can read its prerequisites, which are mostly open tasks."""
        found = [
            self.among(lambda m, n=n: n % 9 == 8 or m.task in OPEN or (m.task and n % 3 == 2), n)
            for n in needs
        ]
        name = self.party(found[0], who) if found else self.name(who)
        to = "*" if whom % 3 == 0 else self.name(whom // 3)
        self.queue(
            name, to, priority=priority, depends_on=list(dict.fromkeys(found)), lease=lease, later=later
        )

    @rule(who=picks, whom=picks, kind=kinds, which=st.none() | picks)
    def schedule(self, who, whom, kind, which):
        parent = None if which is None else self.message(which, "question")
        name = self.party(parent, who) if parent else self.name(who)
        self.queue(name, self.name(whom), kind, parent=parent, later=True)

    @given(scheduled)
    @rule(which=picks)
    def deliver(self, which):
        self.come_due("deliver", self.among(scheduled, which))

    @given(leased)
    @rule(which=picks, again=st.integers(0, 2))
    def lapse(self, which, again):
        mail = self.among(leased, which)
        self.come_due("lapse", mail)
        for _ in range(again):
            if self.try_move(mail.lost_by, mail, "working", lease=3600).is_success:
                self.come_due("lapse", mail)

    def come_due(self, kind, mail):
        count = len(self.model.mail)
        if kind == "lapse":
            self.deadlines.lapse(self.callers[mail.assignee], {"seq": mail.seq})
        elif kind == "expire":
            assert self.deadlines.fall_due("reservation", {"seq": mail.id.partition(":")[2]})
        else:
            assert self.deadlines.fall_due(kind, {"seq": mail.seq})
        getattr(self.model, kind)(mail)
        self.identify(count)

    @rule(
        who=picks,
        whose=st.none() | picks,
        lease=leases,
        heartbeats=st.booleans(),
        key=st.sampled_from([None, "a"]),
    )
    def claim(self, who, whose, lease, heartbeats, key):
        senders = None if whose is None else [self.name(whose), self.name(whose // 5)]
        self.claim_next(
            self.name(who), senders=senders, lease=lease, heartbeats=bool(lease and heartbeats), key=key
        )

    def claim_next(self, name, **options):
        names = {
            "senders": "from",
            "lease": "lease_seconds",
            "heartbeats": "heartbeats",
            "key": "idempotency_key",
        }
        body, wanted = {"timeout": 0} | {names[k]: v for k, v in options.items() if v}, []
        if "from" in body:
            body["from"] = written(name, body["from"])
        claimed = self.step(
            name,
            lambda: wanted.extend(self.model.claim_next(name, **options)),
            lambda caller: caller.request("POST", "/tasks/claim", body),
        ).json()
        mail, attempt = wanted
        assert ((claimed["task"] or {}).get("id"), claimed.get("attempt")) == (mail and mail.id, attempt)
        if mail:
            self.compare_message(name, mail, claimed["task"])
        return mail

    @given(claimed_once)
    @rule(which=picks, ending=st.none() | endings, late=seldom, attempt=st.sampled_from([None, 0, 0, -1]))
    def work(self, which, ending, late, attempt):
        """A move or a heartbeat, at times of a claim that is over."""
        mail = self.among(claimed_once, which)
        name = (mail.lost_by if late else mail.assignee) or mail.lost_by or self.party(mail, which)
        number = max(1, mail.attempts + (attempt or 0))
        if ending:
            self.try_move(
                name, mail, ending, attempt=None if attempt is None else number, note=f"Mail {which}."
            )
        else:
            self.heartbeat(name, mail, number)

    def heartbeat(self, name, mail, attempt):
        self.step(
            name,
            lambda: self.model.heartbeat(name, mail, attempt),
            lambda caller: caller.request("POST", f"/messages/{mail.id}/heartbeat", {"attempt": attempt}),
        )

    @given(lambda mail: mail.blocked)
    @rule(which=picks, who=picks, ending=endings)
    def do_prerequisites(self, which, who, ending):
        for mail in self.among(lambda mail: mail.blocked, which).depends_on:
            name = mail.assignee or self.party(mail, who)
            for state in ("working", ending):
                self.try_move(name, mail, state)

    @rule(who=picks, which=picks, to=st.lists(picks, max_size=2), cancel=seldom)
    def direct(self, who, which, to, cancel):
        """Take back, hand over, start anyway or cancel."""
        mail = self.among(lambda mail: mail.task in OPEN and (to or mail.assignee or mail.blocked), which)
        name = (self.sender(mail), self.sender(mail), OVERSEER, OPERATOR, self.party(mail, who // 5))[who % 5]
        if cancel:
            self.try_move(name, mail, "canceled")
        else:
            self.try_move(name, mail, "submitted", to=sorted(set(map(self.name, to))) or None)

    @given(lambda mail: mail.kind == "question")
    @rule(who=picks, which=picks)
    def close(self, who, which):
        mail = self.message(which, "question")
        self.try_move((OVERSEER, OPERATOR, self.party(mail, who // 3))[who % 3], mail, "canceled")

    def compare_message(self, name, mail, got):
        super().compare_message(name, mail, got)
        model = self.model
        assert got.get("closed_by") == mail.closed_by, got
        assert set(got.get("depends_on", ())) == {m.id for m in mail.depends_on if model.may_read(name, m)}, (
            got
        )
        if task := got["task"]:
            assert set(task.get("blocked_by", ())) == (model.blocked_by(name, mail) or set()), got
            assert (task["attempts"], task.get("lease_seconds")) == (mail.attempts, model.lease_of(mail)), got
            assert sorted(task.get("offered_to", ())) == sorted(
                shown(name, one) for one in mail.offered_to or ()
            ), got
            if "history" in task:
                moves = [(shown(name, by), state) for by, state in mail.history]
                assert [(move["by"], move["state"]) for move in task["history"]] == moves, got
            result = model.result(name, mail)
            assert task["result"].endswith(result) if result else task["result"] is None, got

    def compare_views(self, name):
        super().compare_views(name)
        model, caller = self.model, self.callers[name]
        tasks = [mail for mail in model.mail if mail.task and model.may_read(name, mail)]
        board = caller.ok("GET", "/tasks")
        wanted = {column: {m.id for m in tasks if model.column(m) == column} for column in COLUMNS}
        assert {column: set(ids(board[column])) for column in COLUMNS} == wanted
        assert board["counts"] == {column: len(wanted[column]) for column in COLUMNS}

        waking = {
            mail.id
            for mail in model.mail
            if (d := mail.deliveries.get(name)) and d.wakes and d.state == "unread" and not d.archived
            if model.freshness(name, mail) == "new"
        }
        assert set(ids(caller.wait(limit=200))) == waking

    def compare_projections(self, name):
        super().compare_projections(name)
        readable = [mail for mail in self.model.mail if mail.task and self.model.may_read(name, mail)]
        for mail in readable:
            if mail.depends_on or any(mail in other.depends_on for other in self.model.mail):
                context = self.callers[name].context({"id": mail.id})
                assert set(ids(context["prerequisites"])) == {m.id for m in readable if m in mail.depends_on}
                assert set(ids(context["dependents"])) == {m.id for m in readable if mail in m.depends_on}
