import pytest

from tests.clients.model import Say, Shell, Use
from tests.clients.stage import CLIENTS
from tests.support.project import names

REFUSAL = "another client that is still running"


def test_child_client_leaves_its_parents_session_alone_and_is_told_how_to_get_a_name(connect, quick):
    stage, lead = connect("claude"), quick.register("lead")
    task = lead.send("ada", kind="task")
    stage.model.will(
        Use("transition_task", {"id": task["id"], "state": "working"}),
        Shell("claude -p Child < /dev/null"),
        Use("transition_task", {"id": task["id"], "state": "failed"}),
        Say("The child ends."),
        Use("transition_task", {"id": task["id"], "state": "completed"}),
    )
    assert stage.driver.headless("Parent").returncode == 0
    _, _, child, refused, *parent = (request.text for request in stage.model.requests)
    assert "POSTROOM_AGENT=ada-2 claude" in child and refused.count(REFUSAL) > child.count(REFUSAL)
    assert REFUSAL not in parent[-1]
    assert lead.get(task)["task"]["state"] == "completed"


@pytest.mark.parametrize("client", CLIENTS)
def test_second_terminal_is_turned_away_and_a_cleared_one_is_not(connect, quick, client):
    stage, peer = connect(client), quick.register("peer")
    first = stage.open()
    stage.turn(first, "One")
    stage.model.will(*stage.ending("Woken"))
    task = peer.send("ada", kind="task")
    first.shows("Woken")
    stage.agent.move(task, "working")

    second, asked = stage.open(), len(stage.model.requests)
    stage.model.will(Use("add_message", {"to": ["peer"], "subject": "As ada"}), Say("Turned away"))
    stage.driver.ask(second, "Two")
    second.shows("Turned away")
    assert REFUSAL in stage.model.requests[asked].text
    assert "As ada" not in str(peer.page()) and stage.agent.standing(task) == ("read", "pending")
    second.close()

    stage.clear(first, "Woken")
    asked = len(stage.model.requests)
    stage.model.will(Say("Cleared"))
    stage.driver.ask(first, "Three")
    first.shows("Cleared")
    assert "Stale work (1)" in stage.model.requests[asked].text
    assert "POSTROOM_AGENT" not in stage.model.requests[asked].text
    stage.until_watched()
    late = peer.send("ada")
    stage.model.hears(late["id"])


def test_codex_daemon_lends_no_terminal_the_name_of_another(connect, quick):
    stage = connect("codex")
    terminal = stage.open(POSTROOM_AGENT="other")
    stage.turn(terminal, "One", Use("add_message", {"to": ["@me"], "subject": "Who", "wake": False}))
    assert names(quick) == ["ada"] and len(stage.agent.ids()) == 1
    assert "this is ada. POSTROOM_AGENT counts only with --no-daemon" in terminal.screen

    stage.turn(stage.open("--no-daemon", POSTROOM_AGENT="other"), "Two")
    assert names(quick) == ["ada", "other"]
    assert REFUSAL not in stage.model.requests[-1].text
