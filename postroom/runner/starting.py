"""A runner's start: whatever is wrong with its orders is found before it changes anything."""

import asyncio
import os
import shutil
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace

from postroom import locating
from postroom.clients.short_lived import ShortLivedClient
from postroom.core.config.home import Home
from postroom.core.errors import Conflict, InvalidRequest, SetupError
from postroom.core.model import names
from postroom.integrations import runners, seat
from postroom.integrations.desk import Desk
from postroom.integrations.identity import Identity, Login
from postroom.runner.link import Say
from postroom.runner.orders import Orders
from postroom.runner.serving import Runner
from postroom.runner.turns import Turns

_RETRY_SECONDS = 2


def run(orders: Orders, say: Say) -> None:
    """Returns after a signal, or with `once` after one job."""
    if not shutil.which(program := orders.command[0]):
        problem = "is not an executable file" if "/" in program else "is not on the PATH"
        raise InvalidRequest(f"The command {program!r} {problem}. Give a program, and then its arguments.")
    url = locating.url(orders.home)
    login = Login(url, locating.agent_token(orders.home, url, orders.agent))
    client = ShortLivedClient(url=url, token=login.token, home=orders.home, retry_seconds=_RETRY_SECONDS)
    with client, _at_desk(Desk(Identity(home=orders.home), login)) as turns:
        for sender in orders.senders:
            # This refuses an unknown name, with the nearest ones.
            client.wait(timeout=0, sender=sender, limit=1, passive=True)
        name = client.attach(runners.SESSION_KEY)["agent"]
        senders = _pinned(client, name, orders.senders)
        # By its name from now on, since a home's only agent may not stay the only one.
        has_file = locating.token_file(orders.home, url, name).exists()
        exact = _exact(name, locating.known_agents(orders.home, url))
        orders = replace(orders, senders=senders, agent=exact if has_file else None)
        asyncio.run(Runner(orders, name, _environment(orders, exact), turns, say).serve())


def _pinned(client: ShortLivedClient, name: str, typed: Sequence[str]) -> list[str]:
    """The senders, each written so that it means one agent whoever is registered later."""
    senders = [name if sender == names.ME else sender for sender in typed]
    if "@" not in name:
        return list(dict.fromkeys(map(names.stored, senders)))
    project = names.project_of(name)
    roster = {agent["name"] for agent in client.agents()} if senders else set()

    def full(sender: str) -> str:
        if "@" in sender or sender == names.SYSTEM:
            return sender
        # A bare name that is no fellow's is a human's of the default project.
        return fellow if (fellow := names.within(sender, project)) in roster else f"{sender}@default"

    return list(dict.fromkeys(map(full, senders)))


def _exact(name: str, known: Sequence[str]) -> str:
    """Where projects are in use, a bare name would be taken for an agent of the repository's project."""
    return f"{name}@default" if "@" not in name and any("@" in one for one in known) else name


@contextmanager
def _at_desk(desk: Desk) -> Iterator[Turns]:
    """Shows this machine's coding clients that a runner has the name, unless one of them has it."""
    with ExitStack() as stack:
        file = None
        # A container may have a token, and no home to write in. Then it has no other client to meet there.
        with suppress(OSError, SetupError), desk.locked():
            if (taken := seat.load(desk)).is_held():
                where = f" in {taken.repository}" if taken.repository else ""
                raise Conflict(
                    f"A coding client that is still running{where} has this name, and a runner would make its "
                    "work stale. Give the runner a name of its own, with --as."
                )
            stack.enter_context(runners.listed(desk))
            file = stack.enter_context(desk.turns_file.open("ab"))
        yield Turns(file)


def _environment(orders: Orders, name: str) -> dict[str, str]:
    """Makes the command's own calls this agent's. An empty variable hides that of a `.env` file too."""
    environment = {**os.environ, "POSTROOM_AGENT": name, "POSTROOM_HOME": str(Home.find(orders.home).path)}
    environment["POSTROOM_URL"] = locating.remote_url(orders.home) or ""
    environment["POSTROOM_TOKEN"] = (
        "" if orders.agent else locating.agent_token(orders.home, locating.url(orders.home), None)
    )
    return environment
