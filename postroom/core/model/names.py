"""Names and ids: from what people type, to their one spelling."""

import re

BROADCAST = "*"
ME = "@me"
# The sender of the notices that no agent caused, such as an expiry.
SYSTEM = "postroom"

_NAME = re.compile(r"[a-z0-9][a-z0-9._-]{0,63}")
_SEQ = re.compile(r"#?\s*([0-9]{1,13})")
_KEYED_TICKET = re.compile(r"[A-Za-z][A-Za-z0-9]*-\d+")


def agent_name(typed: str) -> str:
    name = typed.strip().lower().removeprefix("agent:").removeprefix("@")
    if not _NAME.fullmatch(name):
        raise ValueError(
            f"{typed[:80]!a} is not a name: use up to 64 of a to z, 0 to 9, '.', '_' and '-', "
            "starting with a to z or a digit"
        )
    return name


def agent_or_me(typed: str) -> str:
    name = agent_name(typed)
    return ME if name == "me" else name


def address(typed: str) -> str:
    return BROADCAST if typed.strip().lower() in ("*", "agent:*") else agent_or_me(typed)


def message_id(typed: str) -> str:
    """The one spelling of an id, or of a seq. Other text becomes an id that no message has, so it is not found."""
    if seq := _SEQ.fullmatch(typed.strip()):
        return str(int(seq[1]))
    # Imported late, since the hooks need only this module's names, and must start quickly.
    import uuid

    try:
        return f"MESSAGE:{uuid.UUID(typed.strip().lower().removeprefix('message:'))}"
    except ValueError:
        return f"MESSAGE:{typed.strip().removeprefix('MESSAGE:')[:64]!a}"


def concept_id(label: str) -> str:
    return " ".join(label.split()).casefold()


def ticket_id(label: str) -> str:
    return label.upper() if _KEYED_TICKET.fullmatch(label) else concept_id(label)
