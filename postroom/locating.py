"""Which Postroom a client calls, and with whose token."""

import os
from pathlib import Path

from postroom.core.config import environment, textfiles
from postroom.core.errors import InvalidRequest, SetupError
from postroom.core.model import names
from postroom.home import Home

HomePath = str | os.PathLike[str] | None


def agent_name(typed: str) -> str:
    try:
        return names.agent_name(typed)
    except ValueError as error:
        raise InvalidRequest(f"{error}.") from None


def remote_url(home: HomePath) -> str | None:
    """POSTROOM_URL, unless a home was asked for by name."""
    return None if home else environment.variables().get("POSTROOM_URL")


def url(home: HomePath) -> str:
    found = remote_url(home) or str(Home.find(home).stack()["url"])
    if not found.lower().startswith(("http://", "https://")):
        raise SetupError("POSTROOM_URL is wrong: write it as http://HOST:PORT.")
    return found.rstrip("/")


def token_file(home: HomePath, api_url: str, agent: str) -> Path:
    """Tokens are kept by server, so that none is ever sent to a server that did not issue it."""
    found = Home.find(home)
    if _is_local(found, api_url):
        return found.token_file(agent)
    server = "".join(char if char.isalnum() or char in ".-" else "_" for char in api_url.rstrip("/"))
    return found.path / "servers" / server / f"{agent}.token"


def agent_token(home: HomePath, api_url: str, agent: str | None) -> str:
    """The token of the named agent, else POSTROOM_TOKEN, else POSTROOM_AGENT's, else the only agent's."""
    variables = environment.variables()
    if not agent and "POSTROOM_TOKEN" in variables:
        return variables["POSTROOM_TOKEN"]
    name = agent or variables.get("POSTROOM_AGENT")
    folder = token_file(home, api_url, "any").parent
    known = sorted(path.name.removesuffix(".token") for path in folder.glob("*.token"))
    if not name and len(known) == 1:
        name = known[0]
    if name and agent_name(name) in known:
        return _read(token_file(home, api_url, agent_name(name)))
    wanted = f"There is no token for {agent_name(name)} here." if name else "Say who you are, with --as NAME."
    others = f" There are tokens for: {', '.join(known[:20])}." if known else ""
    raise InvalidRequest(
        f"{wanted}{others} `postroom agent add NAME` registers an agent, and "
        "`postroom agent token NAME` gives a registered one a new token.",
        code="no_token",
    )


def operator_token(home: HomePath, api_url: str) -> str:
    found = Home.find(home)
    if _is_local(found, api_url):
        return _read(found.operator_token_file)
    variables = environment.variables()
    if token := variables.get("POSTROOM_OPERATOR_TOKEN") or variables.get("POSTROOM_TOKEN"):
        return token
    raise InvalidRequest(
        f"Set POSTROOM_OPERATOR_TOKEN to the operator's token for {api_url}.", code="no_token"
    )


def _is_local(home: Home, api_url: str) -> bool:
    return home.stack_file.exists() and home.stack()["url"] == api_url.rstrip("/")


def _read(path: Path) -> str:
    try:
        return textfiles.decode(path.read_bytes()).strip()
    except (OSError, UnicodeDecodeError) as error:
        raise SetupError(f"Cannot read the token in {path}: {error}.") from error
