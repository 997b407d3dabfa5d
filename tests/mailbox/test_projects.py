"""Projects are namespaces: a bare name means the caller's project, and a full one reaches any."""

import pytest

from tests.support.api import ids, refusal


def roster(caller, **params):
    return [agent["name"] for agent in caller.ok("GET", "/agents", **params)["agents"]]


def test_bare_name_means_the_callers_project_and_a_full_name_any(timed):
    coder = timed.agent("coder")
    shop, lead, shops = timed.project("lead", coder.name)
    blog, blogs = timed.project(coder.name)
    for typed, reader in (
        (coder.name, shops),
        (f" {coder.name}@{blog} ".upper(), blogs),
        (f"@{coder.name}@default", coder),
    ):
        sent = lead.send(typed)
        assert [one for one in (coder, shops, blogs) if sent["id"] in one.ids()] == [reader]
    assert coder.send(f"lead@{shop}")["recipients"] == [lead.name]
    assert coder.send(f"{coder.name}@default")["recipients"] == [coder.name]
    refused = coder.try_send("lead")
    assert refusal(refused) == (422, "unknown_agent")
    assert refused.json()["nearest"][0].startswith("lead@")


def test_every_name_in_an_answer_means_the_same_agent_when_it_is_written_back(timed):
    coder = timed.agent("coder")
    _, lead, namesake = timed.project("lead", coder.name)
    abroad = f"{coder.name}@default"
    task = lead.send(abroad, kind="task", cc=[coder.name])
    assert task["recipients"] == [abroad, namesake.name]
    assert task["presence"].keys() == task["connected"].keys() == {abroad, namesake.name}
    coder.move(task, "working")
    assert lead.try_move(task, "canceled", expected="submitted").json()["task"]["assignee"] == abroad
    got = lead.get(task)
    assert (got["to"], got["cc"], got["task"]["assignee"]) == ([abroad], [namesake.name], abroad)
    assert [move["by"] for move in got["task"]["history"]] == [abroad]
    assert {receipt["agent"] for receipt in got["receipts"]} == {abroad, namesake.name}
    assert coder.get(task)["to"] == [coder.name]

    (notice,) = lead.page()["messages"]
    assert notice["from"] == abroad
    assert f"from {abroad}" in lead.attach()["notice"]
    assert lead.ids(sender=abroad) == [notice["id"]]
    assert lead.ids(sender=coder.name) == []
    assert lead.reply(notice)["recipients"] == [abroad]
    assert lead.ok("PUT", f"/permissions/block/{abroad}")["block"] == [abroad]
    assert refusal(coder.try_send(lead)) == (403, "blocked")
    assert namesake.try_send(lead).status_code == 201
    assert [move["by"] for move in timed.operator.move(task, "canceled")["history"]][-1] == "operator"
    assert lead.get(task)["task"]["history"][-1]["by"] == "operator"


def test_broadcast_and_roster_stay_in_the_callers_project(timed):
    outsider, person = timed.agent("outsider"), timed.agent("ana", kind="human")
    shop, lead, coder = timed.project("lead", "coder")
    sent = lead.send("*")
    assert sent["recipients"] == [coder.name]
    assert coder.get(sent)["to"] == ["*"]
    assert not {lead.name, coder.name} & set(person.send("*")["recipients"])
    told = outsider.send(f"*@{shop}")
    assert told["recipients"] == [coder.name, lead.name]
    assert (outsider.get(told)["to"], coder.wait()) == ([f"*@{shop}"], [])
    assert f"{outsider.name}@default" in lead.send("*@default")["recipients"]
    assert refusal(lead.try_send([coder, "*@nowhere"])) == (422, "no_recipients")

    listed = lead.ok("GET", "/agents")["agents"]
    assert [one["name"] for one in listed if one["kind"] == "agent"] == [coder.name, lead.name]
    assert {one["project"] for one in listed} == {shop, "default"}
    assert person.name in roster(lead)
    assert not any("@" in name for name in roster(outsider))
    assert refusal(lead.request("GET", "/agents", project="nowhere")) == (404, "unknown_project")
    assert roster(outsider, project=shop.upper()) == roster(lead)
    assert {f"{outsider.name}@default", person.name, coder.name} <= set(roster(lead, project="*"))
    assert {outsider.name, coder.name} <= set(roster(timed.operator))


def test_default_projects_human_is_known_everywhere_unless_the_project_has_that_name(timed):
    ana = timed.agent("ana", kind="human")
    _, coder = timed.project("coder")
    _, writer, namesake = timed.project("writer", ana.name)
    assert coder.send(ana.name)["recipients"] == [ana.name]
    assert writer.send(ana.name)["recipients"] == [namesake.name]
    sent = ana.send([coder, writer])
    assert (coder.get(sent)["from"], writer.get(sent)["from"]) == (ana.name, f"{ana.name}@default")
    assert writer.reply(sent)["id"] in ana.ids()


def test_claim_takes_senders_as_its_caller_names_them(timed):
    lead = timed.agent("lead")
    _, worker, namesake = timed.project("worker", lead.name)
    far, near = lead.send(worker, kind="task"), namesake.send("worker", kind="task")
    assert ids([worker.claim(sender=lead.name), worker.claim(sender=f"{lead.name}@default")]) == ids(
        [near, far]
    )


def test_reservations_are_per_project(timed):
    shop, first, second = timed.project("first", "second")
    _, elsewhere = timed.project("first")
    held = first.ok("POST", "/reservations", {"paths": ["src/**"]})
    other = elsewhere.ok("POST", "/reservations", {"paths": ["src/**"]})
    assert refusal(second.request("POST", "/reservations", {"paths": ["src/a.py"]})) == (409, "reserved")

    def listed(caller, **params):
        return ids(caller.ok("GET", "/reservations", **params)["reservations"])

    assert listed(second) == listed(elsewhere, project=shop) == [held["id"]]
    assert listed(timed.agent()) == []
    assert listed(timed.operator) == listed(second, project="*") == ids([held, other])
    elsewhere.ok("DELETE", f"/reservations/{other['id']}")
    assert second.ids() == []
    first.ok("DELETE", f"/reservations/{held['id']}")
    assert [message["notice"] for message in second.wait()] == ["clear"]


@pytest.mark.parametrize("name", ["a@", "a@b@c", "a@-b", "me@shop", "postroom@shop", "*@shop", "group:x"])
def test_malformed_or_reserved_name_is_not_registered(timed, name):
    assert refusal(timed.operator.request("POST", "/agents", {"name": name})) == (422, "invalid_request")


def test_name_at_default_is_the_bare_name(timed):
    coder = timed.agent()
    again = timed.operator.request("POST", "/agents", {"name": f"{coder.name}@default"})
    assert refusal(again) == (409, "agent_exists")
    assert timed.operator.ok("POST", f"/agents/{coder.name}@default/disable")["name"] == coder.name


def test_import_goes_to_the_default_project_alone(timed):
    _, coder = timed.project("coder")
    timed.agent()
    records = [
        {"from": "old-lead", "to": to, "subject": "s"} for to in ("*", "old@default", coder.name, "group:x")
    ]
    results = timed.operator.ok("POST", "/import", {"records": records})["results"]
    assert [result["status"] for result in results] == ["imported", "imported", "refused", "refused"]
    assert coder.ids() == []
