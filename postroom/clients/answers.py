"""The types of the API's answers, loaded only if something evaluates the clients' annotations.

Building them takes a tenth of a short command's time, and at run time the answers are plain dicts.
"""

import importlib
import os
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from postroom.core.agents.responses import Agent, Credentials, Permissions, Roster
    from postroom.core.attachments.responses import Attachment
    from postroom.core.groups.responses import Group
    from postroom.core.mailbox.responses import (
        Attached,
        Context,
        Filters,
        Found,
        Marked,
        Message,
        Page,
        Retracted,
        Sent,
        Task,
        TopicMail,
        Topics,
        Waited,
    )
    from postroom.core.pipeline.responses import DeadLetter, Job, Jobs, Retried, Status
    from postroom.core.reservations.responses import Reservation, Reserved
    from postroom.core.retention.responses import Erased
    from postroom.core.webhooks.responses import Webhook, Webhooks
    from postroom.core.work.responses import Board, Claimed

    # A file's path, or what `upload` gave.
    Attachable = str | os.PathLike[str] | Attachment
else:

    def __getattr__(name):
        if name == "Attachable":
            return str | os.PathLike[str] | __getattr__("Attachment")
        if name in __all__:
            for feature in (
                "mailbox",
                "agents",
                "pipeline",
                "webhooks",
                "work",
                "reservations",
                "groups",
                "retention",
            ):
                responses = importlib.import_module(f"postroom.core.{feature}.responses")
                if hasattr(responses, name):
                    return getattr(responses, name)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


__all__ = [
    "Agent",
    "Attachable",
    "Attached",
    "Attachment",
    "Board",
    "Claimed",
    "Context",
    "Credentials",
    "DeadLetter",
    "Erased",
    "Filters",
    "Found",
    "Group",
    "Job",
    "Jobs",
    "Marked",
    "Message",
    "Page",
    "Permissions",
    "Reservation",
    "Reserved",
    "Retracted",
    "Retried",
    "Roster",
    "Sent",
    "Status",
    "Task",
    "TopicMail",
    "Topics",
    "Waited",
    "Webhook",
    "Webhooks",
]
