"""`postroom serve`: one producer."""

import asyncio
import gc
import resource
import socket
from contextlib import suppress

import uvicorn
import uvloop

from postroom.core.config.settings import Settings
from postroom.core.errors import PostroomError, SetupError
from postroom.core.pipeline import processes
from producer import app
from producer.lags import SAMPLE_SECONDS
from producer.services import Services

DEFAULT_PORT = 8700


class _Server(uvicorn.Server):
    def __init__(self, config: uvicorn.Config, services: Services) -> None:
        super().__init__(config)
        self._services = services

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        # uvicorn waits for open requests before it ends the app, and a wait would outlast its patience.
        await self._services.journal.doorbell.close()
        await super().shutdown(sockets)


def main(settings: Settings) -> None:
    for name in ("journal_url", "broker_url", "operator_token"):
        settings.require(name)
    try:
        processes.check_broker(settings)
    except SetupError as error:
        # Acks need no broker, so one that only refuses the password is left for status to name.
        if error.code == "broker_unfit":
            raise
    journal = processes.await_journal(settings, create=True)
    journal.close()
    _allow_many_connections()
    uvloop.run(_serve(settings, journal.id))


async def _serve(settings: Settings, journal_id: str) -> None:
    services = Services.build(settings, journal_id)
    config = uvicorn.Config(
        app.create(services),
        http="httptools",
        ws="none",
        proxy_headers=False,  # app.py reads them, for every request but a send.
        server_header=False,
        log_config=None,
        access_log=False,
        timeout_keep_alive=75,
        timeout_graceful_shutdown=3,
    )
    server = _Server(config, services)
    # The collector need not walk what the imports made, nor start just because a few requests are in progress.
    gc.freeze()
    gc.set_threshold(10_000)
    guard = asyncio.create_task(_guard(services, server))
    await server.serve([_listen(settings)])
    if guard.done():
        raise guard.result()
    guard.cancel()


def _allow_many_connections() -> None:
    """Each waiter holds a socket, and the usual soft limit is 1,024 or less."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    for wanted in (65536, 10240, hard):
        with suppress(ValueError, OSError):
            resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, wanted), hard))
            return


def _listen(settings: Settings) -> socket.socket:
    address = (settings.host, DEFAULT_PORT if settings.port is None else settings.port)
    try:
        return socket.create_server(address, family=socket.AF_INET6 if ":" in address[0] else socket.AF_INET)
    except OSError as error:
        raise SetupError(
            f"Cannot listen: {error.strerror}. Check POSTROOM_HOST and POSTROOM_PORT."
        ) from error


async def _guard(services: Services, server: uvicorn.Server) -> SetupError:
    """Sample the lags, and stop once the Redis holds another journal. Each request checks that too."""
    while True:
        await asyncio.sleep(SAMPLE_SECONDS)
        try:
            await services.lags.sample(services.journal)
        except SetupError as error:
            server.should_exit = True
            return error
        except PostroomError:
            continue


processes.run(main)
