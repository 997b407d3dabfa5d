"""The warning that the journal is nearly full, and why it is."""

from collections.abc import Mapping

from postroom.core.pipeline.health import Pulse
from postroom.core.pipeline.responses import DatabaseStatus
from postroom.core.pipeline.scripts import Progress

# The share of the journal's memory that is left for mail when the warning begins.
_WARN_LEFT = 0.15
# With a database, a healthy journal may use up to URGENT (see cold/lib/pace.lua) of the memory at which mail is
# refused, however little that is. So the warning also waits for this share of it.
_PAST_MOVING = 5 / 6
_MORE_MEMORY = "POSTROOM_JOURNAL_MAX_MEMORY (maxmemory, on a Redis of your own) and restart."


def refuses_mail(progress: Progress) -> bool:
    return bool(progress["limit"]) and progress["used"] >= progress["mail_limit"]


def warning(
    progress: Progress, database: DatabaseStatus | None, pulses: Mapping[str, Pulse] | None
) -> str | None:
    if not (limit := progress["limit"]):
        return None
    full, refused_from = progress["used"] / limit, progress["mail_limit"] / limit
    if full < refused_from - _WARN_LEFT or (database and full < refused_from * _PAST_MOVING):
        return None
    advice = f"{_hold_up(progress, database, pulses)} Or raise" if database else "Raise"
    return (
        f"The journal is {full:.0%} full, and sends are refused from {max(refused_from, 0):.0%}. "
        f"{advice} {_MORE_MEMORY}"
    )


def _hold_up(progress: Progress, database: DatabaseStatus, pulses: Mapping[str, Pulse] | None) -> str:
    if not database["ok"]:
        return "Old mail cannot move to the database, so mend that."
    if pulses and not pulses["upkeep"].processes:
        return "No `upkeep` worker is there to move old mail to the database, so start one."
    unmoved = progress["seq"] - progress["moved_through"]
    # Most of the messages in Redis are then ones that the move has passed over.
    if 2 * unmoved <= progress["messages"]:
        return "Open tasks and questions cannot move to the database, nor can the mail that they point to, so end some."
    if 2 * (progress["seq"] - progress["movable_through"]) > unmoved:
        return "With webhooks, mail moves to the database only after the wake stage, so get that stage going."
    if not progress["moved_version"]:
        return "No mail has moved to the database yet, so see that the `upkeep` worker has POSTROOM_DATABASE_URL."
    return "The move of old mail to the database is not keeping up, so send less for a while."
