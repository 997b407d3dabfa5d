"""How each service process starts."""

import logging
import sys
import time
import warnings
from collections.abc import Callable
from contextlib import suppress

from postroom.core.config import settings as settings_module
from postroom.core.config.settings import Settings
from postroom.core.errors import PostroomError, TryLater
from postroom.core.journal import connections, requirements
from postroom.core.journal.blocking import Journal
from postroom.core.journal.upgrade import upgrade

log = logging.getLogger("postroom")


def run(main: Callable[[Settings], None]) -> None:
    """Run a service. An error of ours ends it with one line, which names the cause and what to do."""
    logging.basicConfig(level=logging.WARNING, format="%(asctime)s %(levelname)s %(name)s %(message)s")
    # Celery warns at length about root, which is a danger only with pickle. Tasks here are JSON.
    warnings.filterwarnings("ignore", message=".*superuser privileges")
    log.setLevel(logging.INFO)
    try:
        main(settings_module.load())
    except PostroomError as error:
        sys.exit(error.detail)
    except KeyboardInterrupt:
        sys.exit(130)


def check_broker(settings: Settings) -> None:
    """Refuse a broker that is unfit. One that is down is not waited for, and status names whatever it does later."""
    with suppress(TryLater), connections.connect(settings.require("broker_url"), timeout_seconds=3) as client:
        requirements.check_broker(client, settings.key_prefix)


def await_journal(settings: Settings, *, create: bool = False) -> Journal:
    """Open the journal and upgrade it if need be, waiting for as long as its Redis is down or loading."""
    said = None
    while True:
        try:
            journal = Journal.open(settings, create=create)
            upgrade(journal)
            return journal
        except TryLater as error:
            if error.detail != said:
                log.warning("waiting_for_journal %s", said := error.detail)
            time.sleep(0.1)
