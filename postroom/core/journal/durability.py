"""What a Redis must be set to before its word can be taken that a write is on disk."""

from typing import Any

from postroom.core.errors import SetupError, TryLater

_REQUIRED = {"appendonly": "yes", "appendfsync": "always", "no-appendfsync-on-rewrite": "no"}
# Any `maxmemory` will do. It is read so that the batcher notices a change.
CONFIG_GET = ("CONFIG", "GET", *_REQUIRED, "maxmemory-policy", "maxmemory")


def check(reply: Any, *, vouched: bool) -> None:
    """Raise unless the reply to CONFIG_GET, or the error that came in its place, shows a Redis that syncs."""
    if isinstance(reply, Exception) and str(reply).startswith("BUSY"):
        raise TryLater("The journal is busy with a long script. Try again.", code="journal_down")
    if isinstance(reply, Exception) or not reply:
        if vouched:
            return
        raise SetupError(
            "The journal's Redis does not answer CONFIG GET, so Postroom cannot see that it syncs. If it has "
            "`appendonly yes`, `appendfsync always` and `maxmemory-policy noeviction`, "
            "set POSTROOM_JOURNAL_SYNCS=true.",
            code="journal_not_durable",
        )
    config = {name.decode(): value.decode() for name, value in zip(reply[::2], reply[1::2], strict=True)}
    wrong = {name: right for name, right in _REQUIRED.items() if config.get(name) != right}
    if config.get("maxmemory-policy", "").startswith("allkeys"):
        wrong["maxmemory-policy"] = "noeviction"
    if wrong:
        found = ", ".join(f"`{name} {config.get(name)}`" for name in wrong)
        hint = ", ".join(f"`{name} {right}`" for name, right in wrong.items())
        raise SetupError(
            f"The journal's Redis has {found}, so acknowledged mail could be lost. Set {hint}.",
            code="journal_not_durable",
        )
