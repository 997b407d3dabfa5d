"""The page of agents and groups."""

import uuid

from playwright.sync_api import expect

from tests.support.api import Caller


def test_agents_are_shown_by_project_as_active_idle_or_gone(api, tab, boss):
    project, *agents = api.project("busy", "idle", "dead", "new")
    busy, idle, dead, _ = agents
    for agent in (busy, idle, dead):
        agent.page()
    for agent in (idle, dead):
        api.fall_silent(agent, {"seq": 0})
    idle.wait(passive=True)
    tags = tab.open("/agents").locator(f'[id="project:{project}"] .tag')
    expect(tags).to_have_text(["active", "gone", "idle, connected", "never seen"])


def test_agent_is_added_with_a_token_that_is_shown_once_and_a_refused_name_stays(api, tab, other_tab, boss):
    project = f"p{uuid.uuid4().hex[:8]}"
    tab.open("/agents").field("Name").fill("two words")
    tab.field("Project").fill(project.upper())
    tab.get_by_label("An overseer").check()
    tab.press("Add agent")
    tab.shows("#error", "is not a name")
    expect(tab.field("Name")).to_have_value("two words")
    tab.field("Name").fill(" Coder ")
    tab.press("Add agent")
    coder = Caller(api, tab.field("Token").input_value())
    (listed,) = (one for one in coder.ok("GET", "/agents")["agents"] if one["project"] == project)
    assert (listed["name"], listed["overseer"], listed["kind"]) == (f"coder@{project}", True, "agent")

    tab.reload()
    assert coder.token not in tab.content()
    expect(tab.field("Name")).to_have_value("")
    other_tab.as_agent(coder).open("/agents").lacks("#add")


def test_reload_after_replacing_a_token_does_not_replace_it_again(api, tab, boss):
    coder, friend = api.agents("coder", "friend")
    coder.grant("read_inbox", friend)
    tab.open("/agents").press("Replace token", f'[id="agent:{coder.name}"]')
    tab.confirm("Replace token")
    tab.shows("main", f"It has given read_inbox to {friend.name}")
    renewed = Caller(api, tab.field("Token").input_value())
    tab.reload()
    assert renewed.page()["total"] == 0


def test_operator_makes_a_group_without_joining_it_and_a_stranger_cannot_add_to_it(api, tab, other_tab, boss):
    (member, stranger), group = api.agents("member", "stranger"), f"g{uuid.uuid4().hex[:8]}"
    for one, name in ((tab, member.name), (other_tab.as_agent(stranger), stranger.name)):
        one.open("/agents").field("Group").fill(group.upper())
        one.field("Member").fill(name)
        one.press("Add to group")
    other_tab.shows("#error", "Only its members")
    expect(tab.locator(f'[id="group:{group}"] .member')).to_have_text([f"{member.name} Remove"])
    expect(tab.field("Group")).to_have_value("")

    stranger.send(f"group:{group}", "For the group")
    tab.follow("Mail", f'[id="group:{group}"]')
    tab.shows("#list", "For the group")
    assert other_tab.goto(tab.url).status == 403


def test_operators_bare_group_name_means_the_group_of_the_members_project(api, tab, boss):
    project, first, second = api.project("first", "second")
    first.add("group:reviewers", first)
    tab.open("/agents").field("Group").fill("reviewers")
    tab.field("Member").fill(second.name)
    tab.press("Add to group")
    expect(tab.locator(f'[id="group:reviewers@{project}"] .member')).to_have_count(2)
