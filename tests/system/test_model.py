"""Random histories, played on the real stack and on a plain model, must agree for every agent."""

import os

from hypothesis import HealthCheck, seed, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    precondition,
    rule,
    run_state_machine_as_test,
)

from tests.support.api import Api, ids
from tests.support.cli import Cli
from tests.support.model import Agent, Model, Refused
from tests.support.replays import live_state
from tests.support.stack import Stack

SEED = int(os.environ.get("TEST_SEED", "1"))
picks = st.integers(0, 59)
kinds = st.sampled_from(["task", "question", "note"])
priorities = st.sampled_from(["normal", "normal", "low", "high", "urgent"])
marks = st.sampled_from(["read", "done", "resumed", "quarantined", "abandoned", "archived", "unarchived"])
targets = st.sampled_from(
    ["working", "submitted", "input_required", "completed", "rejected", "canceled", "failed"]
)
POLICIES = {"surface": None, "resume": "resumed", "quarantine": "quarantined", "abandon": "abandoned"}
has_mail = precondition(lambda self: self.model.mail)


class Mailbox(RuleBasedStateMachine):
    def __init__(self, api, overseer):
        super().__init__()
        self.api, self.overseer, self.model, self.callers = api, overseer, Model(), {}
        self.earlier = overseer.page(box="all", limit=1)["total"]

    def name(self, pick):
        return list(self.callers)[pick % len(self.callers)]

    def message(self, pick, kind=None):
        some = [mail for mail in self.model.mail if mail.kind == kind] or self.model.mail
        return some[-1 - pick % min(len(some), 4)]

    def party(self, mail, pick):
        """Mostly a recipient, so that most steps are allowed."""
        names = [
            *mail.deliveries,
            *mail.deliveries,
            mail.assignee or mail.sender,
            mail.sender,
            self.name(pick // 6),
        ]
        return names[pick % len(names)]

    def step(self, name, predict, act):
        count, before = len(self.model.mail), self.api.seq()
        response = act(self.callers[name])
        try:
            predict()
        except Refused:
            assert 400 <= response.status_code < 500, response.text
            assert self.api.seq() == before
            return response
        assert response.is_success, response.text
        self.model.agents[name].seen = count
        newest = self.overseer.page(box="all", limit=50)
        assert newest["total"] - self.earlier == len(self.model.mail)
        for mail, message in zip(reversed(self.model.mail[count:]), newest["messages"], strict=False):
            mail.id = message["id"]
        return response

    @initialize()
    def found(self):
        for _ in range(3):
            self.register()
        self.send(0, 0, "task", "high", broadcast=True)

    @precondition(lambda self: len(self.callers) < 5)
    @rule()
    def register(self):
        caller = self.api.agent()
        self.callers[caller.name], self.model.agents[caller.name] = caller, Agent()

    @rule(who=picks, whom=picks, kind=kinds, priority=priorities, broadcast=st.booleans())
    def send(self, who, whom, kind, priority, broadcast):
        name, to = self.name(who), "*" if broadcast else self.name(whom)
        self.step(
            name,
            lambda: self.model.send(name, to, kind, priority=priority),
            lambda c: c.try_send(to, "mail", kind=kind, priority=priority),
        )

    @has_mail
    @rule(who=picks, which=picks)
    def reply(self, who, which):
        parent = self.message(which)
        name = self.party(parent, who)
        self.step(
            name,
            lambda: self.model.send(name, parent.sender, "note", parent),
            lambda caller: caller.try_send(parent.sender, "mail", in_reply_to=parent.id),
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
            self._move(self.party(mail, who), mail, target)

    def _move(self, name, mail, target):
        self.step(
            name, lambda: self.model.move(name, mail, target), lambda c: c.try_move({"id": mail.id}, target)
        )

    @has_mail
    @rule(who=picks, which=picks)
    def retract(self, who, which):
        mail = self.message(which)
        name = mail.sender if who % 2 else self.name(who // 2)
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
            lambda: held.symmetric_difference_update({other}),
            lambda caller: caller.request(method, f"/permissions/{scope}/{other}"),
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
        assert (ids(attached["important"]), attached["counts"]["important"]) == (wanted[:20], len(wanted))

    @rule(who=picks)
    def watch(self, who):
        """The model is not told, since a passive wait must change nothing that a later session is shown."""
        name = self.name(who)
        found = ids(self.callers[name].wait(passive=True, important=True, limit=200))
        assert set(found) <= {mail.id for mail in self.model.important(name)}

    @rule(who=picks)
    def compare(self, who):
        name = self.name(who)
        self._compare_gets(name)
        self._compare_lists(name)
        self.model.called(name)

    def _compare_gets(self, name):
        important = self.model.important(name)
        for mail in self.model.mail:
            response = self.callers[name].request("GET", f"/messages/{mail.id}")
            assert response.status_code == (200 if self.model.may_read(name, mail) else 404)
            if response.is_success:
                got, delivery = response.json(), mail.deliveries.get(name)
                task = got["task"] or {}
                assert (got["from"], got["retracted"]) == (mail.sender, mail.retracted)
                assert set(got["recipients"]) == set(mail.deliveries)
                assert (task.get("state"), task.get("assignee")) == (mail.task, mail.assignee)
                standing = (delivery.state, self.model.freshness(name, mail)) if delivery else (None, None)
                assert (got["state"], got["freshness"]) == standing
                assert got.get("important", False) == (mail in important)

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
            ({"sender": other}, [mail for mail in inbox if mail.sender == other]),
            ({"sender": other, "kind": "task"}, [m for m in inbox if m.sender == other and m.task]),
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

    def teardown(self):
        try:
            self.api.settle()
            for who, (name, caller) in enumerate(self.callers.items()):
                self.compare(who)
                findable = {
                    mail.id
                    for mail in self.model.mail
                    if self.model.may_read(name, mail) and not mail.retracted
                }
                assert set(caller.found("mail", limit=200)) == findable
        finally:
            # Disabled, they are out of the next history's broadcasts.
            for name in self.callers:
                self.api.operator.ok("POST", f"/agents/{name}/disable")


def test_stack_agrees_with_the_model_and_its_journal_replays(tmp_path, rig):
    print(f"TEST_SEED={SEED}")
    with Stack(tmp_path / "home", sends_per_minute=0) as stack:
        api = Api(stack.url, stack.operator_token)
        overseer = api.register("overseer", kind="human", overseer=True)
        options = settings(
            max_examples=int(os.environ.get("TEST_EXAMPLES", "10")),
            stateful_step_count=50,
            deadline=None,
            database=None,
            phases=["generate"],
            suppress_health_check=list(HealthCheck),
        )
        run_state_machine_as_test(seed(SEED)(lambda: Mailbox(api, overseer)), settings=options)

        replayed = rig.journal()
        export = Cli(home=stack.home).ok("export")
        Cli(journal_url=replayed.url).ok("restore", "-", stdin=export.encode())
        state = live_state(stack.journal())
        assert len(state) > 100
        assert live_state(replayed.client) == state
