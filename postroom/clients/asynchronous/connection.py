"""What the clients share: a connection, and how a request is repeated."""

from __future__ import annotations

import time
from asyncio import sleep
from collections.abc import AsyncIterator, Callable
from typing import TYPE_CHECKING, Any, Self

from postroom import locating
from postroom.clients import policy
from postroom.core.config.home import Home
from postroom.core.errors import InvalidRequest, SetupError, TryLater

if TYPE_CHECKING:
    import httpx2


class _AsyncConnection:
    def __init__(self, url: str, token: str, home: locating.HomePath, retry_seconds: float) -> None:
        self.url = url
        self._home = home
        self._retry_seconds = retry_seconds
        self._headers = policy.headers(token)
        self._token = token
        self._http = self._open(token)
        self._longest_wait: float = 50

    def _open(self, token: str) -> httpx2.AsyncClient | None:
        """A pool of connections. A subclass that has its own `_request` may do without."""
        import httpx2

        return httpx2.AsyncClient(**policy.http_options(self.url, token))

    def _pool(self) -> httpx2.AsyncClient:
        """For a stream, which needs a pool even in a subclass that otherwise does without."""
        self._http = self._http or _AsyncConnection._open(self, self._token)
        assert self._http
        return self._http

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def close(self) -> None:
        if self._http:
            await self._http.aclose()

    async def _request(
        self, method: str, path: str, query: dict[str, Any], content: bytes | None, timeout: float
    ) -> Any:
        import httpx2

        assert self._http
        try:
            response = await self._http.request(
                method, path, params=query, content=content, headers=self._headers, timeout=timeout
            )
        except httpx2.TransportError as error:
            raise self._unanswered(method, error) from error
        return policy.result(str(response.url.copy_with(query=None)), response.status_code, response.content)

    def _unanswered(self, method: str, error: httpx2.TransportError) -> TryLater:
        import httpx2

        unsent = isinstance(error, httpx2.ConnectError | httpx2.ConnectTimeout | httpx2.PoolTimeout)
        return policy.failure(self.url, method, connected=not unsent)

    async def _call(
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
                return await self._request(method, f"/v1{path}", params, content, timeout)
            except TryLater as error:
                await sleep(retries.pause_after(self._explained(error)))

    def _explained(self, error: TryLater) -> TryLater:
        from postroom.clients import reachability

        try:
            return reachability.explain(Home.find(self._home), error)
        except SetupError:
            # A client that was given its URL and token needs no home, and no readable `.env`.
            return error

    async def _poll(self, ask: Callable[[float], Any], found: str, timeout: float) -> Any:
        """Repeat `ask(seconds)`, a request that waits, until its answer has `found` or the time is up."""
        deadline = time.monotonic() + timeout
        while True:
            try:
                answer = await ask(round(max(0, min(deadline - time.monotonic(), self._longest_wait)), 3))
            except InvalidRequest as error:
                if error.extra.get("limit") != "max_wait_seconds":
                    raise
                self._longest_wait = error.extra["allowed"]
                continue
            if answer[found] or time.monotonic() >= deadline:
                return answer

    async def _every(self, path: str, items: str, query: dict[str, Any]) -> AsyncIterator[Any]:
        cursor = None
        while True:
            page = await self._call("GET", path, query=query | {"cursor": cursor})
            for item in page[items]:
                yield item
            if not (cursor := page["next_cursor"]):
                return
