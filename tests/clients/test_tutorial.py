"""docs/tutorial.md, from the install to the cleaning up, with the real Claude Code and Codex."""

import re
from contextlib import ExitStack, closing

from tests.clients import installing
from tests.clients.model import Say, Shell, Use
from tests.clients.stage import Client
from tests.support import tutorial
from tests.support.stack import alive, eventually


class RealAgents:
    """Each model does what its prompt asks. It learns the ids that it needs from its client's requests."""

    def __init__(self, cleanup):
        self.clients, self._cleanup = {}, cleanup
        self.reader = None

    def open(self, name, shell):
        client = Client(name, shell.folder, self.reader.user)
        self.clients[name] = self._cleanup.enter_context(closing(client))
        return client, client.open_first_time()

    def ask(self, opened, prompt):
        client, terminal = opened
        is_planner = client.driver.name == "claude"
        client.model.will(*(self._plan(prompt) if is_planner else self._fix()))
        client.driver.ask(terminal, prompt)
        terminal.shows("Both tasks are sent." if is_planner else "I am ready.")
        assert prompt in client.wire.spoken_as_user(client.model.requests[0])

    def quit(self, opened):
        client, terminal = opened
        if client.driver.name == "claude":
            (result,) = self.reader.agent("planner").page(sender="tester", limit=1)["messages"]
            client.model.hears(result["id"])
        client.driver.ask(terminal, "/exit")
        eventually(lambda: not alive(terminal.pid))

    def _plan(self, prompt):
        fix, test = tutorial.subjects(prompt)

        def send_test(request):
            task = {"to": ["tester"], "subject": test, "kind": "task", "depends_on": [last_id(request)]}
            return Use("add_message", task)

        task = {"to": ["fixer"], "subject": fix, "body": "Take off a percentage.", "kind": "task"}
        return Use("add_message", task), send_test, Say("Both tasks are sent.")

    def _fix(self):
        told = []

        def claim(request):
            told.append(last_id(request))
            return Use("transition_task", {"id": told[0], "state": "working"})

        def edit_once_the_test_waits(_):
            eventually(lambda: self.reader.api.operator.ok("GET", "/tasks")["blocked"])
            return Shell(tutorial.FIX)

        def complete(_):
            return Use("transition_task", {"id": told[0], "state": "completed", "note": "Fixed."})

        return Say("I am ready."), claim, edit_once_the_test_waits, complete


def last_id(request):
    return re.findall(r"MESSAGE:[0-9a-f-]{36}", request.text)[-1]


def test_claude_hands_a_bug_to_codex_and_the_runner_tests_the_fix(rig):
    offline = {"PIP_NO_INDEX": "1", "PIP_FIND_LINKS": str(installing.build_wheels())}
    with ExitStack() as cleanup:
        agents = RealAgents(cleanup)
        agents.reader = reader = cleanup.enter_context(tutorial.Reader(rig, agents, **offline))
        reader.follow()

        planner = reader.agent("planner")
        test, fix, before = map(planner.get, planner.page(box="outbox", kind="task")["messages"])
        assert [
            (task["state"], task["assignee"], task["attempts"])
            for task in (one["task"] for one in (before, fix, test))
        ] == [("failed", "tester", 1), ("completed", "fixer", 1), ("completed", "tester", 1)]
        assert test["depends_on"] == [fix["id"]]
        assert (fix["task"]["result"], test["task"]["result"]) == ("Fixed.", "The tests pass.\n")

        reader.clean_up()
        assert not (reader.user / "postroom-tutorial").exists()
