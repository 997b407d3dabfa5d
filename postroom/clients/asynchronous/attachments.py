"""The clients' methods for attachments. No file is ever held in memory whole."""

from __future__ import annotations

import io
import os
from asyncio import sleep
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import IO, Any, cast

from postroom.clients import answers, files, policy
from postroom.clients.asynchronous.connection import _AsyncConnection
from postroom.clients.policy import message_path, segment
from postroom.core.errors import InvalidRequest, PostroomError, TryLater, Unconfirmed

_CHUNK_BYTES = 2**18


class _AsyncAttachments(_AsyncConnection):
    async def upload(
        self, source: files.FilePath | bytes | IO[bytes], name: str | None = None
    ) -> answers.Attachment:
        """Store a file, for a `send` within a day. Bytes, or an open file that can seek, need a `name`."""
        if isinstance(source, str | os.PathLike):
            with files.open_regular(files.expanded(source)) as file:
                return await self.upload(file, name or Path(source).name)
        if not name:
            raise InvalidRequest("Give the attachment a `name`.")
        content = io.BytesIO(source) if isinstance(source, bytes | bytearray) else source
        if isinstance(content, io.TextIOBase):
            raise InvalidRequest(f"Cannot attach {name[:100]!r}: it is open as text. Open it with 'rb'.")
        start, retries = content.tell(), policy.Retries(self._retry_seconds, repeatable=True)
        # A log may grow meanwhile, so only what it holds now is sent.
        size = content.seek(0, os.SEEK_END) - start
        while True:
            content.seek(start)
            try:
                return cast("answers.Attachment", await self._post(content, size, name))
            except Unconfirmed as error:
                # An upload that no message names is dropped, so there is no doubt to resolve.
                failure = TryLater(
                    f"The upload of {name!r} got no answer, and no message was sent. Try again."
                )
                failure.__cause__ = error
            except TryLater as error:
                failure = self._explained(error)
            except InvalidRequest as error:
                detail = f"Cannot attach {name[:100]!r}. {error.detail}"
                raise InvalidRequest(
                    detail, code=error.code, status=error.status, extra=error.extra
                ) from None
            await sleep(retries.pause_after(failure))

    async def download(
        self, message_id: str | int, attachment: answers.Attachment | str
    ) -> AsyncIterator[bytes]:
        """An attachment's bytes, in pieces. Give it as the message lists it, or by its id or name.

        A broken download is resumed. If the bytes do not have the listed `sha256`, the end raises PostroomError.
        """
        import hashlib

        listed = await self._listed(message_id, attachment)
        path = f"/v1{message_path(message_id)}/attachments/{segment(listed['id'])}"
        digest, received = hashlib.sha256(), 0
        retries = policy.Retries(self._retry_seconds, repeatable=True)
        while True:
            before = received
            try:
                async for chunk in self._get(path, received):
                    digest.update(chunk)
                    received += len(chunk)
                    yield chunk
                break
            except TryLater as error:
                if received > before:
                    retries = policy.Retries(self._retry_seconds, repeatable=True)
                await sleep(retries.pause_after(self._explained(error)))
        if digest.hexdigest() != listed["sha256"]:
            raise PostroomError(
                f"{listed['name']!r} arrived damaged: its sha256 is not the one that was sent. Try again, and "
                "then run `postroom verify`.",
                code="damaged_attachment",
            )

    async def save(
        self, message_id: str | int, attachment: answers.Attachment | str, folder: files.FilePath = "."
    ) -> Path:
        """Download it whole to a new file in `folder`, and give its path. No file is overwritten."""
        listed, place = await self._listed(message_id, attachment), files.expanded(folder)
        with files.opened_folder(place) as descriptor, files.staging() as content:
            async for chunk in self.download(message_id, listed):
                content.write(chunk)
            return place / files.write_new(
                content, descriptor, files.numbered(files.safe_name(listed["name"]))
            )

    async def _upload_ids(self, given: answers.Attachable | Sequence[answers.Attachable]) -> list[str]:
        """Every path is opened before any is uploaded."""
        items = [given] if isinstance(given, str | bytes | os.PathLike | Mapping) else list(given)
        if not all(isinstance(item, str | os.PathLike | Mapping) for item in items):
            raise InvalidRequest(
                "Give `attachments` paths, or what `upload` gave, which also takes bytes and open files."
            )
        with ExitStack() as stack:
            opened = {
                place: stack.enter_context(files.open_regular(files.expanded(item)))
                for place, item in enumerate(items)
                if isinstance(item, str | os.PathLike)
            }
            uploads = [
                await self.upload(opened[place], Path(item).name)
                if isinstance(item, str | os.PathLike)
                else item
                for place, item in enumerate(items)
            ]
        return [upload["id"] for upload in uploads]

    async def _listed(
        self, message_id: str | int, attachment: answers.Attachment | str
    ) -> answers.Attachment:
        if not isinstance(attachment, str):
            return attachment
        message = await self._call("GET", message_path(message_id), query={"body_limit": 0})
        return policy.one_attachment(message, attachment)

    async def _post(self, content: IO[bytes], size: int, name: str) -> Any:
        import httpx2

        async def chunks() -> AsyncIterator[bytes]:
            left = size
            while left:
                if not (chunk := content.read(min(left, _CHUNK_BYTES))):
                    raise InvalidRequest("It shrank while it was uploaded.")
                left -= len(chunk)
                yield chunk

        try:
            response = await self._pool().post(
                "/v1/attachments",
                # A file's name need not be UTF-8.
                params={"name": name.encode(errors="replace").decode()},
                content=chunks(),
                headers=self._headers
                | {"Content-Type": "application/octet-stream", "Content-Length": str(size)},
                timeout=policy.TIMEOUT_SECONDS,
            )
        except httpx2.TransportError as error:
            raise self._unanswered("POST", error) from error
        return policy.result(f"{self.url}/v1/attachments", response.status_code, response.content)

    async def _get(self, path: str, offset: int) -> AsyncIterator[bytes]:
        import httpx2

        headers = self._headers | ({"Range": f"bytes={offset}-"} if offset else {})
        try:
            async with self._pool().stream(
                "GET", path, headers=headers, timeout=policy.TIMEOUT_SECONDS
            ) as response:
                if response.status_code != (206 if offset else 200):
                    raise policy.refusal(self.url + path, response.status_code, await response.aread())
                async for chunk in response.aiter_bytes():
                    yield chunk
        except httpx2.TransportError as error:
            raise self._unanswered("GET", error) from error
