"""The hook of a session's start: it takes the agent's name, attaches, and gives the notice."""

import uuid
from contextlib import ExitStack, suppress
from pathlib import Path

from postroom import connected
from postroom.clients import reachability
from postroom.core.config.home import Home
from postroom.core.errors import PostroomError
from postroom.integrations import host, repositories, runners
from postroom.integrations.dialects import Output
from postroom.integrations.hooks import news
from postroom.integrations.hooks.bookmarks import Bookmark
from postroom.integrations.hooks.said import Said
from postroom.integrations.hooks.session import Hook, Session
from postroom.integrations.hooks.voice import Voice


def run(hook: Hook, said: Said) -> None:
    said, voice = said._replace(session_key=said.session_key or uuid.uuid4().hex), Voice()
    if trouble := voice.attempt(lambda: _start(Session(hook, said), voice)):
        with suppress(PostroomError):
            trouble = reachability.explain(Home.find(hook.identity.home), trouble)
        line = (
            f"Postroom is unavailable. {' '.join(trouble.detail.split())} "
            f"Then call attach with the session_key {said.session_key}."
        )
        with suppress(OSError):
            voice.say(_output(hook, [line]))


def brief_for_job(hook: Hook, message_id: str) -> None:
    with suppress(OSError, PostroomError):
        Voice().say(_output(hook, [], runners.briefing(hook.identity.chosen_name(), message_id)))


def _start(session: Session, voice: Voice) -> None:
    hook, refusal, warnings = session.hook, None, []
    with ExitStack() as stack:
        # In a home that cannot be written mail is told twice, which is no reason to call Postroom unavailable.
        with suppress(OSError, PostroomError):
            stack.enter_context(session.desk.locked())
            session.desk.forget_old()
            refusal = session.turned_away()
            # A second client of the very same session shares its bookmark, and must leave it be.
            if not (refusal and session.desk.seated_session() == session.key):
                session.save(Bookmark(briefing_owed=True))
            warnings = _warnings(hook)
        if refusal:
            voice.say(_output(hook, [refusal]))
            return
        briefing = news.briefed(session)
        if output := _output(hook, warnings, briefing.notice) | _name_shown(hook, warnings):
            voice.say(output)
        if session.said.source not in hook.dialect.deaf_after:
            with suppress(OSError):
                session.save(briefing.told)


def _warnings(hook: Hook) -> list[str]:
    home, name = Home.find(hook.identity.home), hook.identity.chosen_name()
    shared = repositories.unasked_sharing(home, connected.containing(Path.cwd()), name)
    return [shared] if shared else []


def _name_shown(hook: Hook, warnings: list[str]) -> Output:
    """The daemon cannot see its terminals' environments, so a user who set a name is shown which one holds."""
    if not host.find().is_codex_daemon:
        return {}
    line = f"Postroom: this is {hook.identity.chosen_name()}. POSTROOM_AGENT counts only with --no-daemon."
    return hook.dialect.aside(" ".join([*warnings, line]))


def _output(hook: Hook, warnings: list[str], notice: str | None = None) -> Output:
    """Warnings are for the user as well as the model."""
    dialect, text = hook.dialect, "\n".join([*warnings, *([notice] if notice else [])])
    shown = dialect.aside(" ".join(warnings)) if warnings else {}
    return shown | dialect.context(dialect.start_event, text) if text else {}
