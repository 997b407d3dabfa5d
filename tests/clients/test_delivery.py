import time

import pytest

from tests.clients.model import Refuse, Say, Shell, Use
from tests.clients.stage import CLIENTS
from tests.support.stack import eventually

every_client = pytest.mark.parametrize("client", CLIENTS)


def is_connected(agent):
    return next(one for one in agent.ok("GET", "/agents")["agents"] if one["name"] == agent.name)["connected"]


def restart(api):
    api.process.kill()
    api.journal.kill()
    api.journal.start()
    api.process.start()
    eventually(api.ready, 60)


def sending(send, step):
    """A step of the model's, while which mail comes."""

    def meanwhile(request):
        answer = step(request) if callable(step) else step
        send()
        return answer

    return meanwhile


def assert_no_sender_spoke_as_user(stage):
    spoken = [text for request in stage.model.requests for text in stage.wire.spoken_as_user(request)]
    assert spoken and not [text for text in spoken if "SENDER" in text]


@every_client
def test_headless_run_is_briefed_uses_the_tools_hears_urgent_mail_once_and_ends(connect, quick, client):
    stage, peer = connect(client), quick.register("peer")
    peer.send("ada", "SENDER waiting")

    def mail():
        peer.send("ada", "SENDER ordinary")
        peer.send("ada", "SENDER urgent", priority="urgent")

    stage.model.will(
        Use("add_message", {"to": ["peer"], "subject": "From a headless run"}),
        sending(mail, Shell("echo one")),
        Shell("echo two"),
    )
    done = stage.driver.headless("Begin")

    assert done.returncode == 0, done.stdout + done.stderr
    first, _, third, fourth, *later = (request.text for request in stage.model.requests)
    assert "you are ada" in first and "SENDER waiting" in first
    # Codex names only the server until the model asks for more.
    assert ("mcp__postroom: " if client == "codex" else "add_message") in first
    assert [message["subject"] for message in peer.page()["messages"]] == ["From a headless run"]
    assert third.count("SENDER urgent") == 1 and "SENDER ordinary" not in third
    assert all(text.count("SENDER urgent") == 1 for text in (fourth, *later))
    # OpenCode has no hook that prolongs a run.
    assert len(later) == (client != "opencode")
    assert_no_sender_spoke_as_user(stage)
    eventually(lambda: not stage.processes())

    stage.model.requests.clear()
    peer.send("ada", "SENDER next")
    assert stage.driver.headless("Again").returncode == 0
    assert "in a new session" in stage.model.requests[0].text
    assert "POSTROOM_AGENT" not in stage.model.requests[0].text


@every_client
def test_mail_reaches_a_working_agent_and_wakes_an_idle_one_through_a_restart(connect, quick, client):
    stage, peer = connect(client), quick.register("peer")
    model = stage.model
    peer.send("ada", "SENDER waiting")
    terminal = stage.open()
    urgent = sending(lambda: peer.send("ada", "SENDER urgent", priority="urgent"), Shell("sleep 2"))
    stage.turn(terminal, "Begin", urgent)
    assert "SENDER waiting" in model.requests[0].text
    assert model.requests[1].text.count("SENDER urgent") == 1
    stage.until_watched()
    assert is_connected(stage.agent)

    terminal.type("half a thought")
    asked = len(model.requests)
    model.will(*stage.ending("Woken once"))
    burst = [peer.send("ada", f"SENDER burst {number}") for number in range(5)]
    terminal.shows("Woken once")
    assert all(sent["id"] in model.requests[asked].text for sent in burst)
    stage.until_watched()

    restart(quick)
    # By now a second wake for the burst would have come.
    assert len(model.requests) == (asked := asked + len(stage.ending("")))
    model.will(*stage.ending("Woken again"))
    late = peer.send("ada", "SENDER late", kind="question")
    terminal.shows("Woken again")
    assert late["id"] in model.requests[asked].text

    assert "half a thought" in terminal.screen.rpartition("Woken again")[2]
    assert not any("half a thought" in request.text for request in model.requests)
    assert not [words for words in stage.wire.ERROR_WORDS if words in terminal.screen]
    assert_no_sender_spoke_as_user(stage)
    terminal.close()
    eventually(lambda: not stage.processes())
    eventually(lambda: not is_connected(stage.agent))


@every_client
def test_mail_that_comes_as_a_turn_ends_is_told_and_looks_like_no_error(connect, quick, client):
    stage, peer, sent = connect(client), quick.register("peer"), []
    terminal = stage.open()
    *steps, last = stage.ending("First")
    stage.model.will(*steps, sending(lambda: sent.append(peer.send("ada", "SENDER note")), last))
    stage.model.will(*stage.ending("Second"))
    stage.driver.ask(terminal, "Begin")
    terminal.shows("Second")
    assert sent[0]["id"] in stage.model.requests[len(steps) + 1].text
    assert not [words for words in stage.wire.ERROR_WORDS if words in terminal.screen]
    assert_no_sender_spoke_as_user(stage)


def test_idle_claude_answers_a_question_from_codex_after_a_restart_with_no_key_pressed(connect, quick):
    reviewer, coder = connect("claude", "reviewer"), connect("codex", "coder")
    reviewer.open()
    reviewer.until_watched()
    restart(quick)

    def answer(request):
        (question,) = reviewer.agent.wait()
        assert "Is the lock needed?" in request.text and f"#{question['seq']}" in request.text
        return Use("add_message", {"in_reply_to": str(question["seq"]), "body": "Yes, for the bookmark."})

    def await_answer(_):
        (question,) = coder.agent.page(box="outbox")["messages"]
        return Use("wait_for_messages", {"in_reply_to": question["id"], "timeout": 50})

    reviewer.model.will(answer)
    question = {"to": ["reviewer"], "subject": "Is the lock needed?", "kind": "question"}
    coder.model.will(Use("add_message", question), await_answer)
    assert coder.driver.headless("Ask the reviewer").returncode == 0
    assert "Yes, for the bookmark." in coder.model.requests[2].text


def test_wake_answers_no_dialog_and_survives_an_interrupted_or_failed_turn(connect, quick):
    stage, peer = connect("claude"), quick.register("peer")
    (settings := stage.project.folder / ".claude/settings.json").write_text(
        '{"permissions": {"ask": ["Bash"]}}'
    )
    terminal, made = stage.open(), settings.with_name("made")
    stage.model.will(Shell(f"touch '{made}'"))
    stage.driver.ask(terminal, "Begin")
    terminal.shows("Do you want to proceed?")
    stage.until_watched()
    peer.send("ada", "During the dialog")
    eventually(lambda: not stage.processes("hook wake"))
    time.sleep(1)
    assert "Do you want to proceed?" in terminal.screen and not made.exists()

    stage.model.will(Say("Heard"))
    terminal.press("Escape")
    stage.model.hears("During the dialog")
    terminal.shows("Heard")
    assert not made.exists()
    stage.until_watched()
    stage.model.will(*[Refuse()] * 9)
    peer.send("ada", "After the interruption")
    stage.model.hears("After the interruption")
    terminal.shows("API Error")
    stage.until_watched()
    peer.send("ada", "After the error")
    stage.model.hears("After the error")
