"""`cc` and `reply_all`."""

import pytest

from tests.support.api import ids, refusal
from tests.support.timed import LATER


@pytest.mark.parametrize("later", [False, True])
@pytest.mark.parametrize("kind", ["note", "question", "task"])
def test_copy_comes_quietly_and_is_no_work(timed, kind, later):
    lead, doer, watcher = timed.agents("lead", "doer", "watcher")
    watcher.attach()
    sent = lead.send(doer, kind=kind, cc=f"{watcher.name}, {doer.name}", deliver_at=LATER if later else None)
    if later:
        assert watcher.ids(box="all") == []
        timed.fall_due("deliver", sent)
    got = watcher.get(sent)
    assert (got["kind"], got["cc"], got["copy"], "copy" in doer.get(sent)) == (
        kind,
        [watcher.name],
        True,
        False,
    )
    assert sent["recipients"] == got["recipients"] == [doer.name, watcher.name]
    assert (watcher.wait(), watcher.claim(), ids(doer.wait())) == ([], None, [sent["id"]])
    assert watcher.ids(freshness="new", kind=kind) == watcher.ids(sender=lead) == [sent["id"]]
    assert [receipt.get("copy") for receipt in lead.get(sent)["receipts"]] == [None, True]
    assert refusal(watcher.try_mark(sent, "abandoned")) == (409, "not_open_work")
    if kind == "task":
        assert refusal(watcher.try_move(sent, "working")) == (403, "not_your_move")
        doer.move(sent, "working")
        assert watcher.standing(sent) == ("unread", "new")
        assert doer.mark(sent, "abandoned") and lead.get(sent)["task"]["state"] == "rejected"
    else:
        doer.reply(sent)
    assert lead.attach()["counts"]["awaiting"] == 0
    assert watcher.attach()["counts"]["stale"] == 0
    assert watcher.standing(sent) == ("unread", "history")


def test_urgent_copy_is_named_in_the_briefing_and_a_retraction_reaches_it(timed):
    lead, doer, watcher = timed.agents("lead", "doer", "watcher")
    sent = lead.send(doer, kind="task", priority="urgent", cc=[timed.group(watcher)])
    attached = watcher.attach()
    assert (ids(attached["important"]), watcher.wait()) == ([sent["id"]], [])
    assert "copy (you owe nothing) of urgent task" in attached["notice"]
    lead.retract(sent)
    assert (watcher.standing(sent), watcher.ids()) == (("unread", "history"), [sent["id"]])


def test_copied_group_is_no_queue_and_a_copied_agent_can_be_handed_the_task(timed):
    lead, doer, watcher, joiner = timed.agents("lead", "doer", "watcher", "joiner")
    group = timed.group(watcher)
    task = lead.send(doer, kind="task", cc=[group])
    watcher.add(group, joiner)
    assert (joiner.claim(), joiner.ids(mailbox=group)) == (None, [task["id"]])
    lead.move(task, "submitted", to=[watcher.name])
    assert ids(watcher.wait()) == [task["id"]]
    assert "copy" not in watcher.claim()


def test_copies_are_checked_as_recipients_are_and_count_in_a_resend(timed):
    lead, doer, other, blocker = timed.agents("lead", "doer", "other", "blocker")
    blocker.grant("block", lead)
    assert refusal(lead.try_send(doer, cc=[blocker.name])) == (403, "blocked")
    assert refusal(lead.try_send(doer, cc=["nobody"])) == (422, "unknown_agent")
    assert refusal(lead.try_send(doer, cc=[f"a{n}" for n in range(100)])) == (422, "limit_exceeded")
    assert "cc" not in doer.get(lead.send(doer, cc=[]))
    first, again = (lead.send(doer, cc=[other.name], idempotency_key="k") for _ in range(2))
    assert (again["id"], again["recipients"]) == (first["id"], first["recipients"])
    assert refusal(lead.try_send(doer, idempotency_key="k")) == (409, "idempotency_conflict")


def test_reply_to_all_reaches_the_sender_the_addresses_and_the_copies(timed):
    lead, ann, ben, member, watcher, gone, extra = timed.agents(
        *["lead", "ann", "ben", "member", "watcher", "gone", "extra"]
    )
    group = timed.group(member)
    sent = lead.send([ann, ben, gone, group], "Plan", cc=[watcher.name])
    timed.operator.ok("POST", f"/agents/{gone.name}/disable")
    assert ann.reply(sent)["recipients"] == [lead.name]
    got = ann.get(ann.reply(sent, reply_all=True, cc=[extra.name]))
    assert (got["to"], got["cc"], got["subject"]) == (
        [lead.name, ben.name, group],
        [watcher.name, extra.name],
        "Re: Plan",
    )
    assert got["id"] in ids(member.wait()) and watcher.wait() == []
    own = lead.get(lead.reply(sent, reply_all=True, to=[watcher.name]))
    assert (own["to"], "cc" in own) == ([ann.name, ben.name, group, watcher.name], False)
    assert refusal(extra.try_send(in_reply_to=sent["id"], reply_all=True)) == (404, "not_found")
    assert refusal(lead.try_send(ann, reply_all=True)) == (422, "invalid_request")
    assert lead.reply(lead.send("@me"), reply_all=True)["recipients"] == [lead.name]


def test_reply_to_all_goes_to_the_copies_if_nobody_else_is_left(timed):
    lead, ann, watcher = timed.agents("lead", "ann", "watcher")
    sent = lead.send(ann, cc=[watcher.name])
    timed.operator.ok("POST", f"/agents/{lead.name}/disable")
    assert ann.reply(sent, reply_all=True)["recipients"] == [watcher.name]


def test_reply_to_all_keeps_each_name_in_its_own_project(timed):
    lead = timed.agent("lead")
    shop, ann, ben = timed.project("ann", "ben")
    _, guest, _ = timed.project("guest", lead.name)
    sent = ann.send(["*", guest, f"{lead.name}@default"])
    got = guest.get(guest.reply(sent, reply_all=True))
    assert got["to"] == [ann.name, f"*@{shop}", f"{lead.name}@default"]
    assert set(got["recipients"]) == {ann.name, ben.name, f"{lead.name}@default"}
