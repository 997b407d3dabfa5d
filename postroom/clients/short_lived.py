"""The clients of a process that makes a few calls and exits. With a local Postroom they keep no pool."""

from typing import TYPE_CHECKING, Any

from postroom.clients import plain, policy
from postroom.clients.blocking import Client, Operator
from postroom.clients.blocking.connection import _Connection

if TYPE_CHECKING:
    import httpx2


class _ShortLived(_Connection):
    def _open(self, token: str) -> "httpx2.Client | None":
        return None if policy.is_plain(self.url) else super()._open(token)

    def _request(
        self, method: str, path: str, query: dict[str, Any], content: bytes | None, timeout: float
    ) -> Any:
        if self._http:
            return super()._request(method, path, query, content, timeout)
        return plain.request(self.url, self._headers, method, path, query, content, timeout)


class ShortLivedClient(Client, _ShortLived):
    pass


class ShortLivedOperator(Operator, _ShortLived):
    pass
