"""JSON-RPC on standard input and output: a message a line, and a task for each request."""

import asyncio
import json
import os
import threading
import traceback
from collections.abc import Awaitable, Callable
from contextlib import suppress

from postroom.integrations.proxy import protocol
from postroom.integrations.proxy.protocol import Json, RpcError

# How long the requests under way may take once the input has ended, as it does at once in a shell's pipe.
_CLOSING_SECONDS = 5


class Connection:
    def __init__(self, answer: Callable[[str, Json], Awaitable[Json]]) -> None:
        self._answer = answer
        self._lines: asyncio.Queue[bytes | None] = asyncio.Queue()
        self._requests: dict[asyncio.Task[None], Json] = {}

    async def serve(self) -> None:
        """Returns when the client has gone. What still runs then is the caller's to cancel."""
        threading.Thread(target=self._read, args=(asyncio.get_running_loop(),), daemon=True).start()
        while (line := await self._lines.get()) is not None:
            if line.strip():
                self._receive(line)
        if brief := [task for task, request in self._requests.items() if not _is_wait(request)]:
            await asyncio.wait(brief, timeout=_CLOSING_SECONDS)

    def _read(self, loop: asyncio.AbstractEventLoop) -> None:
        """On a thread, since asyncio cannot watch a file, and would make a shared terminal non-blocking."""
        # RuntimeError is that of a loop which has closed meanwhile.
        with suppress(RuntimeError):
            # Not sys.stdin, whose lock the interpreter needs as it exits.
            with suppress(OSError), open(0, "rb", closefd=False) as lines:
                for line in lines:
                    loop.call_soon_threadsafe(self._lines.put_nowait, line)
            loop.call_soon_threadsafe(self._lines.put_nowait, None)

    def _receive(self, line: bytes) -> None:
        try:
            message = json.loads(line.decode(errors="replace"))
        except (ValueError, RecursionError):
            self._refuse(None, protocol.PARSE_ERROR, "The line is not valid JSON.")
            return
        if not isinstance(message, dict):
            self._refuse(None, protocol.INVALID_REQUEST, "Send one JSON-RPC object on each line.")
        elif "method" not in message and message.keys() & {"result", "error"}:
            # Refusing an answer could start an endless exchange of errors.
            return
        elif not _is_request(message):
            request_id = message["id"] if _is_id(message.get("id")) else None
            self._refuse(request_id, protocol.INVALID_REQUEST, "This is not a JSON-RPC 2.0 request.")
        elif "id" in message:
            task = asyncio.create_task(self._respond(message))
            self._requests[task] = message
            task.add_done_callback(self._requests.pop)
        elif message["method"] == "notifications/cancelled":
            for task, request in self._requests.items():
                if request["id"] == _params(message).get("requestId"):
                    task.cancel()

    async def _respond(self, request: Json) -> None:
        try:
            self._write(
                {"id": request["id"], "result": await self._answer(request["method"], _params(request))}
            )
        except RpcError as error:
            self._write({"id": request["id"], "error": error.error})
        except Exception:
            traceback.print_exc()
            self._refuse(
                request["id"], protocol.INTERNAL_ERROR, "The proxy failed. Its standard error says why."
            )

    def _refuse(self, request_id: object, code: int, message: str) -> None:
        self._write({"id": request_id, "error": RpcError(code, message).error})

    def _write(self, message: Json) -> None:
        rest = memoryview(protocol.encode(message) + b"\n")
        try:
            while rest:
                rest = rest[os.write(1, rest) :]
        except OSError:
            self._lines.put_nowait(None)


def _is_id(value: object) -> bool:
    return type(value) in (str, int)


def _is_request(message: Json) -> bool:
    return (
        message.get("jsonrpc") == "2.0"
        and isinstance(message.get("method"), str)
        and isinstance(message.get("params"), dict | None)
        and _is_id(message.get("id", 0))
    )


def _params(request: Json) -> Json:
    return request.get("params") or {}


def _is_wait(request: Json) -> bool:
    return _params(request).get("name") == "wait_for_messages"
