"""Flower, as the operator sees it in a browser."""

import contextlib
import time
import uuid

import httpx2
import pytest
from playwright.sync_api import Error, expect

from tests.support.browser import chromium
from tests.support.rig import free_port
from tests.support.stack import START_SECONDS, eventually

TASKS = {f"postroom.{name}" for name in ("graph", "index", "concepts", "wake", "search")}


@pytest.fixture(scope="module")
def browser():
    with chromium() as launched:
        yield launched


@pytest.fixture
def flower(stack):
    """A client that has logged in, once Flower hears the workers."""
    info = stack.info
    login = (info["flower_user"], info["flower_password"])
    with httpx2.Client(base_url=info["flower_url"], auth=login, trust_env=False, timeout=30) as client:

        def hears_workers():
            with contextlib.suppress(httpx2.TransportError):
                return any(client.get("/api/workers", params={"status": 1}).json().values())

        eventually(hears_workers, START_SECONDS)
        yield client


def visit(browser, stack, password):
    login = {"username": stack.info["flower_user"], "password": password}
    page = browser.new_page(base_url=stack.info["flower_url"], http_credentials=login if password else None)
    page.set_default_timeout(30_000)
    return contextlib.closing(page)


def test_flower_asks_for_a_login(browser, stack, flower):
    def status(password):
        with visit(browser, stack, password) as page:
            with page.expect_response("**/tasks") as answer, contextlib.suppress(Error):
                page.goto("/tasks")  # Headless Chromium fails the visit in place of showing its prompt.
            return answer.value.status, page.locator("#tasks-table").count()

    assert status(None) == status("a-wrong-password") == (401, 0)
    assert status(stack.info["flower_password"]) == (200, 1)
    assert flower.get("/api/tasks", auth=None).status_code == 401


def test_task_that_waits_for_a_server_shows_as_retried_and_not_as_failed(api, flower, stack):
    api.settle()
    began = time.time()

    def states():
        return {
            task["state"] for task in flower.get("/api/tasks").json().values() if task["timestamp"] >= began
        }

    with stack.serving_only("graph", neo4j_url=f"bolt://127.0.0.1:{free_port()}"):
        api.agent().send("@me")
        eventually(lambda: "RETRY" in states())
    api.settle(START_SECONDS)
    assert "FAILURE" not in states()


def test_flower_shows_every_stages_tasks_and_no_body_subject_or_query(browser, stack, api, flower):
    subject, body, query = private = [
        f"{part}{uuid.uuid4().hex[:8]}" for part in ("subject", "body", "query")
    ]
    ann, bob = api.agents("ann", "bob")
    api.settle()
    began = time.time()
    # The body has a path, so that the concept stage has something of it to leak.
    sent = ann.send(bob, subject, f"{body} is in src/{body}.py")
    api.settle()
    assert bob.found(f"{query} {body}") == [sent["id"]]

    def finished():
        tasks = flower.get("/api/tasks").json().values()
        ours = [task for task in tasks if task["state"] == "SUCCESS" and (task["received"] or 0) >= began]
        return {task["name"] for task in ours} >= TASKS and ours

    tasks = eventually(finished)
    shown = {"the API": flower.get("/api/tasks").text}
    with visit(browser, stack, stack.info["flower_password"]) as page:
        for task in tasks:
            page.goto(f"/tasks?name={task['name']}")
            link = page.locator(f'#tasks-table a[href$="/task/{task["uuid"]}"]').first
            link.wait_for()
            shown[page.url] = page.content()
            link.click()
            expect(page.locator(".task-name-value")).to_have_text(task["name"], timeout=30_000)
            expect(page.locator("#task-page")).to_contain_text(task["args"])
            shown[page.url] = page.content()
        for path in "/workers", "/broker", *{f"/worker/{task['worker']}" for task in tasks}:
            # Flower gives a worker that it has not met one second to answer, and is a 404 until it does.
            eventually(lambda path=path: page.goto(path).status == 200, 60)
            shown[page.url] = page.content()

    assert [(where, word) for where, text in shown.items() for word in private if word in text] == []
    assert not [where for where, text in shown.items() if stack.info["broker_url"] in text]
