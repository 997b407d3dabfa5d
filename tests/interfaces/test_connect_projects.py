"""A repository that is connected as a project."""

import json
import shlex

from postroom.integrations.desk import Desk
from postroom.integrations.hooks import bookmarks
from postroom.integrations.identity import Identity
from tests.support.project import Project
from tests.support.projects import agents_of, new_project
from tests.support.stand_in import Workplace, context, told


def connected_as(repository, client):
    words = repository.servers(client)["postroom"]["args"]
    return words[words.index("--as") + 1]


def test_shared_name_brings_a_suggestion_that_works(api, tmp_path):
    first, name, shop = Project(tmp_path, api), new_project("coder"), new_project()
    first.connected("claude", name)
    (second := tmp_path / shop.replace("-", " ").title()).mkdir()
    warning = first.cli.run("connect", "claude", "--as", name, cwd=second).stderr
    suggested = shlex.split(warning.split("`")[1].replace("CLIENT", "claude"))[1:]
    assert suggested[-2:] == ["--project", shop]
    done = first.cli.run(*suggested, cwd=second)
    assert (done.stdout.splitlines()[0], done.stderr) == (f"Registered {name}@{shop}.", "")

    def acts_as(typed, folder):
        return first.cli.json("attach", "--as", typed, cwd=folder)["agent"]

    (second / "src").mkdir()
    assert acts_as(name, second / "src") == f"{name}@{shop}"
    assert acts_as(name, first.folder) == acts_as(f"{name}@default", second) == name
    assert f"takes the token of {name}@{shop}" in first.cli.ok("doctor", cwd=second)
    first.cli.ok("disconnect", cwd=second)
    assert [path.name for path in second.iterdir()] == ["src"] and acts_as(name, second) == name


def test_bare_names_in_a_projects_repository_are_of_that_project(api, tmp_path):
    repository, shop, other = Project(tmp_path, api), new_project(), new_project("other")
    assert repository.connect("claude", f"ada@{shop}", "--project", "web").returncode == 2
    assert repository.files() == {}
    ada = repository.connected("claude", f"ada@{shop}")
    repository.connect("codex", "ben")
    repository.connect("gemini", other, "--project", "default")
    assert (connected_as(repository, "codex"), connected_as(repository, "gemini")) == (f"ben@{shop}", other)

    assert repository.hook("session-start", POSTROOM_AGENT="cy") is None
    sent = ada.send("cy")
    assert sent["id"] in json.dumps(repository.hook("stop", POSTROOM_AGENT="cy"))
    assert repository.cli.json("attach", cwd=repository.folder, POSTROOM_AGENT="cy")["agent"] == f"cy@{shop}"
    ada.send(f"{other}@default")
    assert f"you are {other}," in json.dumps(
        repository.hook("session-start", POSTROOM_AGENT=f"{other}@default")
    )


def test_second_project_in_one_repository_brings_a_warning(api, tmp_path):
    repository, (shop, web) = Project(tmp_path, api), (new_project(), new_project("web"))
    assert "now has the projects" not in repository.connect("claude", f"ada@{shop}").stderr
    assert f"now has the projects {shop} and {web}" in repository.connect("gemini", f"ben@{web}").stderr


def test_watcher_serves_a_project_damps_a_group_and_calls_no_copy_owed(api, tmp_path):
    with Workplace(tmp_path, api) as place:
        ada = place.connected("claude", f"ada@{(shop := new_project())}")
        peer, lead = agents_of(api, shop, "peer", "lead")
        ada.ok("PUT", "/groups/team/members/peer")
        claude = place.open("claude")
        claude.start()
        assert f"POSTROOM_AGENT=ada-2@{shop} " in json.dumps(place.open("claude").start())

        for _ in range(9):
            ada.send("group:team", "Thanks")
        file = Desk(Identity(ada.name, str(place.home))).file(claude.session, ".json")
        bookmarks.save(file, bookmarks.load(file)._replace(idle_wakes={peer.name: 10}))
        thanks = peer.send("group:team", "Thanks")
        watcher = claude.watch().waiting(past=thanks)
        question = peer.send("ada", kind="question")
        assert told(watcher.end()[2]) == [thanks["id"], question["id"]]

        lead.send("peer", kind="task", cc="ada")
        notice = context(claude.start())
        assert "owe nothing" in notice and "Stale work" not in notice
