import json
import shutil

import pytest

from tests.support.stack import alive, eventually
from tests.support.stand_in import Workplace, context, told


@pytest.fixture
def place(api, tmp_path):
    with Workplace(tmp_path, api) as opened:
        yield opened


def is_refusal(output, agent):
    text = json.dumps(output)
    return "another client" in text and f"POSTROOM_AGENT={agent.name}-2" in text and not told(output)


def is_welcome(output, message):
    return message["id"] in told(output) and "POSTROOM_AGENT" not in context(output)


def test_child_and_second_terminal_are_turned_away_until_the_first_has_ended(place, api):
    ada, peer = place.join("claude"), api.agent()
    first = place.open("claude")
    first.start()
    tools = first.proxy()
    task = peer.send(ada, kind="task")
    ada.move(task, "working")
    note = peer.send(ada, priority="urgent")

    child, second = place.open("claude", "-p", parent=first), place.open("claude")
    for other in (child, second):
        refused = other.start()
        assert is_refusal(context(refused), ada) and is_refusal(refused["systemMessage"], ada)
        its_tools = other.proxy()
        assert is_refusal(its_tools.refusal("add_message", to=[peer.name], subject="Not mine"), ada)
        assert other.hook("tool") is None
    assert is_refusal(second.start("clear"), ada)
    assert "Not mine" not in json.dumps(peer.page())

    assert told(first.hook("stop")) == [note["id"]]
    assert not tools.call()["started"] and ada.move(task, "completed")["state"] == "completed"

    tools.close()
    first.kill()
    waiting = peer.send(ada)
    briefing = second.hook("stop")
    assert is_welcome(briefing, waiting) and "in a new session" in context(briefing)
    assert its_tools.call()["agent"] == ada.name


def test_second_terminal_that_resumes_a_live_session_takes_neither_its_mail_nor_its_tools(place, api):
    ada, first, second = place.join("claude"), place.open("claude"), place.open("claude")
    first.start()
    tools, second.session = first.proxy(), first.session
    assert is_refusal(second.start("resume"), ada)
    sent = api.agent().send(ada, priority="urgent")
    assert second.hook("tool") is None
    assert told(first.hook("tool")) == [sent["id"]]
    sent = api.agent().send(ada)
    assert second.hook("stop") is None
    assert "mail came while you worked" in context(stopped := first.hook("stop")) and told(stopped) == [
        sent["id"]
    ]
    assert tools.call()["agent"] == ada.name


def test_codex_terminal_with_no_prompt_yet_gets_the_name_once_another_of_the_daemons_has_closed(place, api):
    ada, daemon = place.join("codex"), place.open("codex", "app-server", "--managed-daemon")
    daemon.proxy().call("list_agents")
    daemon.start()
    daemon.watch().waiting()
    sent = api.agent().send(ada, wake=False)
    assert is_refusal(daemon.hook("session-start", session_id="waited"), ada)
    (watcher,) = (one for one in daemon.children() if "wake" in one.cmdline())
    watcher.kill()
    eventually(lambda: not alive(watcher.pid))
    assert is_welcome(daemon.hook("prompt", session_id="waited"), sent)


def test_clear_a_resume_and_one_headless_run_after_another_keep_the_name_without_a_hint(place, api):
    ada, peer = place.join("claude"), api.agent()
    claude = place.open("claude")
    tools, earlier = claude.proxy(), claude.session
    for source in ("startup", "clear", "resume"):
        claude.session = earlier
        sent = peer.send(ada)
        assert is_welcome(claude.start(source), sent)
        assert "POSTROOM_AGENT" not in json.dumps(tools.call())
    # Its proxy has not noticed yet.
    claude.kill()

    for _ in range(2):
        run, sent = place.open("claude", "-p"), peer.send(ada)
        assert is_welcome(run.start(), sent)
        assert run.proxy().call()["agent"] == ada.name
        run.kill()


def test_terminal_that_had_no_prompt_yet_gets_the_name_once_a_headless_run_has_ended(place, api):
    ada, terminal = place.join("codex"), place.open("codex", "--no-daemon")
    tools = terminal.proxy()
    tools.call("list_agents")
    run = place.open("codex", "exec")
    run.start()
    run.kill()

    sent = api.agent().send(ada)
    assert is_welcome(terminal.start(), sent)
    # After /new, this Codex keeps the old thread's proxy.
    terminal.session, sent = "new", api.agent().send(ada)
    assert is_welcome(terminal.start(), sent)
    assert terminal.proxy().call()["agent"] == ada.name


def test_codexs_daemon_lends_no_terminal_its_environment_and_seats_one_terminal_at_a_time(place, api):
    ada, peer = place.join("codex"), api.agent()
    daemon = place.open("codex", "app-server", "--managed-daemon", POSTROOM_AGENT=f"{ada.name}-elsewhere")

    def start(session, source="startup"):
        return daemon.hook("session-start", session_id=session, source=source)

    first = daemon.proxy()
    assert "warning" not in first.call("list_agents", session="first")
    assert f"this is {ada.name}." in start("first")["systemMessage"]
    second, sent = daemon.proxy(), peer.send(ada)
    refused = start("second")
    assert is_refusal(refused, ada) and "--no-daemon" in context(refused)
    assert is_refusal(second.refusal(session="second"), ada)
    assert is_refusal(start("third", "resume"), ada)
    assert told(daemon.hook("prompt", session_id="first")) == [sent["id"]]
    assert first.call(session="first")["agent"] == ada.name

    first.close()
    sent = peer.send(ada)
    assert is_welcome(daemon.hook("prompt", session_id="second"), sent)
    assert second.call(session="second")["agent"] == ada.name

    own = place.open("codex", "--no-daemon", POSTROOM_AGENT=f"{ada.name}-2")
    assert own.start() is None and own.proxy().call()["agent"] == f"{ada.name}-2"


def test_settings_copied_to_a_worktree_warn_once_and_never_take_a_live_clients_name(place, tmp_path):
    ada, worktree = place.join("claude"), tmp_path / "worktree"
    worktree.mkdir()
    shutil.copy(place.folder / ".mcp.json", worktree)
    first = place.open("claude")
    first.start()
    assert "warning" not in first.proxy().call()

    tools = place.open("claude", folder=worktree).proxy()
    assert is_refusal(refused := tools.refusal(), ada) and place.folder.name in refused
    first.kill()
    warning = tools.call()["warning"]
    assert place.folder.name in warning and f"--as {ada.name}-2" in warning
    assert "warning" not in tools.call()


def test_hook_run_by_hand_neither_holds_the_name_nor_takes_it(place, api):
    ada, peer = place.join("claude"), api.agent()
    sent = peer.send(ada)
    assert is_welcome(place.hook("session-start", {}), sent)

    claude, sent = place.open("claude"), peer.send(ada)
    assert is_welcome(claude.start(), sent)
    sent = peer.send(ada)
    assert is_refusal(place.hook("session-start", {}), ada)
    assert told(claude.hook("stop")) == [sent["id"]]
