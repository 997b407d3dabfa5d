"""This folder's Lua scripts. Each file's header says what its arguments and its result mean."""

from collections.abc import Sequence
from typing import TypedDict

from postroom.core.attachments.responses import Attachment
from postroom.core.journal.script import script


class Quota(TypedDict):
    bytes: int
    count: int


class Upload(TypedDict):
    seq: int
    id: str
    owner: str
    size: int
    sha256: str


@script("attachments/check_upload.lua")
def check_upload(*, size: int, quota: Quota) -> int: ...


@script("attachments/record_upload.lua")
def record_upload(
    *, id: str, size: int, sha256: str, quota: Quota, keep_ms: int, sends_per_minute: int
) -> None: ...


@script("attachments/list_attachments.lua")
def list_attachments(*, id: str) -> Sequence[Attachment]: ...


@script("attachments/find_uploads.lua")
def find_uploads(*, ids: Sequence[str], erasing: bool = False) -> Sequence[str]: ...


@script("attachments/list_uploads.lua")
def list_uploads(*, after: int) -> Sequence[Upload]: ...


@script("attachments/list_erasing.lua")
def list_erasing() -> Sequence[str]: ...


@script("attachments/note_erased.lua")
def note_erased(*, ids: Sequence[str]) -> None: ...
