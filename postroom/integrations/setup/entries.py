"""Finding Postroom's entries in a client's settings, whichever release or installation wrote them."""

from collections.abc import Iterator
from typing import Any

from postroom.integrations.commands import Written, recognise
from postroom.integrations.setup.settings_files import Place, at
from postroom.integrations.setup.setups import SERVER, Extra, Setup


def server(settings: Any, setup: Setup) -> Written | None:
    command, arguments = (at(settings, (setup.servers_key, SERVER, key)) for key in ("command", "args"))
    found = recognise([command, *arguments] if isinstance(arguments, list) else command)
    return found if found and found.does == "mcp" else None


def hooks(settings: Any) -> Iterator[tuple[Place, Written]]:
    """A place's second key is the client's event."""
    events = at(settings, ("hooks",))
    for event in events if isinstance(events, dict) else ():
        for place in _items(settings, ("hooks", event)):
            if (found := recognise(at(settings, (*place, "command")))) and found.does != "mcp":
                yield place, found


def has_any_hook(settings: Any) -> bool:
    """Of anyone's."""
    return isinstance(events := at(settings, ("hooks",)), dict) and any(events.values())


def _items(settings: Any, place: Place) -> Iterator[Place]:
    items = at(settings, place)
    for index in range(len(items) if isinstance(items, list) else 0):
        yield (*place, index)
        yield from _items(settings, (*place, index, "hooks"))


def extra(settings: Any, wanted: Extra) -> Place | None:
    """Where the settings have that value."""
    found = at(settings, wanted.place)
    if wanted.listed:
        return (
            (*wanted.place, found.index(wanted.value))
            if isinstance(found, list) and wanted.value in found
            else None
        )
    return wanted.place if found == wanted.value else None
