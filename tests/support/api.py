"""The HTTP API as an outsider calls it, with none of Postroom's own client code."""

import uuid
from urllib.parse import quote

import httpx2

from tests.support.stack import eventually


class Caller:
    def __init__(self, api, token, name=None):
        self.api, self.token, self.name = api, token, name
        self.headers = {}

    def request(self, method, path, /, json=None, **params):
        headers = {"Authorization": f"Bearer {self.token}", **self.headers}
        return self.api.http.request(method, f"/v1{path}", json=json, params=_wire(params), headers=headers)

    def ok(self, method, path, /, json=None, **params):
        response = self.request(method, path, json, **params)
        assert response.is_success, response.text
        return response.json()

    def try_send(self, to=None, subject="A subject", body="", **fields):
        names = [getattr(one, "name", one) for one in to] if isinstance(to, list) else getattr(to, "name", to)
        draft = {"to": names, "subject": subject, "body": body, **fields}
        return self.request("POST", "/messages", {k: v for k, v in draft.items() if v is not None})

    def send(self, *args, **fields):
        response = self.try_send(*args, **fields)
        assert response.status_code == 201, response.text
        return response.json()

    def reply(self, parent, body="", **fields):
        return self.send(**{"subject": None, **fields}, body=body, in_reply_to=parent["id"])

    def get(self, message):
        return self.ok("GET", f"/messages/{message['id']}")

    def page(self, **filters):
        return self.ok("GET", "/messages", **filters)

    def ids(self, **filters):
        return ids(self.page(**filters)["messages"])

    def try_mark(self, message, mark):
        return self.request("POST", "/messages/mark", {"ids": [message["id"]], "as": mark})

    def mark(self, message, mark="read"):
        return self.ok("POST", "/messages/mark", {"ids": [message["id"]], "as": mark})

    def attach(self, **fields):
        return self.ok("POST", "/attach", fields)

    def try_move(self, task, state, **fields):
        return self.request("POST", f"/messages/{task['id']}/task", {"state": state, **fields})

    def move(self, task, state, **fields):
        return self.ok("POST", f"/messages/{task['id']}/task", {"state": state, **fields})

    def claim(self, timeout=0, **fields):
        return self.ok("POST", "/tasks/claim", {"timeout": timeout, **_wire(fields)})["task"]

    def wait(self, timeout=0, **filters):
        return self.ok("GET", "/wait", timeout=timeout, **filters)["messages"]

    def grant(self, scope, agent):
        return self.ok("PUT", f"/permissions/{scope}/{agent.name}")

    def revoke(self, scope, agent):
        return self.ok("DELETE", f"/permissions/{scope}/{agent.name}")

    def try_add(self, group, agent):
        return self.request("PUT", f"/groups/{group}/members/{getattr(agent, 'name', agent)}")

    def add(self, group, agent):
        return self.ok("PUT", f"/groups/{group}/members/{getattr(agent, 'name', agent)}")

    def try_remove(self, group, agent):
        return self.request("DELETE", f"/groups/{group}/members/{getattr(agent, 'name', agent)}")

    def remove(self, group, agent):
        return self.ok("DELETE", f"/groups/{group}/members/{getattr(agent, 'name', agent)}")

    def upload(self, content, name="file.txt"):
        headers = {"Authorization": f"Bearer {self.token}", **self.headers}
        response = self.api.http.post(
            "/v1/attachments", params={"name": name}, content=content, headers=headers
        )
        assert response.status_code == 201, response.text
        return response.json()

    def retract(self, message, **params):
        return self.ok("DELETE", f"/messages/{message['id']}", **params)

    def context(self, message):
        return self.ok("GET", f"/messages/{message['id']}/context")

    def topic(self, name, **paging):
        return self.ok("GET", f"/topics/{quote(name)}", **paging)

    def standing(self, message):
        found = self.get(message)
        return found["state"], found["freshness"]

    def search(self, query, **filters):
        return self.ok("POST", "/search", {"query": query, **_wire(filters)})

    def found(self, query, **filters):
        return ids(self.search(query, **filters)["hits"])


class Api:
    def __init__(self, url, operator_token):
        self.url = url
        self.http = httpx2.Client(base_url=url, timeout=60, trust_env=False, verify=False)
        self.operator = Caller(self, operator_token)

    def agent(self, role="agent", **fields):
        """A new agent, whose name no other test has."""
        return self.register(f"{role}-{uuid.uuid4().hex[:8]}", **fields)

    def agents(self, *roles):
        return [self.agent(role) for role in roles]

    def project(self, *roles):
        """The name of a new project, and then its agents."""
        project = f"p{uuid.uuid4().hex[:8]}"
        return project, *(self.register(f"{role}@{project}") for role in roles)

    def group(self, *members):
        """The address of a new group in the default project."""
        group = f"group:g{uuid.uuid4().hex[:8]}"
        for member in members:
            self.operator.add(group, member)
        return group

    def register(self, name, **fields):
        made = self.operator.ok("POST", "/agents", {"name": name, **fields})
        return Caller(self, made["token"], made["name"])

    def status(self):
        return self.operator.ok("GET", "/status")

    def seq(self):
        return self.status()["journal"]["seq"]

    def job(self, kind, view=None, **fields):
        """Run a job to its end, and give its receipt."""
        started = self.operator.request("POST", "/jobs", {"kind": kind, "view": view, **fields})
        assert started.status_code == 202, started.text
        return self.finish(started.json())

    def finish(self, job, seconds=120):
        path = f"/jobs/{job['id']}"
        ended = eventually(
            lambda: (found := self.operator.ok("GET", path))["state"] != "running" and found, seconds
        )
        assert ended["state"] == "done", ended
        return ended["receipt"]

    def faults(self, view=None, **fields):
        receipt = self.job("verify", view, **fields)
        return receipt["missing"] + receipt["extra"] + receipt["damaged"]

    def ready(self):
        try:
            return self.http.get("/readyz").status_code == 200
        except httpx2.TransportError:
            return False

    def settle(self, seconds=120):
        """Wait until every stage is well and has caught up."""
        seen = []

        def settled():
            seen[:] = [self.ready() and self.status()]
            return seen[0] and seen[0]["ok"] and not any(s["lag"] for s in seen[0]["stages"].values())

        try:
            eventually(settled, seconds)
        except AssertionError:
            raise AssertionError(f"Not settled: {seen}") from None


def ids(messages):
    return [message["id"] for message in messages]


def refusal(response):
    """A problem's status and code."""
    assert response.headers["content-type"] == "application/problem+json", response.text
    return response.status_code, response.json()["code"]


def _wire(fields):
    return {{"sender": "from"}.get(k, k): getattr(v, "name", v) for k, v in fields.items() if v is not None}
