"""`forward` and `supersedes`, and whom they show what."""

import json

import pytest

from tests.support.api import ids, refusal
from tests.support.timed import LATER


def forward(sender, to, message, body="", **fields):
    return sender.send(to, **{"subject": None, **fields}, body=body, forward=message["id"])


def all_that_is_shown(caller):
    pages = [caller.page(box="all", full=full) for full in (False, True)]
    gets = [caller.get(message) for message in pages[0]["messages"]]
    return json.dumps([pages, gets, caller.wait(), caller.attach()])


def test_forward_shows_the_text_and_opens_nothing_else(timed):
    ann, ben, cyd, eve = timed.agents("ann", "ben", "cyd", "eve")
    original = ann.send([ben, eve], "The key", "It is under the mat.", kind="task")
    ben.move(original, "working", note="Private remark")
    sent = ben.send(cyd, None, "See this.", forward=original["seq"])
    got = cyd.get(sent)
    assert (got["subject"], got["forward"], got["kind"], got["task"]) == (
        "Fwd: The key",
        original["id"],
        "note",
        None,
    )
    assert got["body"] == (
        f"See this.\n\n--- Forwarded message from {ann.name}, {original['sent_at']}\n"
        "Subject: The key\n\nIt is under the mat."
    )
    assert (got["thread"], cyd.wait()[0]["body"]) == (sent["id"], got["body"])
    assert refusal(cyd.request("GET", f"/messages/{original['id']}")) == (404, "not_found")
    assert not any(secret in all_that_is_shown(cyd) for secret in ("Private remark", eve.name))
    assert sent["id"] not in all_that_is_shown(ann)
    assert ben.get(cyd.reply(sent))["subject"] == "Re: The key"
    assert cyd.get(forward(ben, cyd, original, subject="Mine"))["subject"] == "Mine"


@pytest.mark.parametrize("ending", ["retract", "purge", "retract the middle"])
def test_retraction_reaches_every_forward_of_a_chain(timed, ending):
    ann, ben, cyd, dan = timed.agents("ann", "ben", "cyd", "dan")
    original = ann.send(ben, "Sesame subject", "Sesame body")
    middle = forward(ben, cyd, original, "From Ben")
    last = forward(cyd, dan, middle, "From Cyd")
    assert all(text in dan.get(last)["body"] for text in ("From Cyd", "From Ben", "Sesame body"))
    if ending == "retract the middle":
        ben.retract(middle)
    else:
        (timed.operator if ending == "purge" else ann).retract(original, purge=ending == "purge")
    got = dan.get(last)
    assert (got["subject"], got["body"][-11:]) == ("Fwd: [retracted]", "[retracted]")
    assert ("From Ben" in got["body"]) == (ending != "retract the middle")
    dan.reply(last)
    forward(dan, dan, last, kind="task")
    dan.move(dan.claim(), "completed", note="Its notice names it.")
    assert "Sesame" not in all_that_is_shown(dan) + all_that_is_shown(cyd)


def test_forward_of_a_reply_loses_the_inherited_subject_when_that_reply_is_retracted(timed):
    ann, ben, cyd = timed.agents("ann", "ben", "cyd")
    reply = ben.reply(ann.send(ben, "Sesame subject"))
    sent = forward(ben, cyd, reply)
    assert cyd.get(sent)["subject"] == "Fwd: Sesame subject"
    ben.retract(reply)
    cyd.reply(sent)
    assert "Sesame" not in all_that_is_shown(cyd)


@pytest.mark.parametrize("field", ["forward", "supersedes"])
def test_link_needs_a_message_that_the_sender_may_read_and_that_has_arrived(timed, field):
    ann, ben, eve = timed.agents("ann", "ben", "eve")
    sent, later = ann.send(ben), ann.send(ben, deliver_at=LATER)
    before = timed.seq()
    hidden, missing = (eve.try_send(ben, **{field: seq}) for seq in (sent["seq"], 10**9))
    assert refusal(hidden) == (404, "not_found")
    assert hidden.text == missing.text
    assert refusal(ann.try_send(eve, **{field: later["id"]})) == (409, "not_delivered")
    assert timed.seq() == before
    assert ben.get(ben.send(eve, **{field: sent["seq"]}))[field] == sent["id"]
    ann.retract(sent)
    assert ben.try_send(eve, **{field: sent["id"]}).status_code == (409 if field == "forward" else 201)


def test_only_its_author_a_recipient_or_an_overseer_supersedes(timed):
    ann, ben, copied, deputy, newcomer = timed.agents("ann", "ben", "copied", "deputy", "newcomer")
    group = timed.group(ben)
    ben.grant("read_inbox", deputy)
    old = ann.send(group, cc=[copied.name])
    ben.add(group, newcomer)
    for reader in (deputy, newcomer):
        assert refusal(reader.try_send(group, supersedes=old["id"])) == (403, "not_party")
    for party in (ann, ben, copied, timed.agent(overseer=True)):
        new = party.send(group, supersedes=old["id"])
        assert newcomer.get(old)["superseded_by"] == new["id"]


def test_each_side_of_a_supersession_is_shown_only_to_one_who_may_read_it(timed):
    ann, both, early, late = timed.agents("ann", "both", "early", "late")
    old = ann.send([both, early], "Use tabs")
    unaware = early.get(old)
    new = ann.send([both, late], "Use spaces", supersedes=old["id"])
    attached = both.attach()
    reads = (both.get(old), both.page()["messages"][1], both.wait()[0], attached["new"][1])
    assert [message["superseded_by"] for message in reads] == [new["id"]] * 4
    assert "superseded note" in attached["notice"]
    assert both.get(new)["supersedes"] == old["id"]
    assert early.get(old).keys() == unaware.keys()
    assert new["id"] not in all_that_is_shown(early)
    assert old["id"] not in all_that_is_shown(late)

    private = both.send("@me", supersedes=old["id"])
    later = ann.send([both, early], supersedes=old["id"], deliver_at=LATER)
    assert [one.get(old).get("superseded_by") for one in (ann, both, early)] == [
        new["id"],
        private["id"],
        None,
    ]
    timed.fall_due("deliver", later)
    assert early.get(old)["superseded_by"] == later["id"]
    ann.retract(later)
    assert [one.get(old).get("superseded_by") for one in (ann, early)] == [new["id"], None]


def test_preview_of_a_chain_names_only_its_first_attachments(timed):
    ann = timed.agent()
    uploads = [[ann.upload(b"", "n" * 1000)["id"] for _ in range(8)] for _ in range(2)]
    last = forward(ann, ann, forward(ann, ann, ann.send(ann, attachments=uploads[1]), attachments=uploads[0]))
    assert ids(ann.page(limit=1)["messages"][0]["attachments"]) == uploads[0]
    assert ids(ann.get(last)["attachments"]) == uploads[0] + uploads[1]


def test_each_count_of_links_has_its_limit(rig):
    api = rig.serve(max_forwards=3, max_forward_depth=2, max_successors=1, max_recipients=2)
    ann, ben, cyd = api.agents("ann", "ben", "cyd")
    original = ann.send([ben, cyd])
    second = forward(ann, ann, forward(ann, ann, original))
    ben.send(ben, supersedes=original["id"])
    ann.retract(ann.send(ann, supersedes=original["id"]))
    ann.send(ann, supersedes=original["id"])
    assert refusal(cyd.try_send(cyd, supersedes=original["id"])) == (422, "limit_exceeded")
    assert refusal(ann.try_send(ann, None, forward=ann.reply(second)["id"])) == (422, "limit_exceeded")
    refused = {"max_forward_depth": ann.try_send(ann, forward=second["id"])}
    forward(ann, ann, original)
    refused["max_forwards"] = ann.try_send(ann, forward=original["id"])
    refused["max_successors"] = ann.try_send(ann, supersedes=original["id"])
    refused["max_recipients"] = ben.try_send(ben, in_reply_to=original["id"], reply_all=True)
    for limit, response in refused.items():
        assert (refusal(response), response.json()["limit"]) == ((422, "limit_exceeded"), limit)
        assert limit.upper() in response.json()["detail"]
