"""What a model is told when a request gets no proper answer. Only a server that is down needs starting."""

import ssl
from collections.abc import Iterator

import httpx2

from postroom.core.errors import InvalidRequest, PostroomError, TryLater, Unconfirmed

_DOUBT = "a change may or may not be stored: look before you repeat it, or repeat it with the same idempotency_key."


def explained(error: Exception, url: str, *, changes: bool) -> PostroomError:
    if isinstance(error, TimeoutError):
        return slow(url, changes=changes)
    if isinstance(error, httpx2.ConnectTimeout):
        return TryLater(
            f"Connecting to Postroom at {url} timed out, so nothing was sent. It is overloaded or out of reach. "
            "Try again shortly.",
            code="unreachable",
        )
    if not isinstance(error, httpx2.ConnectError | httpx2.ProxyError | httpx2.UnsupportedProtocol):
        return _broken_off(url, changes=changes)
    if any(isinstance(cause, ssl.SSLError) for cause in _causes(error)):
        return PostroomError(f"No secure connection to {url} could be made: {error}. Check the URL.")
    return TryLater(f"Postroom does not answer at {url}. Start it with `postroom up`.", code="unreachable")


def slow(url: str, *, changes: bool) -> TryLater:
    found = f"Postroom at {url} is up but slow: it took the connection, and has not answered. It needs no starting."
    return (
        Unconfirmed(f"{found} Wait a little. Note that {_DOUBT}")
        if changes
        else TryLater(f"{found} Wait a little.")
    )


def unexpected(status: int, url: str, *, changes: bool) -> PostroomError:
    if status == 413:
        return InvalidRequest("The request is too large, and nothing was stored. Send less at a time.")
    if status >= 500:
        # Such as a gateway's, which may have passed the request on.
        found = f"{url}/mcp answered with status {status}"
        return Unconfirmed(f"{found}, so {_DOUBT}") if changes else TryLater(f"{found}. Try again shortly.")
    return PostroomError(f"{url}/mcp answered, but not as Postroom does: status {status}. Check the URL.")


def is_stall(error: BaseException) -> bool:
    """Whether the error comes of a request that was taken and never answered."""
    timeouts = [one for one in _causes(error) if isinstance(one, httpx2.TimeoutException | TimeoutError)]
    return bool(timeouts) and not isinstance(timeouts[0], httpx2.ConnectTimeout)


def _broken_off(url: str, *, changes: bool) -> TryLater:
    found, advice = f"Postroom at {url} stopped answering", "If it is down, start it with `postroom up`."
    return Unconfirmed(f"{found}, so {_DOUBT} {advice}") if changes else TryLater(f"{found}. {advice}")


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    while error:
        yield error
        error = error.__cause__ or error.__context__
