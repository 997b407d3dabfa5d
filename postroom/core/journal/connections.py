"""How Postroom connects to either Redis."""

import re
import ssl
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import redis
import redis.asyncio
from redis.asyncio.retry import Retry as AsyncRetry
from redis.backoff import NoBackoff
from redis.retry import Retry

from postroom.core.errors import SetupError
from postroom.core.journal import failures

_OPTIONS: dict[str, Any] = {"protocol": 2, "socket_connect_timeout": 3, "socket_keepalive": True}


def connect(url: str, *, timeout_seconds: float = 15) -> redis.Redis:
    """A client that never repeats a command: a retry after a lost reply would run it twice."""
    return redis.Redis.from_url(
        _respelt(url), retry=Retry(NoBackoff(), 0), socket_timeout=timeout_seconds, **_OPTIONS
    )


def connect_async(url: str) -> redis.asyncio.Redis:
    """The same for asyncio. It has no timeout, as each caller sets one for its whole exchange."""
    client: redis.asyncio.Redis = redis.asyncio.Redis.from_url(
        _respelt(url),
        retry=AsyncRetry(NoBackoff(), 0),
        socket_timeout=None,
        max_connections=10_000,
        **_OPTIONS,
    )
    return client


def _respelt(url: str) -> str:
    """Celery's manual writes `ssl_cert_reqs=CERT_NONE`, and redis-py knows only `none`."""
    return re.sub(r"(?<=[?&]ssl_cert_reqs=)CERT_(\w+)", lambda found: found[1].lower(), url)


@contextmanager
def translated(role: str) -> Iterator[None]:
    """Turn the driver's errors into ours. `role` is `journal` or `broker`."""
    try:
        yield
    except redis.AuthenticationError as error:
        raise SetupError(f"The {role} refused the password. Check POSTROOM_{role.upper()}_URL.") from error
    except (redis.RedisError, OSError) as error:
        if isinstance(cause := error.__context__, ssl.SSLCertVerificationError):
            raise SetupError(
                f"The {role}'s certificate does not verify ({cause.verify_message.rstrip('.')}). Name its authority "
                f"in POSTROOM_{role.upper()}_URL with `?ssl_ca_certs=FILE`, or turn the check off with "
                "`?ssl_cert_reqs=none`.",
                code=f"{role}_unfit",
            ) from error
        raise failures.down(role, reply_of(error)) from error


def reply_of(error: Exception) -> str:
    """The error as Redis gave it. redis-py cuts off the codes that it has a class for."""
    code, text = getattr(error, "status_code", None), str(error)
    return f"{code} {text}" if code and not text.startswith(code) else text
