"""Who a hook or the proxy acts as, and at which Postroom."""

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from postroom import locating
from postroom.core.config import environment, textfiles
from postroom.core.config.home import Home, write_private
from postroom.core.errors import Conflict, InvalidRequest, SetupError
from postroom.core.model import names


class Login:
    def __init__(self, url: str, token: str) -> None:
        self.url, self.token = url, token


class Identity(NamedTuple):
    """The options that a client's settings pass. What they leave out is found as the CLI finds it."""

    name: str | None = None
    home: str | None = None
    url: str | None = None

    def login(self) -> Login:
        """Read afresh at each call. A new name is registered, if the home holds the operator's token."""
        url, name = self.api_url(), self.chosen_name()
        if not name:
            return Login(url, locating.agent_token(self.home, url, None))
        path = locating.token_file(self.home, url, name)
        if not path.exists():
            if path != Home.find(self.home).token_file(name):
                raise InvalidRequest(
                    f"There is no token for {name} at {url}. Put it in {path}, or run `postroom agent add {name}`.",
                    code="no_token",
                )
            register(self.home, url, name)
        try:
            return Login(url, textfiles.decode(path.read_bytes()).strip())
        except (OSError, UnicodeDecodeError) as error:
            raise SetupError(
                f"Cannot read {path}: {error}. `postroom agent token {name}` replaces it."
            ) from error

    def api_url(self) -> str:
        if not self.url:
            return locating.url(self.home)
        if not self.url.lower().startswith(("http://", "https://")):
            raise InvalidRequest("--url is wrong: write it as http://HOST:PORT.")
        return self.url.rstrip("/")

    def chosen_name(self) -> str | None:
        """As it is stored. A bare POSTROOM_AGENT is an agent of the repository's project."""
        if self.name:
            own = locating.agent_name(self.name)
            return locating.agent_name(_terminals_name() or own, names.project_of(own))
        variables = environment.variables()
        name = None if "POSTROOM_TOKEN" in variables else variables.get("POSTROOM_AGENT")
        if not name:
            return None
        from postroom import connected

        return locating.agent_name(name, connected.project_here())


def numbered(name: str, number: int) -> str:
    """Another name in the same project."""
    bare, at, project = name.partition("@")
    return f"{bare}-{number}{at}{project}"


def _terminals_name() -> str | None:
    """POSTROOM_AGENT, if it was set for this client. Not from .env, which every client in the folder shares."""
    name = os.environ.get("POSTROOM_AGENT", "").strip()
    # A client may pass on the settings' ${...} as it stands when the variable is unset.
    if not name or name.startswith("${"):
        return None
    from postroom.integrations import host

    # The daemon has the environment of whichever terminal started it, in any repository.
    return None if host.find().is_codex_daemon else name


def register(home: str | None, url: str, name: str) -> None:
    """Register the agent and keep its token, unless one is kept. No token is ever replaced."""
    from postroom.clients.short_lived import ShortLivedOperator

    path = locating.token_file(home, url, name)
    # A client starts its hook and the proxy together, and only one of them would be given the token.
    with ShortLivedOperator(url=url, home=home, retry_seconds=0) as operator, locked(path.parent):
        if path.exists():
            return
        # Asking first also keeps a stalled server from registering the name after its caller has given up.
        if any(agent["name"] == name for agent in operator.agents()):
            raise Conflict(
                f"{name} is already registered, and its token is not here. Put it in {path}, choose another "
                f"name, or run `postroom agent token {name}`, which ends the old token.",
                code="agent_exists",
            )
        write_private(path, operator.register(name)["token"] + "\n")


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Make a private folder, and hold it against other processes."""
    try:
        for missing in reversed([one for one in (folder, *folder.parents) if not one.exists()]):
            missing.mkdir(mode=0o700, exist_ok=True)
        descriptor = os.open(folder, os.O_RDONLY)
    except OSError as error:
        raise SetupError(
            f"Cannot use {folder}: {error.strerror}. Choose a home that you may write."
        ) from error
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        os.close(descriptor)
