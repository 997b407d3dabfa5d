"""Groups, as addresses and as shared mailboxes."""

import pytest

from tests.support.api import ids, refusal
from tests.support.timed import LATER


def readable(caller, message):
    return caller.request("GET", f"/messages/{message['id']}").status_code == 200


def test_first_put_makes_the_group_and_then_only_members_and_overseers_change_it(timed):
    shop, ann, ben, eve = timed.project("ann", "ben", "eve")
    address = f"group:reviewers@{shop}"
    made = ann.add("Reviewers", "ben")
    assert made == {"name": f"reviewers@{shop}", "address": address, "members": [ann.name, ben.name]}
    before = timed.seq()
    assert ben.add("group:reviewers", "@me") == made
    for refused in (eve.try_add("reviewers", "@me"), eve.try_remove("reviewers", ben)):
        assert refusal(refused) == (403, "not_member")
    assert refusal(ann.try_add("reviewers", "nobody")) == (404, "unknown_agent")
    assert refusal(ann.try_remove("reviewrs", ben)) == (404, "unknown_group")
    assert refusal(timed.operator.try_add(address, "@me")) == (422, "invalid_request")
    assert timed.seq() == before

    assert eve.ok("GET", "/groups") == {"groups": [made], "total": 1, "next_cursor": None}
    assert made not in timed.agent().ok("GET", "/groups")["groups"]
    assert made in timed.operator.ok("GET", "/groups")["groups"]
    timed.agent(overseer=True).add(address, eve)
    for leaver in (ann, ben, eve, eve):
        left = leaver.remove("reviewers", "@me")
    assert left["members"] == []
    # Its history stays, so an empty group is not there for the taking.
    assert refusal(eve.try_add("reviewers", "@me")) == (403, "not_member")
    assert timed.operator.add(address, eve)["members"] == [eve.name]


def test_groups_are_listed_in_pages(timed):
    _, ann = timed.project("ann")
    names = [ann.add(name, "@me")["name"] for name in "cab"]
    first = ann.ok("GET", "/groups", limit=2)
    rest = ann.ok("GET", "/groups", cursor=first["next_cursor"])
    assert [group["name"] for group in first["groups"] + rest["groups"]] == names
    assert (first["total"], rest["next_cursor"]) == (3, None)


def test_newcomer_reads_the_history_unwoken_and_a_leaver_keeps_only_what_was_delivered(timed):
    lead, ann, ben, deputy = timed.agents("lead", "ann", "ben", "deputy")
    group = timed.group(lead, ann)
    early = lead.send(group.upper(), kind="question", priority="urgent")
    assert (early["recipients"], ids(ann.wait()), lead.ids()) == ([ann.name], [early["id"]], [])
    assert refusal(ben.request("GET", "/messages", mailbox=group)) == (403, "not_granted")
    assert not readable(ben, early)

    ann.add(group, ben)
    ben.grant("read_inbox", deputy)
    assert (ben.wait(), ben.ids(), ben.attach()["counts"]["important"]) == ([], [], 0)
    assert (
        ben.ids(mailbox=group) == ben.ids(box="all") == ben.ids(mailbox=group, sender=lead) == [early["id"]]
    )
    assert (ben.standing(early), ben.get(early)["receipts"]) == ((None, None), [])
    assert not readable(deputy, early)
    assert [receipt["agent"] for receipt in lead.get(early)["receipts"]] == [ann.name]
    ann.reply(early)
    assert lead.attach()["counts"]["awaiting"] == 0

    during = lead.send(group)
    assert ids(ben.wait()) == [during["id"]]
    lead.remove(group, ben)
    after = lead.send(group)
    assert [readable(ben, one) for one in (early, during, after)] == [False, True, False]
    assert ben.ids(box="all") == [during["id"]]
    assert ann.page(mailbox=group)["total"] == 3


def test_group_passes_over_the_disabled_and_blockers_and_wakes_beside_a_quiet_broadcast(timed):
    shop, lead, ann, ben, gone, other = timed.project("lead", "ann", "ben", "gone", "other")
    for member in (ann, ben, gone):
        timed.operator.add(f"team@{shop}", member)
    ben.grant("block", lead)
    timed.operator.ok("POST", f"/agents/{gone.name}/disable")
    sent = lead.send(["group:team", "*"])
    assert sent["recipients"] == [ann.name, other.name]
    assert (ids(ann.wait()), other.wait()) == ([sent["id"]], [])
    refused = lead.try_send("group:taem")
    assert (refusal(refused), refused.json()["nearest"][0]) == ((422, "unknown_group"), f"group:team@{shop}")
    assert lead.try_send("team").json()["nearest"][0] == f"group:team@{shop}"
    assert refusal(lead.try_send("group:team", kind="task", wake=False)) == (422, "must_wake")
    assert refusal(lead.try_add("own", ben)) == (403, "blocked")
    assert refusal(lead.try_add("own", gone)) == (409, "recipient_disabled")


def test_joining_offers_exactly_the_unclaimed_tasks(timed):
    lead, ann, ben = timed.agents("lead", "ann", "ben")
    group = timed.group(lead)
    claimed, done, low, high = (
        lead.send(group, kind="task", priority=priority) for priority in ("urgent", "urgent", "low", "high")
    )
    assert claimed["recipients"] == []
    assert lead.ok("GET", "/tasks")["counts"]["ready"] == 4
    lead.add(group, ann)
    assert ids([ann.claim(), ann.claim()]) == ids([claimed, done])
    ann.move(done, "completed")
    blocked = lead.send(group, kind="task", depends_on=[claimed["id"]])
    later = lead.send(group, kind="task", deliver_at=LATER)

    lead.add(group, ben)
    assert ids(ben.wait()) == ids([low, high])
    assert not readable(ben, later)
    before = timed.seq()
    lead.add(group, ben)
    lead.add(group, lead)
    assert timed.seq() == before
    assert [ids([ben.claim(), ben.claim()]), ben.claim()] == [ids([high, low]), None]
    assert refusal(ann.try_move(high, "working")) == (409, "already_claimed")
    ann.move(claimed, "completed")
    assert ben.claim()["id"] == blocked["id"]


def test_members_of_every_age_get_the_results_of_a_tasks_prerequisites(timed):
    lead, builder, early, late = timed.agents("lead", "builder", "early", "late")
    group, build = timed.group(early), lead.send(builder, kind="task")
    builder.move(build, "working")
    builder.move(build, "completed", note="It is in dist/.")
    task = lead.send(group, kind="task", depends_on=[build["id"]])
    early.add(group, late)
    for member in (early, late):
        assert "It is in dist/." in member.get({"id": member.get(task)["task"]["ready_notice"]})["body"]


@pytest.mark.parametrize("how", ["lapse", "release", "take back", "abandon", "disable"])
def test_task_that_comes_back_is_offered_to_one_who_joined_while_it_was_held(timed, how):
    lead, first, second = timed.agents("lead", "first", "second")
    group = timed.group(first)
    task = lead.send(group, kind="task", lease_seconds=3600 if how == "lapse" else None)
    first.move(task, "working")
    first.add(group, second)
    assert second.claim() is None
    {
        "lapse": lambda: timed.lapse(first, task),
        "release": lambda: first.move(task, "submitted"),
        "take back": lambda: lead.move(task, "submitted"),
        "abandon": lambda: first.mark(task, "abandoned"),
        "disable": lambda: timed.operator.ok("POST", f"/agents/{first.name}/disable"),
    }[how]()
    assert ids(second.wait()) == [second.claim()["id"]] == [task["id"]]


def test_leaver_finishes_what_it_holds_and_gets_nothing_more_from_the_queue(timed):
    lead, builder, ann, ben = timed.agents("lead", "builder", "ann", "ben")
    group, other, build = timed.group(ann, ben), timed.group(ben), lead.send(builder, kind="task")
    finished, released, lapsed, anns, waiting = (lead.send(group, kind="task") for _ in range(5))
    blocked = lead.send(group, kind="task", depends_on=[build["id"]])
    kept = [lead.send(to, kind="task") for to in ([group, ben], [group, other])]
    for task in (finished, released, lapsed):
        ben.move(task, "working", lease_seconds=3600 if task is lapsed else None)
    ann.move(anns, "working")
    ann.remove(group, ben)

    assert ben.move(finished, "completed")["state"] == "completed"
    ben.move(released, "submitted")
    timed.lapse(ben, lapsed)
    lead.move(anns, "submitted")
    builder.move(build, "working")
    builder.move(build, "completed", note="Sesame")
    assert [ids([ben.claim(), ben.claim()]), ben.claim()] == [ids(kept), None]
    assert refusal(ben.try_move(waiting, "working")) == (409, "handed_over")
    assert readable(ben, blocked) and "Sesame" not in str(ben.page(box="all", full=True))
    assert ann.move(waiting, "rejected")["state"] == "rejected"
    ann.add(group, ben)
    assert ids(iter(ben.claim, None)) == ids([released, lapsed, anns, blocked])


@pytest.mark.parametrize("pause", ["disable", "block"])
def test_queue_waits_for_a_member_who_is_disabled_or_blocks_its_sender(timed, pause):
    lead, ann = timed.agents("lead", "ann")
    group = timed.group(ann)
    tasks = [lead.send(group, kind="task", lease_seconds=seconds) for seconds in (3600, None, None)]
    if pause == "disable":
        ann.claim(), ann.claim()
        timed.operator.ok("POST", f"/agents/{ann.name}/disable")
    else:
        ann.grant("block", lead)
    tasks.append(lead.send(group, kind="task"))
    assert ids(lead.ok("GET", "/tasks")["ready"]) == ids(tasks)
    timed.operator.ok("POST", f"/agents/{ann.name}/enable") if pause == "disable" else ann.revoke(
        "block", lead
    )
    assert ids(iter(ann.claim, None)) == ids(tasks)


def test_task_handed_from_one_group_to_another_follows_its_new_members(timed):
    lead, ann, ben, late_ann, late_ben = timed.agents("lead", "ann", "ben", "ann", "ben")
    old, new = timed.group(ann), timed.group(ben)
    task = lead.send(old, kind="task")
    assert lead.move(task, "submitted", to=[new])["offered_to"] == [new]
    ann.add(old, late_ann)
    ben.add(new, late_ben)
    assert (ann.claim(), late_ann.claim(), ben.ids(mailbox=new)) == (None, None, [task["id"]])
    assert late_ben.claim()["id"] == task["id"]
    lead.move(task, "submitted", to=[timed.group(lead)])
    assert ids(lead.ok("GET", "/tasks")["ready"]) == [task["id"]]


def test_scheduled_mail_goes_to_the_members_of_the_moment_that_it_is_due(timed):
    lead, leaver, joiner = timed.agents("lead", "leaver", "joiner")
    group = timed.group(leaver)
    sent = lead.send(group, deliver_at=LATER)
    leaver.add(group, joiner)
    joiner.remove(group, leaver)
    assert (joiner.ids(mailbox=group), readable(joiner, sent)) == ([], False)
    timed.fall_due("deliver", sent)
    assert ids(joiner.wait()) == joiner.ids(mailbox=group) == [sent["id"]]
    assert (lead.get(sent)["recipients"], readable(leaver, sent)) == ([joiner.name], False)


def test_limits_and_the_need_for_an_invitation_hold_for_groups(rig):
    api = rig.serve(max_group_members=2, max_groups=1, reply_policy="invite")
    ann, ben, cyd = api.agents("ann", "ben", "cyd")
    assert refusal(ann.try_add("one", ben)) == (403, "not_invited")
    ben.grant("reply", ann)
    ann.add("one", ben)
    for refused, limit in (
        (api.operator.try_add("one", cyd), "max_group_members"),
        (ann.try_add("two", ann), "max_groups"),
    ):
        assert (refusal(refused), refused.json()["limit"]) == ((422, "limit_exceeded"), limit)
    assert api.operator.ok("GET", "/groups")["total"] == 1
