"""Requests generated from the OpenAPI document, valid or not, never get a 500.

The producer is the test's own. It has no workers, so no webhook that is registered here is ever called.
"""

import itertools

import schemathesis
from schemathesis.engine import events, from_schema

from tests.support.attachments import send_file
from tests.support.rig import free_port

_ENDLESS = "/v1/events"
_ABSENT_STORES = {"search_down", "graph_down", "misconfigured"}
_CONFIG = {
    "seed": 1,
    "suppress-health-check": ["all"],
    "max-redirects": 0,
    "checks": {"enabled": False},
    "generation": {"database": "none", "with-security-parameters": False},
    "phases": {
        "examples": {"enabled": False},
        "stateful": {"enabled": False},
        # The coverage phase breaks each rule of the document in turn. Doing that at random is very slow.
        "fuzzing": {"generation": {"mode": "positive", "max-examples": 12}},
    },
}


class Guide:
    """Points every other request at things that exist, or few would get past validation and the first lookup."""

    def __init__(self, api):
        self.agent, bob = api.agents("alice", "bob")
        self._job = api.operator.ok("POST", "/jobs", {"kind": "verify"})
        self._target = f"http://127.0.0.1:{free_port()}/"
        self._turns = itertools.count()
        self._other = bob.name
        self._attached = send_file(self.agent, "@me", b"A file")

    def map_case(self, context, case):
        if case.path == "/v1/wait":
            case.query = {"timeout": 0.01} | dict(case.query or {})
        # Generated values come from answers too, and the guide's own agent must keep its token.
        if self.agent.name in str((case.path_parameters or {}).get("name")).lower():
            case.path_parameters |= {"name": self._other}
        if (turn := next(self._turns)) % 2:
            case.path_parameters = {
                name: self._existing(case.path, name) or value for name, value in case.path_parameters.items()
            }
            if isinstance(case.body, dict):
                case.body = case.body | self._valid_fields(turn).get(case.operation.label, {})
        return case

    def _existing(self, path, parameter):
        if path.endswith("/{attachment}"):
            return self._attached[parameter == "attachment"]["id"]
        if parameter != "id":
            return self._other if parameter in ("name", "agent") else None
        if path.startswith("/v1/messages"):
            task = self.agent.send("@me", kind="task")
            if path.endswith("/heartbeat"):
                self.agent.move(task, "working")
            return task["id"]
        if path.startswith("/v1/reservations"):
            return self.agent.ok("POST", "/reservations", {"paths": ["guide"], "shared": True})["id"]
        if path.startswith("/v1/webhooks"):
            held = self.agent.ok("GET", "/webhooks")["webhooks"]
            return (held[0] if held else self.agent.ok("POST", "/webhooks", {"url": self._target}))["id"]
        return self._job["id"]

    def _valid_fields(self, turn):
        return {
            "POST /v1/messages": {"to": self._other, "subject": "", "in_reply_to": None, "expires_at": None},
            "POST /v1/messages/{id}/task": {"state": "working", "expected": None},
            "POST /v1/messages/{id}/heartbeat": {"attempt": 1},
            "POST /v1/webhooks": {"url": self._target, "from": []},
            "POST /v1/messages/mark": {"ids": None, "through_seq": 1, "as": "read"},
            "POST /v1/search": {"query": "mail", "from": None, "limit": None, "thread": None},
            "POST /v1/jobs": {"kind": "verify", "limit": None},
            "POST /v1/console/links": {"name": None},
            "POST /v1/agents": {"name": f"agent{turn}"},
        }


def test_no_generated_request_gets_a_500(rig, monkeypatch):
    monkeypatch.chdir(rig.folder)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    api = rig.serve(sends_per_minute=0, max_wait_seconds=1, webhook_allow="loopback")
    guide, answered = Guide(api), set()
    for caller in guide.agent, api.operator:
        schema = _schema(api.url, caller.token, guide)
        for label, request, response in _exchanges(schema):
            assert response is not None, request
            absent = response.status_code == 503 and response.json()["code"] in _ABSENT_STORES
            assert response.status_code < 500 or absent, (request.uri, request.body, api.process.log)
            if response.status_code < 300 or absent:
                answered.add(label)
    assert answered == {operation.ok().label for operation in schema.get_all_operations()}
    assert "Traceback" not in api.process.log


def _schema(url, token, guide):
    config = schemathesis.Config.from_dict(_CONFIG | {"headers": {"Authorization": f"Bearer {token}"}})
    schema = schemathesis.openapi.from_url(f"{url}/openapi.json", config=config).exclude(path=_ENDLESS)
    schema.hooks.register_hook_with_name(guide.map_case, "map_case")
    return schema


def _exchanges(schema):
    for event in from_schema(schema).execute():
        assert not isinstance(event, events.NonFatalError | events.FatalError), getattr(event, "value", event)
        if isinstance(event, events.ScenarioFinished):
            for exchange in event.recorder.interactions.values():
                yield event.label, exchange.request, exchange.response
