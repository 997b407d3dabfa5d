"""Which tags and buttons a message gets. A button is only an offer: the operation behind it decides."""

from collections.abc import Iterator
from datetime import datetime

from postroom.core.mailbox.responses import Message, Task
from producer.console.credentials import Visitor
from producer.console.rendering import template_global

_HELD = ("working", "input_required")
_OPEN_TASK = ("submitted", *_HELD)
_OWED = ("new", "pending", "stale")
_TONES = {"completed": "good", "failed": "bad", "rejected": "bad", "expired": "bad", "canceled": ""}


@template_global
def tags_of(*messages: Message) -> dict[str, str]:
    """Each tag's text, and its tone."""
    return dict(tag for message in messages for tag in _tags(message))


def _tags(message: Message) -> Iterator[tuple[str, str]]:
    if message["priority"] in ("urgent", "high"):
        yield message["priority"], "bad"
    if task := message["task"]:
        state = "blocked" if "blocked_by" in task else task["state"].replace("_", " ")
        yield f"task · {state}", _TONES.get(state, "work")
    elif message["kind"] == "question":
        yield ("question · closed", "") if "closed_by" in message else ("question", "work")
    holder = task["assignee"] if task and task["state"] in _HELD else None
    states = [one["state"] for one in message.get("receipts", ()) if one["agent"] == holder]
    if "quarantined" in (message["state"], *states):
        yield "set aside", "warn"
    if message["freshness"] == "stale":
        yield "stale", "warn"
    if "superseded_by" in message:
        yield "superseded", "warn"
    shown = {
        "copy": message.get("copy"),
        "archived": message["archived"],
        "abandoned": message["state"] == "abandoned",
    }
    yield from ((text, "") for text, applies in shown.items() if applies)
    if count := len(message.get("attachments", ())):
        yield f"{count} file{'s' * (count > 1)}", ""


@template_global
def claim_of(task: Task) -> str:
    """Who holds or held it, for which attempt, and with what lease."""
    words = []
    if task["assignee"]:
        words.append(f"{'held by' if task['state'] in _HELD else 'last held by'} {task['assignee']}")
    if attempts := task["attempts"]:
        words.append(
            f"attempt {attempts}" if task["state"] in _HELD else f"{attempts} attempt{'s' * (attempts > 1)}"
        )
    if task["state"] in _OPEN_TASK and (seconds := task.get("lease_seconds")):
        words.append(f"lease of {_exactly(seconds)}")
    elif task["state"] in _HELD:
        words.append("no lease")
    return " · ".join(words)


def _exactly(seconds: float) -> str:
    unit, length = ("h", 3600) if seconds % 3600 == 0 else ("m", 60) if seconds % 60 == 0 else ("s", 1)
    return f"{seconds / length:g}{unit}"


@template_global
def work_buttons(message: Message, visitor: Visitor) -> list[str]:
    """The names of the actions that move a question or a task on."""
    if message["retracted"]:
        return []
    return [*_as_recipient(message, visitor.agent["name"]), *_in_charge(message, visitor)]


def _as_recipient(message: Message, me: str) -> list[str]:
    task = message["task"]
    if task and (task["state"] not in _OPEN_TASK or task["assignee"] not in (None, me)):
        return []
    if message["state"] == "quarantined" and "closed_by" not in message:
        return ["resume", "abandon"]
    if message["freshness"] == "stale":
        return ["resume", "set_aside", "abandon"]
    if message["freshness"] not in _OWED or message.get("copy"):
        return []
    if not task:
        return ["mark_done"] if message["kind"] == "question" else []
    if not task["assignee"]:
        return ["decline"] if "blocked_by" in task else ["claim", "decline"]
    return ["complete", "fail", "release" if task["state"] == "working" else "go_on"]


def _in_charge(message: Message, visitor: Visitor) -> list[str]:
    me, task = visitor.agent, message["task"]
    if not task:
        # Only an overseer closes a question. Its sender can withdraw it.
        ways = ["close"] if me["overseer"] else ["retract"] if message["from"] == me["name"] else []
        return ways if _is_unanswered(message) else []
    if task["state"] not in _OPEN_TASK or not (me["overseer"] or message["from"] == me["name"]):
        return []
    anothers = task["assignee"] not in (None, me["name"])
    offered = {
        "go_on": task["state"] == "input_required" and anothers and message["from"] == me["name"],
        "start": "blocked_by" in task and not is_scheduled(message),
        "take_back": anothers,
        "hand_over": not is_scheduled(message),
        "cancel": True,
    }
    return [name for name, applies in offered.items() if applies]


def _is_unanswered(message: Message) -> bool:
    """A message without its receipts comes from a list of open work."""
    if message["kind"] != "question" or "closed_by" in message:
        return False
    receipts = [one for one in message.get("receipts", ()) if not one.get("copy")]
    return not receipts or any(one["freshness"] in _OWED or one["state"] == "quarantined" for one in receipts)


@template_global
def is_scheduled(message: Message) -> bool:
    """Whether its time of delivery is still to come. The journal's clock decides, which gave its age."""
    if "deliver_at" not in message:
        return False
    delay = datetime.fromisoformat(message["deliver_at"]) - datetime.fromisoformat(message["sent_at"])
    return delay.total_seconds() > message["age_seconds"] + 1


@template_global
def mail_buttons(message: Message, visitor: Visitor) -> list[str]:
    """The names of the actions that any message may have."""
    offered = {
        "read": message["state"] == "unread",
        "unarchive" if message["archived"] else "archive": message["state"],
        "retract": message["from"] == visitor.agent["name"] and not message["retracted"],
        "purge": visitor.operator,
    }
    return [name for name, applies in offered.items() if applies]
