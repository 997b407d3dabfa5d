"""What holds for every declared operation. A new one is tested here as soon as it is declared."""

import asyncio
import importlib
import inspect
import pkgutil
import re
import uuid
from urllib.parse import quote

import pytest

import postroom.core
import producer
from postroom.core.operation import Operation, Who, parameters
from producer.catalog import OPERATIONS
from producer.tools.tool import TOOLS
from tests.support.api import Caller, refusal
from tests.support.tools import connected

SERVED = {operation.name: operation for group in OPERATIONS.values() for operation in group}

# A well-formed value for each path parameter and required field, by its name. It need not name anything that exists.
VALUES = {
    "agent": "nobody",
    "as": "read",
    "attachment": f"ATTACHMENT:{uuid.uuid4()}",
    "attempt": 1,
    "id": f"MESSAGE:{uuid.uuid4()}",
    "kind": "verify",
    "name": "nobody",
    "older_than_seconds": 86400,
    "paths": ["nobody/s/file.txt"],
    "query": "anything",
    "records": [],
    "scope": "reply",
    "state": "working",
    "url": "http://127.0.0.1:9/never-called",
}
# Further fields, for an operation that needs one which its schema does not require. Each entry is a case.
MORE_FIELDS = {
    "send": [{"to": "@me", "subject": "Hello"}],
    "mark": [{"ids": [VALUES["id"]]}],
    "retract": [{}, {"purge": True}],
    "wait": [{"timeout": 0}],
    "claim_task": [{"timeout": 0}],
}
CASES = [(name, more) for name in SERVED for more in MORE_FIELDS.get(name, [{}])]


def fields_of(operation, more):
    _, request = parameters(operation.function)
    required = request.annotation.model_json_schema().get("required", ()) if request else ()
    return {name: VALUES[name] for name in required if name not in more} | more


def who_may_call(operation, fields):
    if isinstance(operation.who, Who):
        return operation.who
    values, request = parameters(operation.function)
    return operation.who(*(VALUES[value.name] for value in values), request.annotation(**fields))


def outcome(api, operation, fields, token, **headers):
    """The status of a success, or the status and code of a refusal."""
    path = re.sub(r"\{(\w+).*?\}", lambda found: quote(VALUES[found[1]]), operation.path)
    given = {"params" if operation.method == "GET" or operation.raw_body else "json": fields}
    headers |= {"Authorization": f"Bearer {token}"} if token else {}
    # A stream's answer has no end, so only a refusal is read.
    with api.http.stream(operation.method, path, headers=headers, **given) as response:
        if response.is_success:
            return response.status_code, None
        response.read()
        return refusal(response)


@pytest.fixture(scope="module")
def agents(api):
    """One that may call, an overseer, and three whose token or session is no longer good."""
    sound, disabled, rotated, replaced = api.agents("sound", "disabled", "rotated", "replaced")
    api.operator.ok("POST", f"/agents/{disabled.name}/disable")
    api.operator.ok("POST", f"/agents/{rotated.name}/token")
    replaced.headers["Postroom-Session"] = replaced.attach(session_key="first")["session"]
    Caller(api, replaced.token).attach(session_key="second")
    return sound, api.agent(overseer=True), disabled, rotated, replaced


@pytest.mark.parametrize(("name", "more"), CASES, ids=[" ".join([name, *more]) for name, more in CASES])
def test_operation_refuses_all_but_those_who_may_call_it(api, agents, name, more):
    sound, overseer, disabled, rotated, replaced = agents
    operation = SERVED[name]
    fields = fields_of(operation, more)
    who, before = who_may_call(operation, fields), api.seq()

    def answer(token, **headers):
        return outcome(api, operation, fields, token, **headers)

    assert answer(None) == (401, "missing_token")
    assert answer("pr_unknown") == answer(rotated.token) == (401, "invalid_token")
    assert answer(disabled.token) == (401, "agent_disabled")
    assert answer(replaced.token, **replaced.headers) == (409, "session_replaced")
    if who is Who.OPERATOR:
        assert answer(sound.token) == answer(overseer.token) == (403, "operator_required")
    if who is Who.AGENT:
        assert answer(api.operator.token) == (403, "agent_required")
    assert api.seq() == before

    allowed = {Who.AGENT: [sound], Who.OPERATOR: [api.operator], Who.AGENT_OR_OPERATOR: [sound, api.operator]}
    for caller in allowed[who]:
        status, code = answer(caller.token)
        assert status not in (401, 403, 500) and code != "invalid_request"


def test_description_says_which_operations_are_the_operators():
    """The docs are made from the descriptions, so this is a second witness against a wrong `who`."""
    said = {name for name, one in SERVED.items() if "(operator)" in inspect.getdoc(one.function)}
    declared = {
        name
        for name, more in CASES
        if who_may_call(SERVED[name], fields_of(SERVED[name], more)) is Who.OPERATOR
    }
    assert said == declared


def test_every_declaration_is_a_route_and_every_route_with_a_token_is_declared(api):
    modules = [
        importlib.import_module(found.name)
        for package in (postroom.core, producer)
        for found in pkgutil.walk_packages(package.__path__, f"{package.__name__}.")
        if not found.name.endswith("__main__")
    ]
    declared = {one.name for module in modules for one in vars(module).values() if isinstance(one, Operation)}
    paths = api.http.get("/openapi.json").json()["paths"]
    routes = [
        route["operationId"]
        for path in paths.values()
        for route in path.values()
        if route.get("security") != []
    ]
    assert sorted(declared) == sorted(routes) == sorted(SERVED)


@pytest.mark.parametrize("name", TOOLS)
def test_tool_refuses_all_but_an_agent(api, agents, name):
    sound, _, disabled, rotated, _ = agents
    message = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": name, "arguments": {}}}

    def answer(token):
        headers = {"Authorization": f"Bearer {token}", "Accept": "application/json, text/event-stream"}
        return api.http.post("/mcp", json=message, headers=headers)

    async def offered():
        async with connected(sound) as tools:
            return [tool.name for tool in (await tools.client.list_tools()).tools]

    assert refusal(answer("pr_unknown")) == refusal(answer(rotated.token)) == (401, "invalid_token")
    assert refusal(answer(disabled.token)) == (401, "agent_disabled")
    assert refusal(answer(api.operator.token)) == (403, "agent_required")
    assert name in asyncio.run(offered())


@pytest.mark.parametrize("path", ["/messages", "/attach"], ids=["the send's own way", "FastAPI's binding"])
def test_request_is_admitted_alike_on_both_ways_in(api, path):
    agent, stranger = api.agent(), Caller(api, "pr_unknown")
    good = '{"to": "@me", "subject": "é"}' if path == "/messages" else '{"session_key": "é"}'

    def post(content, caller=agent, query=""):
        headers = {
            "Authorization": f"Bearer {caller.token}",
            "Content-Type": "application/x-www-form-urlencoded",
        }
        return api.http.post(f"/v1{path}{query}", content=content, headers=headers)

    assert all(post(good.encode(encoding)).is_success for encoding in ("utf-8", "utf-8-sig", "utf-16"))
    for content, query, said in (
        ("{", "", "not valid JSON"),
        ("[]", "", "Send a JSON object"),
        (good, "?limit=1", "takes no query"),
        (good.replace("{", '{"colour": 1, '), "", "`colour`: unknown field"),
    ):
        assert said in post(content, query=query).json()["detail"]
        assert refusal(post(content, stranger, query)) == (401, "invalid_token")


def test_query_body_and_path_that_a_route_cannot_take_are_named(api):
    agent = api.agent()
    for response, said in (
        (agent.request("GET", "/messages", kind=["note", "task"]), "'kind' is given more than once."),
        (agent.request("GET", "/messages", colour="red"), "`colour`: unknown field; remove it."),
        (agent.request("GET", "/messages", limit=0), "`limit`: Input should be greater than or equal to 1."),
        (agent.request("GET", "/messages", {"kind": "task"}), "This route takes no body."),
        (agent.request("PUT", "/permissions/reply/-"), "'-' is not a name"),
    ):
        assert refusal(response) == (422, "invalid_request")
        assert response.json()["detail"].startswith(said)


def test_only_confirmed_sends_are_timed_whichever_way_they_come(quick):
    async def add_message():
        async with connected(agent) as tools:
            await tools("add_message", to=["@me"], subject="By MCP")

    agent = quick.agent()
    agent.mark(agent.send("@me"))
    assert not agent.try_send("nobody").is_success
    asyncio.run(add_message())
    scraped = quick.http.get("/metrics").text
    assert "postroom_ack_seconds_count 2.0" in scraped
    # A `_created` series that moves tells Prometheus that its counter was reset.
    first, second = (
        re.findall(r"^\w+_created .*", text, re.M) for text in (scraped, quick.http.get("/metrics").text)
    )
    assert first == second and "postroom_sweep_repairs_total 0.0" in scraped
