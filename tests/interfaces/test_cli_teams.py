"""Projects, groups, copies, forwards and supersessions, at the command line."""

import re
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import postroom
from tests.support.projects import agents_of, keep_tokens, new_project


def home_of(cli):
    return Path(cli.env["POSTROOM_HOME"])


def names_in(listed):
    return {agent["name"] for agent in listed["agents"]}


def test_agents_of_a_project_are_added_listed_and_acted_as(cli):
    shop, plain = new_project(), new_project("ann")
    cli.ok("agent", "add", plain, f"Ben@{shop}", "--project", f" {shop.upper()}")
    cli.ok("agent", "add", f"{plain}@default")
    assert {path.stem for path in home_of(cli).glob("agents/*")} == {plain, f"{plain}@{shop}", f"ben@{shop}"}
    for words in ((f"cy@{shop}", "--project", "other"), ("cy", "--project", ""), ("cy@",)):
        assert cli.run("agent", "add", *words).returncode == 2
    assert names_in(cli.json("agent", "list", "--project", shop)) == {f"{plain}@{shop}", f"ben@{shop}"}

    sent = cli.json("send", f"{plain},{plain}@default", "Both", "--as", f"ben@{shop}")
    assert set(sent["recipients"]) == {f"{plain}@{shop}", f"{plain}@default"}
    assert f"ben@{shop} -> " in cli.ok("inbox", "--as", f"{plain}@default")
    assert f"ben@{shop}" not in names_in(cli.json("who", "--as", plain))
    assert f"ben@{shop}" in names_in(cli.json("who", "--project", "*", "--as", plain))


def test_group_is_made_written_to_joined_and_left(cli, api):
    ann, ben, cy = agents_of(api, shop := new_project(), "ann", "ben", "cy")
    keep_tokens(home_of(cli), ann, ben, cy)
    address = f"group:reviewers@{shop}"
    assert cli.ok("group", "add", "reviewers", "--as", ann.name) == f"{address}: {ann.name}\n"
    assert "no other member yet" in cli.ok("send", "group:reviewers", "Early", "--as", ann.name)
    assert cli.run("group", "add", "reviewers", "--as", cy.name).returncode == 3
    assert cli.run("group", "add", address).returncode == 2
    assert cli.run("group", "remove", "reviewers", "", "--as", ann.name).returncode == 2

    assert cli.json("group", "add", address, f"{ben.name},{cy.name}")["members"] == [
        ann.name,
        ben.name,
        cy.name,
    ]
    assert "Early" in cli.ok("inbox", "--mailbox", "group:reviewers", "--as", cy.name)
    cli.ok("group", "remove", "reviewers", "--as", cy.name)
    assert cli.ok("group", "list", "--project", shop) == f"{address}: {ann.name}, {ben.name}\n"

    # To the operator, a bare name is first of the group's project. What was done before a refusal is shown.
    outsider = api.agent()
    done = cli.run("group", "add", f"devs@{shop}", "Cy", outsider.name, "nobody")
    assert (done.returncode, done.stdout) == (4, f"group:devs@{shop}: {outsider.name}, {cy.name}\n")


def test_copies_forwards_and_supersessions_are_sent_and_shown(cli, api, tmp_path):
    ann, ben, cy, dee = agents = agents_of(api, new_project(), "ann", "ben", "cy", "dee")
    keep_tokens(home_of(cli), *agents)
    (plan := tmp_path / "plan.txt").write_text("The plan")
    old = ann.send(ben, "Use MySQL")
    options = ("--cc", "cy", "--supersedes", old["seq"], "--attach", plan, "--kind", "question")
    new = cli.json("send", "ben", "Use Postgres", "Why not?", *options, "--as", ann.name)

    listed = cli.ok("inbox", "--as", ben.name)
    assert re.search(rf"cc {cy.name} .* supersedes \+1 file +Use Postgres\n.* superseded +Use MySQL", listed)
    assert "copy" not in listed
    assert re.search(rf"Superseded by: +{new['id']}", cli.ok("read", old["seq"], "--as", ben.name))
    assert re.search(rf"Cc: +{cy.name}\n(?s:.*)owe nothing", cli.ok("read", new["seq"], "--as", cy.name))

    answer = cli.json("reply", new["seq"], "--all", "--attach", plan, "--as", ben.name)
    assert answer["id"] in ann.ids() and answer["id"] in cy.ids()
    assert cli.run("forward", new["seq"], "ann", "--as", dee.name).returncode == 4
    passed = cli.json("forward", new["seq"], "dee", "- See below", "--as", cy.name)
    shown = cli.ok("read", passed["seq"], "--as", dee.name)
    assert re.search(r"Attached: .* plan.txt\n\n- See below\n(?s:.*)Why not\?", shown)


def test_ask_ends_when_those_who_owe_an_answer_decline_and_not_at_a_copys_remark(api):
    ann, ben, cy = api.agents("ann", "ben", "cy")
    with postroom.Client(url=api.url, token=ann.token) as mail, ThreadPoolExecutor(1) as pool:
        asking = pool.submit(mail.ask, ben.name, "Which?", cc=cy.name, timeout=20)
        (question,) = ben.wait(20)
        cy.reply(question, "I only listen")
        ben.mark(question, "abandoned")
        assert (asking.result()["from"], "notice" in asking.result()) == (ben.name, True)


def test_staged_files_are_checked_against_the_repositorys_own_project(cli, api, tmp_path):
    (fellow,), (outsider,) = (agents_of(api, new_project(), "ann") for _ in range(2))
    shop, file = fellow.name.partition("@")[2], new_project("file")
    for agent in (fellow, outsider):
        agent.ok("POST", "/reservations", {"paths": [file]})
    subprocess.run(["sh", "-ec", f"git init -q; touch {file}; git add ."], cwd=tmp_path, check=True)

    def holders():
        held = cli.json("reservations", "--staged", cwd=tmp_path)["held"]
        return [one["reservation"]["holder"] for one in held]

    assert holders() == []
    cli.ok("connect", "claude", "--as", f"ben@{shop}", cwd=tmp_path)
    assert holders() == [fellow.name]
    listed = cli.ok("reservations", "--project", shop)
    assert fellow.name in listed and outsider.name not in listed
