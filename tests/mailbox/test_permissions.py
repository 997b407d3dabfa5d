from tests.support.api import refusal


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
