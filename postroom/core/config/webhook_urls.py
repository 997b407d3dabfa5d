"""Where a webhook may point. It is judged on the URL alone, by the parser that will send to it."""

import ipaddress
import re
from dataclasses import dataclass

from postroom.core.errors import InvalidRequest

LOOPBACK = "loopback"
_ORIGIN = re.compile(r"(https?)://((?:\*\.)?[a-z0-9._-]+|\[[0-9a-f:]+\])(?::(\d{1,5}|\*))?/?")
_DEFAULT_PORTS = {"http": 80, "https": 443}


@dataclass(frozen=True, slots=True)
class _Origin:
    scheme: str
    host: str
    port: int | None

    def covers(self, scheme: str, host: str, port: int) -> bool:
        named = host.endswith(self.host[1:]) if self.host.startswith("*.") else host == self.host
        return named and scheme == self.scheme and self.port in (None, port)


def _entries(allow_list: str) -> list[str]:
    return allow_list.lower().replace(",", " ").split()


def _origin(entry: str) -> _Origin:
    if not (match := _ORIGIN.fullmatch(entry)):
        raise ValueError(f"{entry!a} is not `loopback`, or an origin such as https://hooks.example.com")
    scheme, host, port = match.groups()
    return _Origin(scheme, host.strip("[]"), None if port == "*" else int(port or _DEFAULT_PORTS[scheme]))


def valid_allow_list(allow_list: str) -> str:
    for entry in _entries(allow_list):
        if entry not in (LOOPBACK, "none"):
            _origin(entry)
    return allow_list


def check(url: str, allow_list: str) -> None:
    import httpx2  # Every process loads this module with its settings, and few need httpx2.

    try:
        parsed = httpx2.URL(url)
        scheme, host, port = parsed.scheme, parsed.raw_host.decode(), parsed.port
    except (httpx2.InvalidURL, ValueError) as error:
        raise InvalidRequest("`url` is not a URL. Write it as https://HOST/PATH.") from error
    if scheme not in _DEFAULT_PORTS or not host or parsed.userinfo or not 0 <= (port or 0) < 2**16:
        raise InvalidRequest("`url` must be http or https, with a host and no user or password.")
    for entry in _entries(allow_list):
        if entry == LOOPBACK:
            if _is_loopback(host):
                return
        elif entry != "none" and _origin(entry).covers(scheme, host, port or _DEFAULT_PORTS[scheme]):
            return
    raise InvalidRequest(
        f"Webhooks may not go to {scheme}://{parsed.netloc.decode()}. "
        "The operator can add it to POSTROOM_WEBHOOK_ALLOW.",
        code="target_not_allowed",
    )


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
