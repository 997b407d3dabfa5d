"""Celery's configuration, shared by those who send tasks and those who run them."""

import ssl
from typing import Any

from celery import Celery
from kombu.exceptions import ChannelError, OperationalError
from kombu.utils.url import parse_url
from redis import RedisError

from postroom.core.config.settings import Settings
from postroom.core.journal import failures
from postroom.core.pipeline.queues import task_name


def celery_app(settings: Settings) -> Celery:
    url = settings.require("broker_url")
    app = Celery("postroom", broker=url, set_as_current=False)
    app.conf.update(
        broker_use_ssl=_tls_options(url),
        # The journal's pending list owns the work, and the relay does every retry. Celery need keep nothing.
        task_ignore_result=True,
        task_publish_retry=False,
        broker_connection_retry_on_startup=True,
        broker_connection_max_retries=None,
        broker_transport_options={
            "global_keyprefix": settings.key_prefix,
            "ack_emulation": False,
            "socket_timeout": 5,
            "socket_connect_timeout": 3,
            "max_retries": 0,
        },
        # The relay bounds what is in flight. With a limit here too, the threads pool sleeps between tasks.
        worker_prefetch_multiplier=0,
        worker_send_task_events=True,
        worker_hijack_root_logger=False,
        worker_redirect_stdouts=False,
    )
    return app


def _tls_options(url: str) -> dict[str, Any] | None:
    """Given none, kombu checks no certificate. Flower reads these, and not the URL's."""
    if not url.lower().startswith("rediss:"):
        return None
    return {"ssl_cert_reqs": ssl.CERT_REQUIRED, **parse_url(url).get("ssl", {})}


def enqueue(app: Celery, task: str, *args: object, queue: str, expires_seconds: float) -> None:
    """Flower shows a task's arguments, so they are ids and never text."""
    try:
        app.send_task(task_name(task), args, queue=queue, expires=expires_seconds, ignore_result=True)
    # kombu wraps a connection's errors in its own, and lets some of the driver's through. Any other is a bug.
    except (OperationalError, ChannelError, RedisError, OSError) as error:
        raise failures.down("broker", error) from error
