"""What both clients share that does no I/O: how a request is made, read and retried."""

import json
import random
import time
from collections.abc import Mapping
from datetime import datetime
from typing import Any
from urllib.parse import quote, urlsplit

import httpx2

from postroom.core.config import certificates
from postroom.core.errors import InvalidRequest, PostroomError, TryLater, Unconfirmed, from_problem

TIMEOUT_SECONDS = 30


def http_options(url: str, token: str) -> dict[str, Any]:
    if not (token.isascii() and token.isprintable()):
        raise InvalidRequest(
            "The token has characters that no token has. Copy it again.", code="invalid_token"
        )
    loopback = urlsplit(url).hostname in ("127.0.0.1", "localhost", "::1")
    return {
        "base_url": url,
        "headers": {"Authorization": f"Bearer {token}", "Content-Type": "application/json"},
        # A proxy from the environment cannot reach this machine's loopback, and must not see its tokens.
        "trust_env": not loopback,
        # Loading the certificate store takes longer than a local send does.
        "verify": False if loopback and url.startswith("http://") else certificates.trusted(),
    }


def present(fields: dict[str, Any] | None) -> dict[str, Any]:
    given = {name: value for name, value in (fields or {}).items() if value is not None}
    # A datetime with no zone is local time, as everywhere in Python.
    return {k: v.astimezone().isoformat() if isinstance(v, datetime) else v for k, v in given.items()}


def listing(filters: Mapping[str, Any]) -> dict[str, Any]:
    return {"from" if name == "sender" else name: value for name, value in filters.items()}


def encode(body: dict[str, Any] | None) -> bytes | None:
    return (
        None
        if body is None
        else json.dumps(present(body), ensure_ascii=False).encode(errors="backslashreplace")
    )


def segment(text: str) -> str:
    """Text as one segment of a path, whatever it holds."""
    if not text.strip():
        raise InvalidRequest("An id or name is empty. Give one.")
    return quote(text, safe="", errors="replace").replace(".", "%2E")


def result(response: httpx2.Response) -> Any:
    try:
        content = response.json()
    except ValueError:
        content = None
    if response.is_success and content is not None:
        return content
    if isinstance(content, dict) and {"status", "code", "detail"} <= content.keys():
        raise from_problem(content)
    detail = (
        f"{response.url.copy_with(query=None)} answered {response.status_code}, and not as Postroom does."
    )
    if response.status_code in (502, 503, 504):
        raise Unconfirmed(f"{detail} Try again.")
    raise PostroomError(f"{detail} Check the URL.", code="not_postroom")


def failure(error: httpx2.TransportError, url: str, *, changes: bool) -> TryLater:
    if changes and not isinstance(error, httpx2.ConnectError | httpx2.ConnectTimeout | httpx2.PoolTimeout):
        return Unconfirmed(f"{url} did not answer, so the change may or may not be stored. Repeat it.")
    return TryLater(f"Postroom does not answer at {url}. Start it with `postroom up`.", code="unreachable")


class Retries:
    def __init__(self, seconds: float, *, repeatable: bool) -> None:
        self._deadline = time.monotonic() + seconds
        self._repeatable = repeatable
        self._pause = 0.05
        self._doubt: Unconfirmed | None = None

    def pause_after(self, error: TryLater) -> float:
        """How long to sleep before the next try. Raises when there is to be none."""
        if isinstance(error, Unconfirmed):
            self._doubt = error
        self._pause = min(self._pause * 2, 2)
        pause = max(self._pause * random.uniform(0.5, 1), float(error.extra.get("retry_after", 0)))
        if (
            error.status == 507
            or (self._doubt and not self._repeatable)
            or time.monotonic() + pause > self._deadline
        ):
            # After one try in doubt, "nothing was written" would be untrue, whatever the later ones said.
            raise self._doubt or error
        return pause
