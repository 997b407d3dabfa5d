"""One request to a Postroom on this machine. Importing httpx2 would take longer than all else that a hook does."""

import http.client
from contextlib import suppress
from typing import Any
from urllib.parse import urlencode, urlsplit

from postroom.clients import policy
from postroom.core.errors import InvalidRequest


def request(
    url: str,
    headers: dict[str, str],
    method: str,
    path: str,
    query: dict[str, Any],
    content: bytes | None,
    timeout: float,
) -> Any:
    """For a URL that `policy.is_plain`. Gives the answer's JSON, or raises a PostroomError."""
    place = urlsplit(url)
    fields = {name: str(value).lower() if isinstance(value, bool) else value for name, value in query.items()}
    target = place.path.rstrip("/") + path + (f"?{urlencode(fields, errors='replace')}" if fields else "")
    connected = False
    try:
        connection = http.client.HTTPConnection(place.netloc, timeout=timeout)
        try:
            connection.connect()
            connected = True
            # A server that refuses a large request stops reading it, and its answer still says why.
            with suppress(BrokenPipeError, ConnectionResetError):
                connection.request(method, target, content, headers)
            response = connection.getresponse()
            return policy.result(url + path, response.status, response.read())
        finally:
            connection.close()
    except http.client.InvalidURL as error:
        raise InvalidRequest(f"{url} is not a URL: {error}.") from None
    except (OSError, http.client.HTTPException) as error:
        raise policy.failure(url, method, connected=connected) from error
