"""What Postroom needs of a Redis server and of its user. `durability.py` has the journal's settings."""

import functools
import re
from collections.abc import Iterator, Sequence
from importlib import resources
from importlib.resources.abc import Traversable
from typing import Any

import redis

from postroom.core.errors import SetupError
from postroom.core.journal import connections, failures

_JOURNAL_COMMANDS = ("EVAL", "EVALSHA", "SCRIPT LOAD", "WAITAOF", "HGET", "HGETALL", "XREAD")
_BROKER_COMMANDS = (
    *("HSET", "HEXPIRE", "HDEL", "HKEYS", "HGETALL", "GET", "GETDEL", "SET", "DEL", "EXISTS", "EXPIRE"),
    *("RPUSH", "BLPOP", "LPUSH", "BRPOP", "LLEN", "SADD", "SMEMBERS", "PUBLISH", "MULTI", "EXEC", "PING"),
)
_ASKED = (b"server", b"version", b"mode")
_CALL = re.compile(r"\bcall\('([A-Z]+)'")
_SUBCOMMAND = re.compile(r"\bcall\('(XGROUP|XINFO)', '([A-Z]+)'")

# Runs none of the commands. Redis 8 wants the right number of arguments, and Redis 7 must never be given too few, so
# the counts are tried from the top. ARGV is a key, then the commands.
_FIND_REFUSED = """
local refused = {}
for i = 2, #ARGV do
  local words, known, allowed = {}, false, false
  for word in ARGV[i]:gmatch('%S+') do words[#words + 1] = word end
  local named = #words
  for _ = 1, 8 do words[#words + 1] = ARGV[1] end
  for count = #words, named, -1 do
    known, allowed = pcall(redis.acl_check_cmd, unpack(words, 1, count))
    if known then break end
  end
  if not (known and allowed) then refused[#refused + 1] = ARGV[i] end
end
return refused
"""


def check_journal(client: redis.Redis, prefix: str) -> None:
    """Raises SetupError for a Redis that cannot hold a journal, and TryLater while it is down."""
    with connections.translated("journal"):
        _check_server(client, "journal", least=(7, 2), needed_for="WAITAOF, which confirms an fsync")
        refused = _refused(client, prefix, _journal_commands())
    _require_none(["EVAL"] if refused is None else refused, "journal", prefix)


def check_broker(client: redis.Redis, prefix: str) -> None:
    """The same for the broker. It needs no scripts, so without them its user's rights go unchecked."""
    with connections.translated("broker"):
        _check_server(
            client, "broker", least=(7, 4), needed_for="HEXPIRE, which ends a dead worker's heartbeat"
        )
        _require_none(_refused(client, prefix, _BROKER_COMMANDS) or [], "broker", prefix)


def _check_server(client: redis.Redis, role: str, *, least: tuple[int, int], needed_for: str) -> None:
    # Unlike INFO, HELLO is open to every user.
    reply = _unless_refused(client, "HELLO", "2") or []
    said = {
        name: value.decode() for name, value in zip(reply[::2], reply[1::2], strict=True) if name in _ASKED
    }
    version, mode = said.get(b"version", ""), said.get(b"mode", "standalone")
    setting = f"POSTROOM_{role.upper()}_URL"
    if said.get(b"server") == "redis" and tuple(map(int, re.findall(r"\d+", version))) < least:
        raise SetupError(
            f"The {role} is Redis {version}. Postroom needs {least[0]}.{least[1]} or later there, for {needed_for}. "
            f"Upgrade it, or change {setting}.",
            code=f"{role}_unfit",
        )
    if mode != "standalone":
        raise SetupError(
            f"The {role} is a node of Redis {mode.capitalize()}, which Postroom cannot use. Point {setting} at a "
            "single Redis, with `cluster-enabled no`.",
            code=f"{role}_unfit",
        )


def _refused(client: redis.Redis, prefix: str, commands: Sequence[str]) -> list[str] | None:
    """Those that this user cannot run. None if it cannot run a script, to ask."""
    reply = _unless_refused(client, "EVAL", _FIND_REFUSED, "0", f"{prefix}meta", *commands)
    return None if reply is None else [command.decode() for command in reply]


def _unless_refused(client: redis.Redis, *command: str) -> Any:
    try:
        return client.execute_command(*command)  # type: ignore[no-untyped-call]
    except redis.ResponseError as error:
        if failures.is_passing(connections.reply_of(error)):
            raise
        return None


def _require_none(refused: Sequence[str], role: str, prefix: str) -> None:
    if refused:
        more = f" and {len(refused) - 8} more" if len(refused) > 8 else ""
        channels = " and on every channel" if role == "broker" else ""
        raise SetupError(
            f"The {role}'s Redis lacks these commands, or does not let the user in POSTROOM_{role.upper()}_URL run "
            f"them: {', '.join(refused[:8])}{more}. Postroom needs them, on the keys `{prefix}*`{channels}.",
            code=f"{role}_unfit",
        )


@functools.cache
def _journal_commands() -> list[str]:
    """The clients' commands, and every one that a script names."""
    source = "".join(_lua_under(resources.files("postroom.core")))
    subcommands = _SUBCOMMAND.findall(source)
    plain = set(_CALL.findall(source)) - {command for command, _ in subcommands}
    return sorted({*_JOURNAL_COMMANDS, *plain, *map(" ".join, subcommands)})


def _lua_under(folder: Traversable) -> Iterator[str]:
    for entry in folder.iterdir():
        if entry.name.endswith(".lua"):
            yield entry.read_text("utf-8")
        elif entry.is_dir() and entry.name != "__pycache__":
            yield from _lua_under(entry)
