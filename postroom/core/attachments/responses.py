"""The answers about attachments."""

from typing_extensions import TypedDict


class Attachment(TypedDict):
    id: str
    name: str
    size: int
    sha256: str
