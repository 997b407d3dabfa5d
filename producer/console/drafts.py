"""A message that is being written. It lives in its form, which every button sends and gets back."""

import uuid
from collections.abc import AsyncIterator

from starlette.datastructures import MultiDict, UploadFile

from postroom.core.agents import roster
from postroom.core.attachments import uploads
from postroom.core.errors import PostroomError
from postroom.core.groups import membership
from postroom.core.model import limits
from producer.console.visits import Visit

_PART_BYTES = 256 * 1024


def is_begun(form: MultiDict) -> bool:
    return any(form.get(name, "").strip() for name in ("body", "to", "cc", "attached", "deliver_at"))


def idempotency_key(visit: Visit) -> str:
    """A form that is sent twice stores one message. After a refusal its text will change, so it needs a new key."""
    unconfirmed = visit.error and visit.error.code == "unconfirmed"
    return (unconfirmed and visit.form.get("idempotency_key")) or uuid.uuid4().hex


async def upload_files(visit: Visit) -> None:
    """No page can fill a file field again. So each file is stored at once, and is `attached` as `ID NAME`."""
    count = len(visit.files) + len(visit.form.getlist("attached"))
    limits.check(visit.journal.settings, "max_attachments", "The number of files", count, "Choose fewer.")
    refused = []
    for file in visit.files:
        name, content = (
            file.filename or "",
            uploads.Content(file.size, visit.services.pace.paced(_parts(file))),
        )
        try:
            stored = await uploads.upload(visit.call, name, content, visit.services.arriving)
        except PostroomError as error:
            refused.append(PostroomError(f"{name} is not attached. {error.detail}", status=error.status))
        else:
            visit.form.append("attached", f"{stored['id']} {name}")
    if refused:
        raise PostroomError(" ".join(error.detail for error in refused), status=refused[0].status)


async def addresses(visit: Visit) -> list[str]:
    """To suggest in a field. They can go missing, since what a person wrote must come back in an outage too."""
    try:
        agents = await roster.list_agents(visit.call, roster.RosterRequest(project="*"))
        groups = await membership.list_groups(visit.call, membership.ListRequest(project="*"))
    except PostroomError:
        return []
    enabled = (agent["name"] for agent in agents["agents"] if not agent["disabled"])
    return [*enabled, *(group["address"] for group in groups["groups"])]


async def _parts(file: UploadFile) -> AsyncIterator[bytes]:
    while part := await file.read(_PART_BYTES):
        yield part
