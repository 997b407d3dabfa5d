"""Which hosts are called without the environment's proxy. Light to import."""

from urllib.parse import urlsplit


def is_local(url: str) -> bool:
    """Whether the host means something only on this machine or its network, as a container's name does.

    A proxy could not reach it, and must not see the key that goes with the request.
    """
    host = (urlsplit(url).hostname or "").rstrip(".")
    if ":" in host:
        return host == "::1"
    if host.replace(".", "").isdecimal():
        return host.startswith("127.")
    return "." not in host or host.endswith((".localhost", ".local", ".svc"))
