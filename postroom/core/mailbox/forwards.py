"""What a forward shows of the messages that it points to."""

from postroom.core.attachments.responses import Attachment
from postroom.core.mailbox.stored import StoredMessage
from postroom.core.model import times


def section(one: StoredMessage, *, sender: str, subject: str, body: str) -> str:
    """The text that follows a forward's own body, for one message of its chain."""
    if one.retracted:
        return "\n\n--- Forwarded message: [retracted]"
    heading = f"--- Forwarded message from {sender}, {times.rfc3339(one.sent_at_ms)}"
    return f"\n\n{heading}\nSubject: {subject}\n\n{body}"


def joined(own: str, sections: list[str]) -> str:
    return own + "".join(sections) if own else "".join(sections).lstrip("\n")


def whole_body(message: StoredMessage) -> str:
    """The body with all that it forwards, for no reader in particular."""
    sections = [
        section(one, sender=one.sender, subject=one.subject, body=one.body) for one in message.forwarded
    ]
    return joined(message.body, sections)


def all_attachments(message: StoredMessage) -> list[Attachment]:
    """Its own and then those that it forwards, each once."""
    return list(
        {each["id"]: each for one in (message, *message.forwarded) for each in one.attachments}.values()
    )
