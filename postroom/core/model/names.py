"""Names and ids: from what people type, to their one spelling."""

import re

BROADCAST = "*"
ME = "@me"
# The sender of the notices that no agent caused, such as an expiry.
SYSTEM = "postroom"
# The project of every name that is stored without one.
DEFAULT_PROJECT = "default"
# Starts a group's address.
GROUP = "group:"

_WORD = "[a-z0-9][a-z0-9._-]{0,63}"
_RULE = "use up to 64 of a to z, 0 to 9, '.', '_' and '-', starting with a to z or a digit"
_PROJECT = re.compile(_WORD)
_NAME = re.compile(f"{_WORD}(?:@{_WORD})?")
_SEQ = re.compile(r"#?\s*([0-9]{1,13})")
_KEYED_TICKET = re.compile(r"[A-Za-z][A-Za-z0-9]*-\d+")


def agent_name(typed: str) -> str:
    """`coder` or `coder@shop`. Which agent a bare name means depends on who says it."""
    name = typed.strip().lower().removeprefix("agent:").removeprefix("@")
    if not _NAME.fullmatch(name):
        raise ValueError(f"{typed[:80]!a} is not a name: {_RULE}")
    return name


def project_name(typed: str) -> str:
    name = typed.strip().lower().removeprefix("@")
    if not _PROJECT.fullmatch(name):
        raise ValueError(f"{typed[:80]!a} is not a project's name: {_RULE}")
    return name


def project_or_all(typed: str) -> str:
    return BROADCAST if typed.strip() == BROADCAST else project_name(typed)


def group_address(typed: str) -> str:
    """`group:reviewers` or `group:reviewers@shop`, from a group's name or address."""
    name = typed.strip().lower().removeprefix(GROUP).strip()
    if not _NAME.fullmatch(name):
        raise ValueError(f"{typed[:80]!a} is not a group's name: {_RULE}")
    return GROUP + name


def agent_or_me(typed: str) -> str:
    name = agent_name(typed)
    return ME if name == "me" else name


def mailbox(typed: str) -> str:
    return group_address(typed) if is_group(typed.strip().lower()) else agent_or_me(typed)


def address(typed: str) -> str:
    name = typed.strip().lower().removeprefix("agent:")
    if name.startswith("*@"):
        return f"*@{project_name(name[2:])}"
    return BROADCAST if name == BROADCAST else mailbox(typed)


def is_group(address: str) -> bool:
    return address.startswith(GROUP)


def is_broadcast(address: str) -> bool:
    return address.startswith(BROADCAST)


def stored(name: str) -> str:
    """A full name as the journal has it: bare, in the default project."""
    return name.removesuffix(f"@{DEFAULT_PROJECT}")


def within(name: str, project: str) -> str:
    """The stored name that `name` means in a project."""
    return stored(name if "@" in name else f"{name}@{project}")


def project_of(name: str) -> str:
    """The project of a stored or a full name."""
    return name.partition("@")[2] or DEFAULT_PROJECT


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
