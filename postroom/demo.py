"""Agents work together on a throwaway stack. Everything printed is read back from its servers."""

import os
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import click
import neo4j

from postroom.clients.blocking import Client, Operator
from postroom.core.config import environment
from postroom.core.config.home import Home
from postroom.core.errors import PostroomError, SetupError
from postroom.core.mailbox.responses import Task

_EDGES = """
MATCH (:Message {id: $id})-[r]->(t)
RETURN type(r), labels(t)[0], t.id, r.state ORDER BY type(r), t.id
"""
_PARAPHRASE = "why do customers get kicked out"
# A first run fetches about 500 MB.
_PATIENCE_SECONDS = 1800
_POSTROOM = (sys.executable, "-P", "-m", "postroom")


def run() -> None:
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(143))
    with (
        tempfile.TemporaryDirectory(prefix="postroom-demo-") as folder,
        _stack(Home(Path(folder))) as wait_for,
    ):
        home = Home(Path(folder))
        with Operator(home=home.path) as operator:
            _story(home, operator, wait_for)
    click.echo("\nThe throwaway stack is gone. `postroom up` starts one that keeps its mail.")


def _story(home: Home, operator: Operator, wait_for: Callable[[Callable[[], object]], None]) -> None:
    lead, coder, reviewer, outsider = (
        Client(url=operator.url, token=operator.register(name)["token"])
        for name in ("lead", "coder", "reviewer", "outsider")
    )
    _step("1. lead writes to coder and reviewer. The ack comes once the journal entry is fsynced.")
    started = time.perf_counter()
    sent = lead.send(
        ["coder", "reviewer"],
        "Login sessions expire early",
        "Users are signed off after five minutes: the token refresh in src/auth/login.py ignores clock skew.",
        concepts=["auth"],
        tickets=["#4711"],
    )
    click.echo(
        f"   {sent['status']}: {sent['id']}, seq {sent['seq']}, in {(time.perf_counter() - started) * 1000:.0f} ms"
    )

    _step("2. The mail is readable at once, and they get to work.")
    click.echo(f"   coder's inbox: {coder.page()['messages'][0]['subject']}")
    fix = coder.send(
        ["lead", "reviewer"], body="Patched with a 60 s leeway. Please review.", in_reply_to=sent["id"]
    )
    click.echo(f"   coder:    {reviewer.get(fix['id'])['body']}")
    verdict = reviewer.send(body="Approved, with a regression test.", in_reply_to=fix["id"])
    click.echo(f"   reviewer: {coder.get(verdict['id'])['body']}")
    lead.send("reviewer", "Release notes", "Draft the changelog for Friday's build.")

    _step("3. Celery workers project it into Neo4j. Its edges, read back from there:")
    wait_for(_caught_up(operator))
    stack = home.stack()
    with neo4j.GraphDatabase.driver(
        stack["neo4j_url"], auth=(stack["neo4j_user"], stack["neo4j_password"])
    ) as driver:
        for edge, label, target, state in driver.execute_query(_EDGES, id=sent["id"]).records:
            click.echo(f"   -[{edge}]-> {label} {target}{f' ({state})' if state else ''}")

    _step(f'4. reviewer searches Qdrant by paraphrase: "{_PARAPHRASE}"')
    for hit in reviewer.search(_PARAPHRASE, limit=1)["hits"]:
        click.echo(f"   {hit['id']}  {hit['subject']}\n   {hit['snippet']}")

    _step("5. outsider, who received none of this, runs the same search.")
    click.echo(f"   {len(outsider.search(_PARAPHRASE)['hits'])} hits")

    _step("6. A worker is killed in the middle of a task. Its lease lapses, and another finishes the task.")
    _lose_a_worker(operator, lead, wait_for)


def _lose_a_worker(
    operator: Operator, lead: Client, wait_for: Callable[[Callable[[], object]], None]
) -> None:
    tokens = {name: operator.register(name)["token"] for name in ("night-1", "night-2")}
    sent = lead.send(list(tokens), "Count the words", "Nobody is watching this task.", kind="task")

    def task() -> Task:
        found = lead.get(sent["id"])["task"]
        assert found
        return found

    with _runner(operator.url, tokens["night-1"], "sleep", "3600") as doomed:
        wait_for(lambda: task()["state"] == "working" or doomed.poll() is not None)
        doomed.kill()
        click.echo(f"   kill -9 {doomed.pid}: the `postroom run` of {task()['assignee']}")
    with _runner(operator.url, tokens["night-2"], "sh", "-c", "tail -n 1 | wc -w") as other:
        wait_for(lambda: other.poll() is not None)
    if task()["state"] != "completed":
        raise SetupError(f"The demo's workers left their task {task()['state']}.")
    for move in task()["history"]:
        click.echo(f"   {move['at'][11:19]}  {move['move']} by {move['by']}")
    click.echo(f"   {task()['state']} on attempt {task()['attempts']}: {str(task()['result']).strip()} words")


@contextmanager
def _runner(url: str, token: str, *command: str) -> Iterator["subprocess.Popen[bytes]"]:
    options = ("--tasks", "--once", "--lease", "2s")
    with (
        tempfile.TemporaryDirectory(prefix="postroom-demo-") as home,
        subprocess.Popen(
            [*_POSTROOM, "run", *options, "--", *command],
            env=_bare_environment() | {"POSTROOM_URL": url, "POSTROOM_TOKEN": token, "POSTROOM_HOME": home},
            stderr=subprocess.DEVNULL,
        ) as runner,
    ):
        try:
            yield runner
        finally:
            runner.kill()


def _bare_environment() -> dict[str, str]:
    """With none of the user's settings: the demo must never reach real servers."""
    others = {k: v for k, v in os.environ.items() if not k.upper().startswith(environment.PREFIX)}
    return others | {"POSTROOM_ENV_FILE": ""}


def _caught_up(operator: Operator) -> Callable[[], bool]:
    """A test of whether every stage has caught up. Asked for long, it says what they are waiting for."""
    next_word = time.monotonic() + 60

    def test() -> bool:
        nonlocal next_word
        status = operator.status()
        behind = {name: stage for name, stage in status["stages"].items() if stage["lag"] or not stage["ok"]}
        if time.monotonic() > next_word:
            next_word += 60
            for name, stage in behind.items():
                click.echo(f"   Still waiting for {name}: {stage['detail']}", err=True)
        return status["ok"] and not behind

    return test


def _step(text: str) -> None:
    click.secho(f"\n{text}", bold=True)


@contextmanager
def _stack(home: Home) -> Iterator[Callable[[Callable[[], object]], None]]:
    """Runs `postroom up`, and gives a way to wait that ends if it does."""
    kept = {
        k: v for k, v in environment.variables().items() if k.endswith("_CACHE_DIR") or "_EMBEDDING_" in k
    }
    click.echo("Starting a throwaway stack. A first run fetches Redis, Neo4j and the model.")
    up = subprocess.Popen(
        [*_POSTROOM, "up", "--home", str(home.path), "--port", "0"],
        env=_bare_environment() | kept,
        stdout=subprocess.DEVNULL,
    )

    def wait_for(condition: Callable[[], object]) -> None:
        deadline = time.monotonic() + _PATIENCE_SECONDS
        while not _holds(condition):
            if up.poll() is not None or time.monotonic() > deadline:
                raise SetupError("The demo's stack did not come up. The lines above say why.")
            time.sleep(0.2)

    try:
        wait_for(lambda: _answers(home))
        yield wait_for
    finally:
        up.terminate()
        up.wait()


def _answers(home: Home) -> bool:
    with Operator(home=home.path, retry_seconds=0) as operator:
        return bool(operator.status())


def _holds(condition: Callable[[], object]) -> bool:
    try:
        return bool(condition())
    except PostroomError:
        return False
