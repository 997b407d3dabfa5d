"""The answers from which an export is made."""

from typing import Literal, NotRequired

from typing_extensions import TypedDict


class Piece(TypedDict):
    """An upload's name and some of its bytes, in base64, or else why they are gone."""

    upload: str
    name: NotRequired[str]
    data: NotRequired[str]
    gone: NotRequired[Literal["dropped", "lost"]]
