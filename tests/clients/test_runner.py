import pytest

from tests.clients.model import Say, Use
from tests.support.rig import Process
from tests.support.runners import ended
from tests.support.stack import POSTROOM


@pytest.mark.parametrize("client", ["claude", "codex", "gemini", "opencode"])
def test_headless_client_does_dependent_tasks_as_the_runners_agent(connect, quick, rig, client):
    stage, lead = connect(client), quick.register("lead")
    stage.project.cli.ok("agent", "add", "night")
    first = lead.send("night", "Build", "Build the parser.", kind="task")
    second = lead.send("night", "Test", "Test the parser.", kind="task", depends_on=[first["id"]])
    third = lead.send("night", "Tidy", kind="task", priority="low")
    stage.model.will(
        Use("attach", {"new_session": True}),
        Use("add_message", {"to": ["lead"], "subject": "Halfway"}),
        Say("The parser is built."),
        Say("The parser is tested."),
    )
    command = [*POSTROOM, "run", "--as", "night", "--home", stage.project.home, "--tasks", "--"]
    runner = rig.own(Process([*command, *stage.driver.command()], stage.project.folder, stage.driver.env))

    results = [ended(lead, task)["result"].strip() for task in (first, second, third)]
    assert results == ["The parser is built.", "The parser is tested.", "Done."], runner.log
    building, *_, testing, _ = (request.text for request in stage.model.requests)
    assert "Build the parser." in building and f"started you as night, for {first['id']}" in building
    assert "Test the parser." in testing and "The parser is built." in testing
    assert [one["from"] for one in lead.page(kind="note")["messages"]] == ["night"]
    assert not stage.project.agent("night").attach(session_key="postroom-run")["started"]
