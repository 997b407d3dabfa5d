"""What a run of retention answers."""

from typing_extensions import TypedDict


class Erased(TypedDict):
    """The messages that were erased, or in a dry run would be, and the bytes of their texts and attachments.

    `kept` counts those from before that time which stay, for work that is open or has ended since.
    """

    dry_run: bool
    before: str
    messages: int
    bytes: int
    kept: int
