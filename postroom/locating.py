"""Which Postroom a client calls, and with whose token."""

import os
from pathlib import Path

from postroom.core.config import environment, textfiles
from postroom.core.config.home import Home
from postroom.core.errors import InvalidRequest, SetupError
from postroom.core.model import names

HomePath = str | os.PathLike[str] | None


def agent_name(typed: str, project: str | None = None) -> str:
    """The name as it is stored. A bare one is that of `project`, or else of the default project."""
    try:
        name = names.agent_name(typed)
        return names.within(name, names.project_name(project)) if project else names.stored(name)
    except ValueError as error:
        raise InvalidRequest(f"{error}.") from None


def new_name(typed: str, project: str | None) -> str:
    """For a command that takes both a name and --project, which must agree."""
    name = agent_name(typed, project)
    if project is not None and names.project_of(name) != project:
        raise InvalidRequest(f"{typed.strip()} is not in the project {project}. Name the project once.")
    return name


def is_bare(typed: str) -> bool:
    return "@" not in typed.strip().lower().removeprefix("agent:").removeprefix("@")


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
    known = known_agents(home, api_url)
    if name:
        name = _meant(name, known)
    elif len(known) == 1:
        name = known[0]
    if name in known:
        return _read(token_file(home, api_url, name))
    wanted = f"There is no token for {name} here." if name else "Say who you are, with --as NAME."
    others = f" There are tokens for: {', '.join(known[:20])}." if known else ""
    raise InvalidRequest(
        f"{wanted}{others} `postroom agent add NAME` registers an agent, and "
        "`postroom agent token NAME` gives a registered one a new token.",
        code="no_token",
    )


def known_agents(home: HomePath, api_url: str) -> list[str]:
    """Those whose tokens for this server are in the home."""
    folder = token_file(home, api_url, "any").parent
    return sorted(path.name.removesuffix(".token") for path in folder.glob("*.token"))


def _meant(typed: str, known: list[str]) -> str:
    """In a project's repository a bare name is that project's agent, if the home has its token."""
    name = agent_name(typed)
    if not (is_bare(typed) and any(one.startswith(f"{name}@") for one in known)):
        return name
    from postroom import connected

    fellow = agent_name(name, connected.project_here())
    return fellow if fellow in known else name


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
