"""Checking a project's set-up, from its settings files to the server. It changes no settings and no mail."""

import asyncio
import shlex
import shutil
import subprocess
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from postroom import locating
from postroom.clients import reachability
from postroom.core.errors import PostroomError
from postroom.home import Home
from postroom.integrations import projects, seat
from postroom.integrations.commands import Commands, Written
from postroom.integrations.desk import Desk
from postroom.integrations.dialects import Dialect
from postroom.integrations.identity import Identity
from postroom.integrations.proxy import upstream
from postroom.integrations.proxy.protocol import RpcError
from postroom.integrations.setup import connecting, disconnecting, entries, notes, obstacles
from postroom.integrations.setup.settings_files import Place, SettingsFile

_PATIENCE_SECONDS = 10


class Finding(NamedTuple):
    ok: bool
    text: str


def examine(dialect: Dialect, project: Path, home: str | None) -> Iterator[Finding]:
    """Nothing, if the client is not connected here. `home` is for settings that name none."""
    setup = disconnecting.fullest(dialect, project)
    if not disconnecting.is_mentioned(setup, project):
        return
    try:
        server = entries.server(SettingsFile(project / setup.servers_file).settings(), setup)
        hooks = dict(entries.hooks(SettingsFile(project / setup.hooks_file).settings()))
        if written := server or next(iter(hooks.values()), None):
            said = written.options
            identity = Identity(said.get("--as"), said.get("--home", home), said.get("--url"))
            yield from _settings(dialect, project, identity, written, hooks)
            yield from _server(project, identity)
    except PostroomError as error:
        yield Finding(False, error.detail)


def _settings(
    dialect: Dialect, project: Path, identity: Identity, written: Written, hooks: dict[Place, Written]
) -> Iterator[Finding]:
    words = ["postroom", "connect", dialect.name, "--as", identity.name or "NAME"]
    words += [
        word
        for name in ("--home", "--url")
        if name in written.options
        for word in (name, written.options[name])
    ]
    again = f"Run `{shlex.join(words)}` here."
    added = notes.added(Home.find(identity.home), project, dialect.name) or ()
    plans = [
        connecting.plan(Commands(dialect, identity), project, wake=wake, added=added)
        for wake in (True, False)
    ]
    current = next((plan for plan in plans if not any(file.changed for file in plan.files)), None)
    if fault := _fault_in_starting(written):
        yield Finding(False, f"The settings run {written.program[0]}, which {fault}. {again}")
    elif not current:
        changed = ", ".join(str(file.path.relative_to(project)) for file in plans[0].files if file.changed)
        yield Finding(
            False, f"The settings are incomplete, older, or another installation's ({changed}). {again}"
        )
    else:
        unwoken = " Nothing wakes it, as --no-wake asked." * (current is plans[1])
        yield Finding(True, f"The settings are up to date, and their program starts.{unwoken}")
    found = list(obstacles.find(dialect.name, project, (current or plans[0]).setup))
    if dialect.name == "codex":
        found += obstacles.codex_distrust(project, list(hooks))
        if current is plans[0] and not shutil.which("codex"):
            found.append("A wake runs `codex queue`, and codex is not on the PATH. Put it there.")
    yield from (Finding(False, text) for text in found)


def _fault_in_starting(written: Written) -> str | None:
    try:
        command = [*written.program, "--version"]
        done = subprocess.run(
            command, stdin=subprocess.DEVNULL, capture_output=True, timeout=_PATIENCE_SECONDS * 3
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        return f"does not start ({getattr(error, 'strerror', None) or 'it hangs'})"
    return "has no working Postroom" if done.returncode else None


def _server(project: Path, identity: Identity) -> Iterator[Finding]:
    home, name, url = Home.find(identity.home), identity.chosen_name(), identity.api_url()
    if name and name != identity.name:
        yield Finding(True, f"POSTROOM_AGENT is set, so a client that starts in this terminal is {name}.")
    if name and name in projects.names_in(project) and (shared := projects.sharing(home, project, name)):
        yield Finding(False, shared)
    if name and not (path := locating.token_file(identity.home, url, name)).exists():
        mend = (
            f"`postroom agent add {name}` registers it, or `postroom agent token {name}` replaces a lost one."
        )
        yield Finding(False, f"There is no token for {name} in {path}. {mend}")
        return
    try:
        _, listed = asyncio.run(upstream.describe(identity, _PATIENCE_SECONDS))
    except RpcError as error:
        raise PostroomError(
            f"{url}/mcp answered, but not as Postroom does: {error}. Check the URL."
        ) from error
    except PostroomError as error:
        raise reachability.explain(home, error) from error
    tools = listed.get("tools", ())
    yield Finding(
        True, f"Postroom at {url} takes the token of {name or 'the agent'}, and offers {len(tools)} tools."
    )
    if not any("min_priority" in tool["inputSchema"].get("properties", ()) for tool in tools):
        yield Finding(False, "That Postroom is too old to wake a client. Upgrade it, and start it again.")
    if (held := seat.load(Desk(identity))).is_held() and held.client:
        yield Finding(True, f"A client has the name now: process {held.client.pid}, in {held.project}.")
