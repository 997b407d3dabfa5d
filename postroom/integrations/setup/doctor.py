"""Checking a repository's set-up, from its settings files to the server. It changes no file and no mail.

The settings may have come with a clone, so it runs no program that they name.
"""

import asyncio
import os
import shlex
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from postroom import connected, locating
from postroom.clients import reachability
from postroom.core.config.home import Home
from postroom.core.errors import NotAllowed, PostroomError
from postroom.integrations import repositories, seat
from postroom.integrations.commands import PROGRAM, Commands
from postroom.integrations.desk import Desk
from postroom.integrations.dialects import Dialect
from postroom.integrations.identity import Identity
from postroom.integrations.proxy import upstream
from postroom.integrations.proxy.protocol import RpcError
from postroom.integrations.setup import client_files, connecting, obstacles
from postroom.integrations.setup.client_files import ClientFiles

_PATIENCE_SECONDS = 10


class Finding(NamedTuple):
    ok: bool
    text: str


def examine(dialect: Dialect, repository: Path, home: str | None) -> Iterator[Finding]:
    """Nothing, if the client is not connected here. `home` is for settings that name none."""
    if not client_files.are_mentioned(dialect, repository):
        return
    try:
        found = ClientFiles(dialect, repository, home)
        if not found.written:
            return
        said, program = found.written.options, found.written.program
        identity = Identity(said.get("--as"), said.get("--home", home), said.get("--url"))
        if tuple(program) == PROGRAM and identity.name:
            yield from _settings(dialect, found, identity)
            yield from _server(repository, identity, identity.chosen_name() or identity.name)
            return
        # No token goes to an address from settings that this installation did not write.
        fault = "not as this installation would" if shutil.which(program[0]) else "which is gone"
        yield Finding(False, f"The settings run {program[0]}, {fault}. {_again(dialect, found, identity)}")
    except PostroomError as error:
        yield Finding(False, error.detail)


def _again(dialect: Dialect, found: ClientFiles, identity: Identity) -> str:
    name, home, url = identity
    if name and locating.is_bare(name) and connected.project_of(found.repository):
        # Bare, it would join the project of the repository's other clients.
        name += "@default"
    words = ["postroom", "connect", dialect.name, "--as", name or "NAME"]
    # A clone's settings name a home on someone else's machine.
    words += [
        *(["--home", home] if home and os.access(home, os.W_OK) else ()),
        *(["--url", url] if url else ()),
    ]
    return f"Run `{shlex.join(words)}{' --no-wake' * (found.note.wake is False)}` in {found.repository}."


def _settings(dialect: Dialect, found: ClientFiles, identity: Identity) -> Iterator[Finding]:
    """They are right if `connect` would change nothing."""
    repository, commands = found.repository, Commands(dialect, identity)
    wakes = (True, False) if found.note.wake is None else (found.note.wake,)
    plans = [connecting.plan(commands, repository, wake=wake) for wake in wakes]
    plan = next((one for one in plans if not any(file.changed for file in one.files)), plans[0])
    if changed := ", ".join(str(file.path.relative_to(repository)) for file in plan.files if file.changed):
        yield Finding(False, f"Incomplete or out of date: {changed}. {_again(dialect, found, identity)}")
    else:
        unwoken = "" if plan.note.wake else " Nothing wakes it, as --no-wake asked."
        yield Finding(True, f"The settings are up to date.{unwoken}")
    faults = list(obstacles.find(dialect.name, repository, plan.setup))
    if dialect.name == "codex":
        faults += obstacles.codex_distrust(repository, repository / plan.setup.hooks_file, found.hooks)
        if plan.note.wake and not shutil.which("codex"):
            faults.append("A wake runs `codex queue`, and codex is not on the PATH. Put it there.")
    yield from (Finding(False, text) for text in faults)


def _server(repository: Path, identity: Identity, name: str) -> Iterator[Finding]:
    home, url = Home.find(identity.home), identity.api_url()
    if name != locating.agent_name(identity.name or name):
        yield Finding(True, f"POSTROOM_AGENT is set, so a client that starts in this terminal is {name}.")
    if name in connected.names_in(repository) and (shared := repositories.sharing(home, repository, name)):
        yield Finding(False, shared)
    # Logging in without it would register the name.
    if not (path := locating.token_file(identity.home, url, name)).exists():
        yield Finding(
            False,
            f"There is no token for {name} in {path}. {_agent_command(identity, 'token', name)} replaces a lost "
            f"one, and {_agent_command(identity, 'add', name)} registers a new name.",
        )
        return
    try:
        _, listed = asyncio.run(upstream.describe(identity, _PATIENCE_SECONDS))
    except RpcError as error:
        raise PostroomError(
            f"{url}/mcp answered, but not as Postroom does: {error}. Check the URL."
        ) from error
    except NotAllowed as error:
        # The server does not say which it is.
        raise PostroomError(
            f"Postroom at {url} refuses the token of {name}. If {_agent_command(identity, 'list')} shows it "
            f"disabled, run {_agent_command(identity, 'enable', name)}. Otherwise the token was replaced: put the "
            f"new one in {path}, or run {_agent_command(identity, 'token', name)}."
        ) from error
    except PostroomError as error:
        raise reachability.explain(home, error) from error
    tools = listed.get("tools", ())
    yield Finding(True, f"Postroom at {url} takes the token of {name}, and offers {len(tools)} tools.")
    if not any("min_priority" in tool["inputSchema"].get("properties", ()) for tool in tools):
        yield Finding(False, "That Postroom is too old to wake a client. Upgrade it, and start it again.")
    if (held := seat.load(Desk(identity))).is_held() and held.client:
        yield Finding(True, f"A client has the name now: process {held.client.pid}, in {held.repository}.")


def _agent_command(identity: Identity, *words: str) -> str:
    """As it must be typed in this terminal to reach the Postroom of the settings."""
    home = Home.find(identity.home)
    needed = {"POSTROOM_HOME": home != Home.find() and str(home.path), "POSTROOM_URL": identity.url}
    variables = "".join(f"{name}={shlex.quote(value)} " for name, value in needed.items() if value)
    return f"`{variables}postroom agent {shlex.join(words)}`"
