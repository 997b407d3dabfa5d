"""Celery's configuration, shared by those who send tasks and those who run them."""

from celery import Celery

from postroom.core.config.settings import Settings
from postroom.core.errors import TryLater
from postroom.core.pipeline.queues import task_name


def celery_app(settings: Settings) -> Celery:
    app = Celery("postroom", broker=settings.require("broker_url"), set_as_current=False)
    app.conf.update(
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


def enqueue(app: Celery, task: str, *args: object, queue: str, expires_seconds: float) -> None:
    """Flower shows a task's arguments, so they are ids and never text."""
    try:
        app.send_task(task_name(task), args, queue=queue, expires=expires_seconds, ignore_result=True)
    except Exception as error:  # kombu raises its own errors, and lets the driver's through too.
        raise TryLater(f"The broker is not available ({error}). Try again.", code="broker_down") from error
