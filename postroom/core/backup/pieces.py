"""An upload's bytes for an export, a piece at a time."""

import base64

from pydantic import Field

from postroom.core.attachments import files
from postroom.core.attachments.scripts import find_uploads
from postroom.core.backup.responses import Piece
from postroom.core.model.fields import Request, Text
from postroom.core.operation import Call, Who, operation


class PieceRequest(Request):
    number: int = Field(0, ge=0, lt=2**31)


@operation("GET /v1/journal/uploads/{id}", who=Who.OPERATOR)
async def read_upload_piece(call: Call, id: Text, request: PieceRequest) -> Piece:
    """One piece of an upload that the journal has recorded, for an export (operator)."""
    # A purged upload may still be in the database, if that was down.
    if not await _kept(call, id):
        return {"upload": id, "gone": "dropped"}
    database = call.require_database()
    try:
        name, data = await database.read(files.read_with_name, id, request.number)
    except files.Lost:
        return {"upload": id, "gone": "lost" if await _kept(call, id) else "dropped"}
    return {"upload": id, "name": name, "data": base64.b64encode(data).decode()}


async def _kept(call: Call, id: str) -> bool:
    return bool((await call.read(find_uploads(ids=[id]))).result)
