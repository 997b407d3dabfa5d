"""Sends, marks, moves, grants and sessions."""

import sys
import uuid

from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, precondition, rule

from tests.support.api import ids
from tests.support.model.records import OPERATOR, OVERSEER, Agent, Refused, shown

picks = st.integers(0, 59)
kinds = st.sampled_from(["task", "question", "note"])
priorities = st.sampled_from(["normal", "normal", "low", "high", "urgent"])
marks = st.sampled_from(["read", "done", "resumed", "quarantined", "abandoned", "archived", "unarchived"])
targets = st.sampled_from(
    ["working", "submitted", "input_required", "completed", "rejected", "canceled", "failed"]
)
POLICIES = {"surface": None, "resume": "resumed", "quarantine": "quarantined", "abandon": "abandoned"}
has_mail = precondition(lambda self: self.model.mail)


def written(writer, addresses):
    """One address or a list, as this agent writes it: without its own project. `*` alone is its own broadcast."""
    if not isinstance(addresses, str):
        return [written(writer, address) if address != "*" else shown(writer, "*") for address in addresses]
    return (
        addresses
        if addresses == "*"
        else shown(writer, addresses).removesuffix(f"@{writer.partition('@')[2]}")
    )


def _matches(mail, message):
    wanted = (mail.sender, mail.notice, mail.parent and mail.parent.id)
    same = (message["from"], message.get("notice"), message["in_reply_to"]) == wanted
    return same and (not mail.notice or set(message["to"]) == set(mail.deliveries))


class MailMachine(RuleBasedStateMachine):
    def __init__(self, api, overseer, *, model, has_views=True):
        super().__init__()
        self.has_views = has_views
        self.api, self.overseer, self.model, self.callers = api, overseer, model(), {}
        self.project = f"p{uuid.uuid4().hex[:8]}"
        self.earlier = overseer.page(box="all", limit=1)["total"]

    def name(self, pick):
        return list(self.callers)[pick % len(self.callers)]

    def message(self, pick, kind=None):
        some = [mail for mail in self.model.mail if mail.kind == kind] or self.model.mail
        return some[-1 - pick % min(len(some), 4)]

    def sender(self, mail):
        """Or some agent, for mail from Postroom or the overseer."""
        return mail.sender if mail.sender in self.callers else self.name(0)

    def party(self, mail, pick):
        """Mostly a recipient, so that most steps are allowed."""
        names = [
            *mail.deliveries,
            *mail.deliveries,
            mail.assignee or self.sender(mail),
            self.sender(mail),
            self.name(pick // 6),
        ]
        return names[pick % len(names)]

    def caller(self, name):
        return {OVERSEER: self.overseer, OPERATOR: self.api.operator, **self.callers}[name]

    def step(self, name, predict, act):
        count, now, before = len(self.model.mail), self.model.now, self.api.seq()
        response = act(self.caller(name))
        try:
            predict()
        except Refused as refused:
            assert 400 <= response.status_code < 500, response.text
            refusal = (response.status_code, response.json()["code"])
            assert refusal[: len(refused.args)] == refused.args, response.text
            assert self.api.seq() == before
            return response
        assert response.is_success, response.text
        if name in self.callers:
            self.model.agents[name].seen = now
        self.identify(count)
        return response

    def identify(self, count):
        """Both have made the same messages after the first `count`. The model takes their ids, and their order."""
        made, newest = self.model.mail[count:], self.overseer.page(box="all", limit=50)
        del self.model.mail[count:]
        for message in reversed(newest["messages"][: newest["total"] - self.earlier - count]):
            mail = next((mail for mail in made if _matches(mail, message)), None)
            assert mail, f"The model has {made}, and not {message}"
            made.remove(mail)
            mail.id, mail.seq = message["id"], message["seq"]
            self.model.mail.append(mail)
        assert not made, f"Only the model has {made}"

    @initialize(abroad=st.sampled_from([(1, 1, 0), (0, 0, 0), (0, 0, 1), (1, 1, 1)]))
    def found(self, abroad):
        for in_project in abroad:
            self.register(in_project)
        self.send(0, 0, "task", "high", broadcast=True)

    @precondition(lambda self: len(self.callers) < 5)
    @rule(in_project=st.booleans())
    def register(self, in_project=False):
        # Names sort alike in each history, as Hypothesis needs the same steps to give the same state.
        caller = self.api.register(
            f"agent{len(self.callers)}-{self.project}" + f"@{self.project}" * in_project
        )
        self.callers[caller.name], self.model.agents[caller.name] = caller, Agent()

    @rule(who=picks, whom=picks, kind=kinds, priority=priorities, broadcast=st.booleans())
    def send(self, who, whom, kind, priority, broadcast):
        name, to = self.name(who), "*" if broadcast else self.name(whom)
        self.step(
            name,
            lambda: self.model.send(name, to, kind, priority=priority),
            lambda c: c.try_send(written(name, to), "mail", kind=kind, priority=priority),
        )

    @has_mail
    @rule(who=picks, which=picks)
    def reply(self, who, which):
        parent = self.message(which)
        name = self.party(parent, who)
        self.step(
            name,
            lambda: self.model.send(name, self.sender(parent), "note", parent),
            lambda caller: caller.try_send(written(name, self.sender(parent)), "mail", in_reply_to=parent.id),
        )

    @has_mail
    @rule(who=picks, which=picks, mark=marks, kind=kinds)
    def mark(self, who, which, mark, kind):
        mail = self.message(which, kind)
        name = self.party(mail, who)
        self.step(
            name, lambda: self.model.mark(name, mail, mark), lambda c: c.try_mark({"id": mail.id}, mark)
        )

    @has_mail
    @rule(which=picks, moves=st.lists(st.tuples(picks, targets), min_size=1, max_size=5))
    def move(self, which, moves):
        mail = self.message(which, "task")
        for who, target in moves:
            self.try_move(self.party(mail, who), mail, target)

    def try_move(self, name, mail, target, *, lease=None, **fields):
        body = {k: v for k, v in {"lease_seconds": lease, **fields}.items() if v is not None}
        if "to" in body:
            body["to"] = written(name, body["to"])
        return self.step(
            name,
            lambda: self.model.move(name, mail, target, lease=lease, **fields),
            lambda caller: caller.try_move({"id": mail.id}, target, **body),
        )

    @has_mail
    @rule(who=picks, which=picks)
    def retract(self, who, which):
        mail = self.message(which)
        self.withdraw(self.sender(mail) if who % 2 else self.name(who // 2), mail)

    def withdraw(self, name, mail):
        self.step(
            name,
            lambda: self.model.retract(name, mail),
            lambda c: c.request("DELETE", f"/messages/{mail.id}"),
        )

    @rule(who=picks, whom=picks, scope=st.sampled_from(["read_inbox", "block"]))
    def grant_or_revoke(self, who, whom, scope):
        name = self.name(who)
        other = [one for one in self.callers if one != name][whom % (len(self.callers) - 1)]
        held = self.model.agents[name].grants[scope]
        method = "DELETE" if other in held else "PUT"
        self.step(
            name,
            lambda: self.model.set_grant(name, scope, other),
            lambda caller: caller.request(method, f"/permissions/{scope}/{written(name, other)}"),
        )

    @rule(
        who=picks,
        key=st.sampled_from([None, "a", "b"]),
        policy=st.sampled_from(list(POLICIES)),
        old=st.booleans(),
    )
    def attach(self, who, key, policy, old):
        name = self.name(who)
        body = {"session_key": key, "stale_policy": policy, "stale_after_seconds": 0 if old else 3600}
        response = self.step(
            name,
            lambda: self.model.attach(name, key, POLICIES[policy], all_old=old),
            lambda caller: caller.request("POST", "/attach", body),
        )
        wanted = [mail.id for mail in self.model.important(name)]
        attached = response.json()
        found = (ids(attached["important"]), attached["counts"]["important"])
        assert found == (wanted[:20], len(wanted)), (attached["important"], self.model.important(name))

    @rule(who=picks)
    def watch(self, who):
        """The model is not told, since a passive wait must change nothing that a later session is shown."""
        name = self.name(who)
        found = ids(self.callers[name].wait(passive=True, important=True, limit=200))
        assert set(found) <= {mail.id for mail in self.model.important(name)}

    @rule(who=picks)
    def compare(self, who):
        name = self.name(who)
        self.compare_views(name)
        self.model.agents[name].seen = self.model.now

    def compare_views(self, name):
        self._compare_gets(name)
        self._compare_lists(name)

    def _compare_gets(self, name):
        for mail in self.model.mail:
            response = self.callers[name].request("GET", f"/messages/{mail.id}")
            assert response.status_code == (200 if self.model.may_read(name, mail) else 404), mail
            if response.is_success:
                self.compare_message(name, mail, response.json())

    def compare_message(self, name, mail, got):
        task, delivery = got["task"] or {}, mail.deliveries.get(name)
        assert (got["from"], got["retracted"]) == (shown(name, mail.sender), mail.retracted), got
        assert (
            set(got["recipients"]) == {shown(name, one) for one in mail.deliveries} or not mail.has_arrived
        ), got
        assert (task.get("state"), task.get("assignee")) == (mail.task, shown(name, mail.assignee)), got
        standing = (delivery.state, self.model.freshness(name, mail)) if delivery else (None, None)
        assert (got["state"], got["freshness"]) == standing, got
        assert got.get("important", False) == (mail in self.model.important(name)), got

    def _compare_lists(self, name):
        model, newest = self.model, self.model.mail[::-1]
        received = [mail for mail in newest if name in mail.deliveries]
        archived = [mail for mail in received if mail.deliveries[name].archived]
        inbox = [mail for mail in received if mail not in archived]
        readable = [m for m in newest if m.sender == name or (model.may_read(name, m) and m not in archived)]
        other, thread = newest[0].sender, newest[0].thread
        cases = [
            ({}, inbox),
            ({"archived": True}, archived),
            ({"box": "outbox"}, [mail for mail in newest if mail.sender == name]),
            ({"box": "all"}, readable),
            ({"thread": thread.id}, [mail for mail in readable if mail.thread is thread]),
            ({"priority": "high"}, [mail for mail in inbox if mail.priority == "high"]),
            ({"box": "all", "task_state": "working"}, [mail for mail in readable if mail.task == "working"]),
            ({"sender": written(name, other)}, [mail for mail in inbox if mail.sender == other]),
            (
                {"sender": written(name, other), "kind": "task"},
                [m for m in inbox if m.sender == other and m.task],
            ),
            *(
                ({"state": s}, [m for m in inbox if m.deliveries[name].state == s])
                for s in ("unread", "read")
            ),
            *(
                ({"freshness": f}, [mail for mail in inbox if model.freshness(name, mail) == f])
                for f in ("new", "pending", "stale", "history")
            ),
        ]
        for filters, wanted in cases:
            page = self.callers[name].page(limit=5, **filters)
            assert (ids(page["messages"]), page["total"]) == (
                [mail.id for mail in wanted[:5]],
                len(wanted),
            ), filters

    def compare_projections(self, name):
        findable = {m.id for m in self.model.mail if self.model.may_read(name, m) and not m.retracted}
        assert set(self.callers[name].found("mail", limit=200)) == findable

    def teardown(self):
        try:
            # After a failure the two have parted, and a comparison would only hide the cause.
            if not sys.exc_info()[0]:
                if self.has_views:
                    self.api.settle()
                for who, name in enumerate(self.callers):
                    self.compare(who)
                    if self.has_views:
                        self.compare_projections(name)
        finally:
            # Disabled, they are out of the next history's broadcasts.
            for name in self.callers:
                self.api.operator.ok("POST", f"/agents/{name}/disable")
