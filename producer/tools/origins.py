"""Which web pages may call /mcp. Only a browser sends `Origin`, so no other client is affected."""

import ipaddress
from urllib.parse import urlsplit

from starlette.requests import Request

from postroom.core.config.settings import Settings
from postroom.core.errors import NotAllowed


def check_origin(request: Request, settings: Settings) -> None:
    if not all(_is_own(origin, request, settings) for origin in request.headers.getlist("origin")):
        raise NotAllowed(
            "/mcp does not serve another site's page. Call it with no `Origin`, or from this server's own.",
            code="foreign_origin",
        )


def _is_own(origin: str, request: Request, settings: Settings) -> bool:
    try:
        parts = urlsplit(origin.lower())
    except ValueError:
        return False
    if parts.scheme not in ("http", "https") or not parts.hostname:
        return False
    if _is_loopback(parts.hostname):
        return True
    # A page that points its own name at this machine names itself in `Host` too. It cannot do so over TLS.
    if parts.scheme == "http" and _is_loopback(settings.host):
        return False
    default_port = ":443" if parts.scheme == "https" else ":80"
    hosts = (request.headers.get(name, "").partition(",")[0] for name in ("host", "x-forwarded-host"))
    return parts.netloc.removesuffix(default_port) in (
        host.lower().removesuffix(default_port) for host in hosts
    )


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
