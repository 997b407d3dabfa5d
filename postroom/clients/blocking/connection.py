"""Generated from ../asynchronous/connection.py by `make generate`: edit that file."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterator
from time import sleep
from typing import TYPE_CHECKING, Any, Self

from postroom import locating
from postroom.clients import policy
from postroom.core.config.home import Home
from postroom.core.errors import InvalidRequest, SetupError, TryLater

if TYPE_CHECKING:
    import httpx2


class _Connection:
    def __init__(self, url: str, token: str, home: locating.HomePath, retry_seconds: float) -> None:
        self.url = url
        self._home = home
        self._retry_seconds = retry_seconds
        self._headers = policy.headers(token)
        self._token = token
        self._http = self._open(token)
        self._longest_wait: float = 50

    def _open(self, token: str) -> httpx2.Client | None:
        """A pool of connections. A subclass that has its own `_request` may do without."""
        import httpx2

        return httpx2.Client(**policy.http_options(self.url, token))

    def _pool(self) -> httpx2.Client:
        """For a stream, which needs a pool even in a subclass that otherwise does without."""
        self._http = self._http or _Connection._open(self, self._token)
        assert self._http
        return self._http

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        if self._http:
            self._http.close()

    def _request(
        self, method: str, path: str, query: dict[str, Any], content: bytes | None, timeout: float
    ) -> Any:
        import httpx2

        assert self._http
        try:
            response = self._http.request(
                method, path, params=query, content=content, headers=self._headers, timeout=timeout
            )
        except httpx2.TransportError as error:
            raise self._unanswered(method, error) from error
        return policy.result(str(response.url.copy_with(query=None)), response.status_code, response.content)

    def _unanswered(self, method: str, error: httpx2.TransportError) -> TryLater:
        import httpx2

        unsent = isinstance(error, httpx2.ConnectError | httpx2.ConnectTimeout | httpx2.PoolTimeout)
        return policy.failure(self.url, method, connected=not unsent)

    def _call(
        self,
        method: str,
        path: str,
        *,
        query: dict[str, Any] | None = None,
        body: dict[str, Any] | None = None,
        repeatable: bool = True,
        timeout: float = policy.TIMEOUT_SECONDS,
    ) -> Any:
        """A request is tried again only if it surely had no effect, or is `repeatable`."""
        retries = policy.Retries(self._retry_seconds, repeatable=repeatable)
        content, params = policy.encode(body), policy.present(query)
        while True:
            try:
                return self._request(method, f"/v1{path}", params, content, timeout)
            except TryLater as error:
                sleep(retries.pause_after(self._explained(error)))

    def _explained(self, error: TryLater) -> TryLater:
        from postroom.clients import reachability

        try:
            return reachability.explain(Home.find(self._home), error)
        except SetupError:
            # A client that was given its URL and token needs no home, and no readable `.env`.
            return error

    def _poll(self, ask: Callable[[float], Any], found: str, timeout: float) -> Any:
        """Repeat `ask(seconds)`, a request that waits, until its answer has `found` or the time is up."""
        deadline = time.monotonic() + timeout
        while True:
            try:
                answer = ask(round(max(0, min(deadline - time.monotonic(), self._longest_wait)), 3))
            except InvalidRequest as error:
                if error.extra.get("limit") != "max_wait_seconds":
                    raise
                self._longest_wait = error.extra["allowed"]
                continue
            if answer[found] or time.monotonic() >= deadline:
                return answer

    def _every(self, path: str, items: str, query: dict[str, Any]) -> Iterator[Any]:
        cursor = None
        while True:
            page = self._call("GET", path, query=query | {"cursor": cursor})
            for item in page[items]:
                yield item
            if not (cursor := page["next_cursor"]):
                return
