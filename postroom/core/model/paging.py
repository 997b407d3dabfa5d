"""The fields with which a request asks for a page."""

from pydantic import Field

from postroom.core.model.fields import Limit, Request


class Cursor(Request):
    cursor: str | None = Field(None, pattern=r"^[0-9]{0,13}$")


class Paging(Cursor):
    limit: Limit | None = None
