"""`postroom run` in a project, and on a group's tasks."""

import shlex

import postroom
from tests.support.cli import Cli
from tests.support.project import Project
from tests.support.projects import agents_of, keep_tokens, new_project
from tests.support.runners import answer, ended
from tests.support.stack import POSTROOM


def test_from_means_what_it_does_in_a_request_and_a_copy_is_no_work(api, run, tmp_path):
    namesake, boss, guest = api.agent("lead"), api.agent("boss", kind="human"), api.agent("guest")
    lead, coder = agents_of(api, new_project(), namesake.name, "coder")
    unwanted = [namesake.send(coder, kind=kind) for kind in ("question", "task")]
    unwanted += [lead.send(boss, kind=kind, cc="coder", wake=True) for kind in ("question", "task")]
    asked = {one: one.send(coder, kind="question") for one in (lead, boss, guest)}
    run(coder, "--from", f"{namesake.name},{boss.name},{guest.name}@default", command=("tee", "-a", "seen"))

    for sender, question in asked.items():
        assert question["id"] in answer(sender, question)
    assert (tmp_path / "seen").read_text().count("Id: ") == 3
    assert [coder.get(message)["state"] for message in unwanted] == ["unread"] * 4
    refused = Cli(url=api.url, token=coder.token).run("run", "--from", "Group:leads", "--", "cat")
    assert refused.returncode == 2 and "takes no group" in refused.stderr


def test_runner_that_joins_a_group_takes_its_tasks_and_can_save_their_files(api, run, tmp_path):
    lead, coder = agents_of(api, new_project(), "lead", "coder")
    lead.ok("PUT", "/groups/coders/members/@me")
    with postroom.Client(url=api.url, token=lead.token) as mail:
        task = mail.send("group:coders", "Count", kind="task", attachments=mail.upload(b"a b c", "words.txt"))
    script = (
        f"""tee seen | sed -n 's/^Save-Attachments: postroom//p' | xargs {shlex.join(POSTROOM)} | xargs cat"""
    )
    run(coder, "--from", "lead", command=("sh", "-c", script)).says("Running as")
    lead.ok("PUT", "/groups/coders/members/coder")
    assert ended(lead, task)["result"] == "a b c"
    assert 'Attachments: "words.txt" (5 bytes)\n' in (tmp_path / "seen").read_text()


def test_default_projects_runner_stays_itself_in_a_projects_repository(api, tmp_path):
    repository, (lead, coder) = Project(tmp_path, api), api.agents("lead", "coder")
    repository.connected("claude", f"{coder.name}@{new_project()}")
    keep_tokens(repository.home, coder)
    task = lead.send(coder, kind="task")
    options = ("--as", f"{coder.name}@default", "--from", f"{lead.name}@default", "--once")
    repository.cli.ok("run", *options, "--", *POSTROOM, "attach", cwd=repository.folder)
    assert f"you are {coder.name}," in ended(lead, task)["result"]
