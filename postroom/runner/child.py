"""One run of the command. Whatever the command does, its output is bounded and it can be ended."""

import asyncio
import os
import signal
import subprocess
from collections.abc import AsyncIterator, Callable, Iterator, Mapping, Sequence
from contextlib import asynccontextmanager, closing, contextmanager, suppress
from typing import cast

import psutil

from postroom.core.config.settings import Settings
from postroom.core.errors import SetupError
from postroom.stack.processes import signal_group

# It reads a process group, and ends that group when its input closes: so it acts even if the runner is killed.
# Its grace is shorter than the least lease.
_GUARD = 'read group || exit; read _; kill -s TERM -- "-$group"; sleep 0.3; kill -s KILL -- "-$group"'
# How long output may still come after the command's exit, as from a filter that it started.
_DRAIN_SECONDS = 1
_STDOUT, _STDERR = 1, 2


class Child(asyncio.SubprocessProtocol):
    """It keeps the start and the end of standard output, and the end of standard error."""

    def __init__(self, settings: Settings) -> None:
        self.stdout, self.stdout_bytes = bytearray(), 0
        self.stdout_end = bytearray()
        self.stderr, self.stderr_bytes = bytearray(), 0
        # Negative for a signal.
        self.exit_code: int | None = None
        self.exited = asyncio.Event()
        self._settings = settings
        self._open_pipes, self._drained = {_STDOUT, _STDERR}, asyncio.Event()

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast("asyncio.SubprocessTransport", transport)

    def pipe_data_received(self, fd: int, data: bytes) -> None:
        if fd == _STDOUT:
            self.stdout += data[: self._settings.max_body_bytes - len(self.stdout)]
            self.stdout_end = (self.stdout_end + data)[-self._settings.run_stderr_bytes :]
            self.stdout_bytes += len(data)
        else:
            self.stderr = (self.stderr + data)[-self._settings.run_stderr_bytes :]
            self.stderr_bytes += len(data)

    def pipe_connection_lost(self, fd: int, exc: Exception | None) -> None:
        self._open_pipes.discard(fd)
        if not self._open_pipes:
            self._drained.set()

    def process_exited(self) -> None:
        self.exit_code = self._transport.get_returncode()
        self.exited.set()

    async def end(self) -> None:
        """Ask it to stop if it still runs, and then kill all that is left of it."""
        group, descendants = self._transport.get_pid(), []
        try:
            if not self.exited.is_set():
                # Some clients run their tools in process groups of their own.
                with suppress(psutil.Error):
                    descendants = psutil.Process(group).children(recursive=True)
                signal_group(group, signal.SIGTERM)
                signal_group(group, signal.SIGCONT)
                await _at_most(self._settings.run_grace_seconds, self.exited)
            if self.exited.is_set():
                await _at_most(_DRAIN_SECONDS, self._drained)
        finally:
            signal_group(group, signal.SIGKILL)
            for process in descendants:
                with suppress(psutil.Error):
                    process.kill()
        await self.exited.wait()


@asynccontextmanager
async def running(
    command: Sequence[str], environment: Mapping[str, str], text: str, settings: Settings
) -> AsyncIterator[Child]:
    """Runs the command with that input, and leaves none of it running. Raises SetupError if it cannot start."""
    with _guard() as watch_over:
        with _starting(command[0]):
            # In a session of its own it has no terminal to ask on, and hears of Ctrl-C only from the runner.
            transport, child = await asyncio.get_running_loop().subprocess_exec(
                lambda: Child(settings), *command, env=environment, start_new_session=True
            )
        with closing(transport):
            watch_over(transport.get_pid())
            stdin = cast("asyncio.WriteTransport", transport.get_pipe_transport(0))
            stdin.write(text.encode(errors="replace"))
            stdin.close()
            try:
                yield child
            finally:
                await child.end()
                if stdin.get_write_buffer_size():
                    stdin.abort()


@contextmanager
def _guard() -> Iterator[Callable[[int], object]]:
    with _starting("/bin/sh"):
        guard = subprocess.Popen(
            ["/bin/sh", "-c", _GUARD],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            env={"PATH": os.defpath},
            start_new_session=True,
        )
    with guard:
        assert guard.stdin
        pipe = guard.stdin.fileno()
        try:
            yield lambda group: os.write(pipe, b"%d\n" % group)
        finally:
            guard.kill()


@contextmanager
def _starting(program: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise SetupError(
            f"Cannot start {program}: {error.strerror}. If it is a script, check its #! line."
        ) from error


async def _at_most(seconds: float, event: asyncio.Event) -> None:
    with suppress(TimeoutError):
        async with asyncio.timeout(seconds):
            await event.wait()
