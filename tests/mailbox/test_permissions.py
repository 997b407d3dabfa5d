from tests.support.api import refusal


def test_read_inbox_opens_and_closes_every_read_together(api):
    alice, bob, helper = api.agents("alice", "bob", "helper")
    received, written = alice.send(bob, "Quarterly numbers"), bob.send(alice, "Quarterly numbers")
    api.settle()

    def reads():
        return (
            helper.request("GET", f"/messages/{received['id']}").is_success,
            helper.request("GET", "/messages", mailbox=bob).is_success,
            helper.ids(box="all") == [received["id"]],
            helper.page(thread=received["thread"])["total"] == 1,
            helper.found("quarterly numbers") == [received["id"]],
            helper.request("GET", f"/messages/{received['id']}/context").is_success,
            helper.topic("quarterly numbers")["agents"] == [alice.name],
            helper.ok("GET", "/topics")["total"] == 1,
        )

    assert not any(reads())
    assert bob.grant("read_inbox", helper)["read_inbox"] == [helper.name]
    assert all(reads())
    assert helper.ids(mailbox=bob, box="all") == [received["id"]]
    assert refusal(helper.request("GET", f"/messages/{written['id']}")) == (404, "not_found")
    assert refusal(helper.try_mark(received, "read")) == (403, "not_recipient")
    assert api.operator.ok("POST", f"/agents/{bob.name}/token")["grants"]["read_inbox"] == [helper.name]
    bob.token = api.operator.ok("POST", f"/agents/{bob.name}/token")["token"]
    bob.revoke("read_inbox", helper)
    assert not any(reads())


def test_overseer_reads_all_changes_nothing_and_shows_in_the_roster(api):
    alice, bob = api.agents("alice", "bob")
    boss = api.agent("boss", kind="human", overseer=True)
    sent = alice.send(bob, "The okapi migration")
    api.settle()
    assert boss.standing(sent) == (None, None)
    assert (
        boss.ids(box="all")[0] == boss.ids(mailbox=bob)[0] == boss.found("okapi migration")[0] == sent["id"]
    )
    assert bob.get(sent)["state"] == "unread"
    assert next(one for one in bob.ok("GET", "/agents")["agents"] if one["name"] == boss.name)["overseer"]


def test_invite_policy_needs_a_grant_or_earlier_mail_and_block_always_wins(rig):
    api = rig.serve(reply_policy="Invite")
    alice, bob, carol = api.agents("alice", "bob", "carol")
    assert refusal(alice.try_send(bob)) == (403, "not_invited")
    bob.grant("reply", alice)
    bob.reply(alice.send(bob))
    bob.grant("block", alice)
    before = api.seq()
    assert refusal(alice.try_send(bob)) == (403, "blocked")
    assert api.seq() == before
    assert alice.send("*")["recipients"] == [carol.name]
    bob.revoke("block", alice)
    alice.send(bob)
