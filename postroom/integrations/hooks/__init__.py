"""`postroom hook`. A client runs one at every tool call, so each event imports only what it needs."""

from collections.abc import Sequence

from postroom.integrations import runners
from postroom.integrations.dialects import DIALECTS
from postroom.integrations.hooks import said
from postroom.integrations.hooks.session import Hook
from postroom.integrations.identity import Identity

EVENTS = ("session-start", "prompt", "tool", "stop", "wake")


def run(hook: Hook) -> int:
    """Gives the exit code."""
    # Gemini CLI runs its watcher as a shell command, which is told nothing.
    heard = said.read() if (hook.event, hook.dialect.name) != ("wake", "gemini") else said.NOTHING
    if heard.from_cursor and hook.dialect.name != "cursor":
        # Cursor also runs Claude Code's hooks, and would take over that agent's session.
        return 0
    if message_id := runners.job_id():
        # The session and the rest of its mail are the runner's.
        if hook.event == "session-start":
            from postroom.integrations.hooks import starting

            starting.brief_for_job(hook, message_id)
        return 0
    if hook.event == "wake":
        from postroom.integrations.hooks import watching

        return watching.run(hook, heard)
    if hook.event == "session-start":
        from postroom.integrations.hooks import starting

        starting.run(hook, heard)
    else:
        from postroom.integrations.hooks import telling

        telling.run(hook, heard)
    return 0


def parse(words: Sequence[str]) -> Hook | None:
    """The arguments as `connect` writes them. Anything else is left to click, which is slow to import."""
    rest = [word for word in words[1:] if word not in ("--calm", "--ask-for-watcher")]
    given = dict(zip(rest[::2], rest[1::2], strict=False))
    dialect = DIALECTS.get(given.get("--client", "claude"))
    plain = len(rest) == 2 * len(given) and given.keys() <= {"--client", "--as", "--home", "--url"}
    if not (words and words[0] in EVENTS and dialect and plain):
        return None
    identity = Identity(given.get("--as"), given.get("--home"), given.get("--url"))
    return Hook(words[0], dialect, identity, "--calm" in words, "--ask-for-watcher" in words)
