"""How each client's hooks speak to its model. The hooks import this at every call, so it imports little."""

import os
from collections.abc import Sequence
from typing import Any

Output = dict[str, Any]


class Dialect:
    """Claude Code's, which the others follow in part."""

    name = "claude"
    # The event of a hook whose input does not name one.
    start_event, prompt_event, tool_event, stop_event = (
        "SessionStart",
        "UserPromptSubmit",
        "PostToolUse",
        "Stop",
    )
    # Whether the text that prolongs a turn, or starts one, reaches the model as its user's own words.
    speaks_as_user = False
    # The SessionStart sources whose output the client throws away.
    deaf_after: Sequence[str] = ()
    # Whether a wake is only a bare prompt, sent between turns, to which the prompt's hook adds the news.
    wakes_by_prompt = False
    # Whether the process that runs a hook is known to be the client's own.
    has_known_process = True

    def context(self, event: str, text: str) -> Output:
        """Adds to what the model reads next."""
        return {"hookSpecificOutput": {"hookEventName": event, "additionalContext": text}}

    def follow_up(self, text: str, *, calm: bool) -> Output:
        """Prolongs a turn. The `calm` form does not look like an error, and older clients lack it."""
        return self.context(self.stop_event, text) if calm else {"decision": "block", "reason": text}

    def aside(self, text: str) -> Output:
        """Shown to the user, and not to the model."""
        return {"systemMessage": text}

    def can_be_woken(self) -> bool:
        # `claude -p` would wait for its watcher to end.
        return os.environ.get("CLAUDE_CODE_ENTRYPOINT") == "cli"


class _Codex(Dialect):
    name = "codex"
    speaks_as_user = True
    wakes_by_prompt = True

    def follow_up(self, text: str, *, calm: bool) -> Output:
        return super().follow_up(text, calm=False)

    def can_be_woken(self) -> bool:
        from postroom.integrations import host

        return not host.find().is_codex_exec


class _Gemini(Dialect):
    name = "gemini"
    prompt_event, tool_event, stop_event = "BeforeAgent", "AfterTool", "AfterAgent"
    speaks_as_user = True
    deaf_after = ("clear", "resume")
    wakes_by_prompt = True

    def follow_up(self, text: str, *, calm: bool) -> Output:
        return {"decision": "deny", "reason": text}

    def can_be_woken(self) -> bool:
        from postroom.integrations import host

        return {"-p", "--prompt"}.isdisjoint(word.partition("=")[0] for word in host.find().command)


class _OpenCode(Dialect):
    """What Postroom's own plugin reads."""

    name = "opencode"

    def context(self, event: str, text: str) -> Output:
        return {"context": text}

    def follow_up(self, text: str, *, calm: bool) -> Output:
        return {"context": text}

    def can_be_woken(self) -> bool:
        return True


class _Cursor(Dialect):
    name = "cursor"
    start_event, stop_event = "sessionStart", "stop"
    speaks_as_user = True
    has_known_process = False

    def context(self, event: str, text: str) -> Output:
        return {"additional_context": text}

    def aside(self, text: str) -> Output:
        return {}

    def follow_up(self, text: str, *, calm: bool) -> Output:
        return {"followup_message": text}

    def can_be_woken(self) -> bool:
        return False


DIALECTS = {dialect.name: dialect for dialect in (Dialect(), _Codex(), _Gemini(), _OpenCode(), _Cursor())}
