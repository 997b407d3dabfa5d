"""The hooks within a session. Each tells of mail that no other has told of, and then moves the bookmark."""

from postroom.integrations.dialects import Output
from postroom.integrations.hooks import news
from postroom.integrations.hooks.news import News
from postroom.integrations.hooks.said import Said
from postroom.integrations.hooks.session import Hook, Session
from postroom.integrations.hooks.voice import Voice

_OPENINGS = {
    "prompt": "mail has come",
    "tool": "important mail has just come, and may change what you are doing",
    "stop": "mail came while you worked",
}


def run(hook: Hook, said: Said) -> None:
    # A sub-agent would use the news up, and its parent would never hear it.
    if not said.in_sub_agent:
        voice = Voice()
        voice.attempt(lambda: _tell(Session(hook, said), voice))


def _tell(session: Session, voice: Voice) -> None:
    event = session.hook.event
    with session.desk.locked():
        session.note_working(event != "stop")
        if (event == "stop" and not _may_prolong(session)) or session.turned_away():
            return
        bookmark = session.bookmark()
        if bookmark.briefing_owed:
            found = news.briefed(session)
        elif event == "tool":
            # What the sub-agent was told, its parent has not heard.
            again = bookmark._replace(shown=[], urgent_after=0)
            found = news.urgent(session, again if session.said.after_sub_agent else bookmark)
        else:
            found = news.waking(session, bookmark, passive=False)
        if output := _output(session, found):
            voice.say(output)
        if found.told != bookmark:
            session.save(found.told)


def _may_prolong(session: Session) -> bool:
    # These clients show a prolonged turn as blocked, so there the watcher starts a new one.
    return session.said.may_follow_up and not (session.dialect.wakes_by_prompt and session.is_watched())


def _output(session: Session, found: News) -> Output:
    dialect, event = session.dialect, session.hook.event
    text = found.text(_OPENINGS[event]) if found.messages or found.notice else ""
    if session.hook.asks_for_watcher and not session.is_watched() and dialect.can_be_woken():
        text = f"{text}\n{_watcher_request(session)}".strip()
    if not text:
        return {}
    if event != "stop":
        usual = dialect.tool_event if event == "tool" else dialect.prompt_event
        return dialect.context(session.said.event or usual, text)
    if dialect.speaks_as_user:
        return dialect.follow_up(found.bare_text(_OPENINGS[event]), calm=False) | dialect.aside(text)
    return dialect.follow_up(text, calm=session.hook.calm)


def _watcher_request(session: Session) -> str:
    """Gemini CLI is woken only by a background command that its model has started."""
    from postroom.integrations.commands import Commands

    command = Commands(session.dialect, session.hook.identity).hook("wake")
    return (
        "Postroom: nothing will wake you when mail comes. Before you end this turn, call run_shell_command with "
        f"is_background true and exactly this command, and do not wait for it:\n{command}"
    )
