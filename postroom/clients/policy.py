"""What the clients share that does no I/O: how a request is made, read and retried. Light to import."""

import json
import random
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from datetime import datetime
from typing import TYPE_CHECKING, Any
from urllib.parse import quote, urlsplit

from postroom.core.errors import InvalidRequest, NotFound, PostroomError, TryLater, Unconfirmed, from_problem

if TYPE_CHECKING:
    from postroom.core.attachments.responses import Attachment
    from postroom.core.mailbox.responses import Message

TIMEOUT_SECONDS = 30
# A producer answers status in half of this, whatever else hangs.
STATUS_SECONDS = 10


def headers(token: str) -> dict[str, str]:
    if not (token.isascii() and token.isprintable()):
        raise InvalidRequest(
            "The token has characters that no token has. Copy it again.", code="invalid_token"
        )
    return {"Authorization": f"Bearer {token}", "Content-Type": "application/json"}


def _is_loopback(url: str) -> bool:
    return urlsplit(url).hostname in ("127.0.0.1", "localhost", "::1")


def is_plain(url: str) -> bool:
    """Whether a request needs no proxy, no certificate and no login of the URL's own."""
    return url.startswith("http://") and _is_loopback(url) and "@" not in url


def http_options(url: str, token: str) -> dict[str, Any]:
    """For an httpx2 client."""
    from postroom.core.config import certificates

    return {
        "base_url": url,
        "headers": headers(token),
        # A proxy from the environment cannot reach this machine's loopback, and must not see its tokens.
        "trust_env": not _is_loopback(url),
        # Loading the certificate store takes longer than a local send does.
        "verify": False if is_plain(url) else certificates.trusted(),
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


def message_path(id_or_seq: str | int) -> str:
    return f"/messages/{segment(str(id_or_seq))}"


def attachments_named(message: "Message", id_or_name: str) -> "list[Attachment]":
    """At least one. Two attachments may have one name."""
    listed = message.get("attachments", [])
    found = [one for one in listed if one["id"] == id_or_name.strip()]
    if found := found or [one for one in listed if one["name"] == id_or_name]:
        return found
    has = ", ".join(repr(one["name"]) for one in listed) or "none"
    raise NotFound(f"{message['id']} has no attachment {id_or_name[:100]!r}. It has {has}.")


def one_attachment(message: "Message", id_or_name: str | None) -> "Attachment":
    """With neither, the message's only one."""
    found = message.get("attachments", []) if id_or_name is None else attachments_named(message, id_or_name)
    if not found:
        raise NotFound(f"{message['id']} has no attachments.")
    if len(found) > 1:
        choices = ", ".join(f"{one['id']} ({one['name']!r})" for one in found)
        raise InvalidRequest(f"Say which attachment, by its id: {choices}.")
    return found[0]


@contextmanager
def naming_key(key: str) -> Iterator[None]:
    """Puts a request's idempotency key in its Unconfirmed, so that the caller can repeat it safely."""
    try:
        yield
    except Unconfirmed as error:
        detail = f"{error.detail} Its idempotency key is {key}."
        raise Unconfirmed(detail, extra={"idempotency_key": key}) from error


def result(url: str, status: int, body: bytes) -> Any:
    if 200 <= status < 300 and (content := _parsed(body)) is not None:
        return content
    raise refusal(url, status, body)


def refusal(url: str, status: int, body: bytes) -> PostroomError:
    """The error for an answer that is not the one asked for."""
    content = _parsed(body)
    if isinstance(content, dict) and {"status", "code", "detail"} <= content.keys():
        return from_problem(content)
    detail = f"{url} answered {status}, and not as Postroom does."
    if status in (502, 503, 504):
        return Unconfirmed(f"{detail} Try again.")
    return PostroomError(f"{detail} Check the URL.", code="not_postroom")


def _parsed(body: bytes) -> Any:
    try:
        return json.loads(body)
    except ValueError:
        return None


def failure(url: str, method: str, *, connected: bool) -> TryLater:
    """The error for a request that got no answer."""
    if not connected:
        return TryLater(
            f"Postroom does not answer at {url}. Start it with `postroom up`.", code="unreachable"
        )
    if method != "GET":
        return Unconfirmed(f"{url} did not answer, so the change may or may not be stored. Repeat it.")
    return TryLater(
        f"Postroom at {url} took the request and did not answer. `postroom status` says why, and if it has "
        "stopped, `postroom up` starts it.",
        code="unreachable",
    )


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
