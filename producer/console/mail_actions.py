"""What the buttons of a message do. `controls.py` says which of them a message gets."""

from postroom.core.errors import Conflict
from postroom.core.mailbox import deliveries, reading, retraction
from postroom.core.mailbox.requests import GetRequest, MarkRequest, RetractRequest
from postroom.core.mailbox.responses import Message
from postroom.core.model import names
from postroom.core.model.fields import parse
from postroom.core.model.vocabulary import Mark, TaskState
from postroom.core.work import tasks, workload
from postroom.core.work.tasks import MoveRequest
from producer.console.actions import ACTIONS, Action, Run
from producer.console.visits import Visit


async def whole_message(visit: Visit, id: str | int) -> Message:
    return await reading.get_message(visit.call, names.message_id(str(id)), GetRequest.model_validate({}))


def _marks(mark: Mark) -> Run:
    async def run(visit: Visit, id: str) -> None:
        await deliveries.mark(visit.call, parse(MarkRequest, {"ids": [id], "as": mark}))

    return run


async def _mark_all_read(visit: Visit, through_seq: str) -> None:
    await deliveries.mark(visit.call, parse(MarkRequest, {"through_seq": through_seq, "as": "read"}))


async def _move(visit: Visit, id: str, state: TaskState, **fields: str) -> None:
    note = visit.form.get("body", "")
    request = parse(MoveRequest, {"state": state, "note": note if note.strip() else None, **fields})
    await tasks.move_task(visit.call, names.message_id(id), request)


def _moves(state: TaskState, **fields: str) -> Run:
    return lambda visit, id: _move(visit, id, state, **fields)


# One move, to `submitted`, both takes a task back and starts a blocked one. Each button must do only what it says.
async def _take_back(visit: Visit, id: str) -> None:
    task = (await whole_message(visit, id))["task"]
    if not task or task["state"] not in ("working", "input_required"):
        raise Conflict("Nobody holds this, so it cannot be taken back.")
    await _move(visit, id, "submitted", expected=task["state"])


async def _start_anyway(visit: Visit, id: str) -> None:
    if "blocked_by" not in ((await whole_message(visit, id))["task"] or {}):
        raise Conflict("This waits for no other task.")
    await _move(visit, id, "submitted", expected="submitted")


async def _hand_over(visit: Visit, id: str) -> None:
    await _move(visit, id, "submitted", to=visit.form.get("addresses", ""))


async def _retract(visit: Visit, id: str) -> None:
    await retraction.retract(visit.call, names.message_id(id), RetractRequest(purge=False))


async def _purge(visit: Visit, id: str) -> None:
    await retraction.retract(visit.operator_call, names.message_id(id), RetractRequest(purge=True))


async def _dismiss(visit: Visit, id: str) -> None:
    await workload.dismiss_failure(visit.call, names.message_id(id))


def _plain(run: Run, label: str, done: str, *warning: str) -> Action:
    return Action(run, label, done, warning, about_mail=True)


def _with_note(run: Run, label: str, done: str, *warning: str) -> Action:
    return Action(run, label, done, warning, about_mail=True, takes_text=True)


_ENDS = "This ends the task for good, and its sender is told."

ACTIONS.update(
    read=_plain(_marks("read"), "Mark read", "Marked read."),
    archive=_plain(_marks("archived"), "Archive", "Archived."),
    unarchive=_plain(_marks("unarchived"), "Unarchive", "Back in the inbox."),
    resume=_plain(_marks("resumed"), "Resume", "Resumed."),
    set_aside=_plain(_marks("quarantined"), "Set aside", "Set aside, and its sender is told."),
    abandon=_plain(
        _marks("abandoned"),
        "Abandon",
        "Abandoned.",
        "Its sender is told that you will not do it or answer it.",
    ),
    mark_done=_plain(
        _marks("done"),
        "Mark done",
        "Marked done.",
        "The question is no longer yours to answer. Its sender gets no reply and is not told, so it may go on waiting.",
    ),
    read_all=Action(
        _mark_all_read,
        "Mark all read",
        "All marked read.",
        ("All the mail in your inbox is marked read, on every page. Questions and tasks stay open.",),
    ),
    claim=_with_note(_moves("working", expected="submitted"), "Claim", "Claimed."),
    go_on=_with_note(_moves("working", expected="input_required"), "Continue task", "The task goes on."),
    release=_with_note(_moves("submitted", expected="working"), "Release", "Released."),
    decline=_with_note(
        _moves("rejected"),
        "Decline",
        "Declined.",
        "You cannot claim it afterwards. If it was offered to nobody else, the task ends as rejected.",
    ),
    complete=_with_note(_moves("completed"), "Complete", "Completed.", f"{_ENDS} Your note is its result."),
    fail=_with_note(_moves("failed"), "Fail", "Marked as failed.", f"{_ENDS} Say why in the note."),
    cancel=_with_note(
        _moves("canceled"),
        "Cancel task",
        "Canceled.",
        "The task ends for good. Its sender is told, and so is whoever holds it. Tasks that wait for it stay blocked.",
    ),
    close=_with_note(
        _moves("canceled"),
        "Close question",
        "Closed.",
        "Its sender and its recipients are told that it needs no answer. It cannot be opened again.",
    ),
    end=_with_note(
        _moves("canceled"),
        "Cancel or close",
        "Canceled or closed.",
        "Each task is canceled and each question is closed, for good. Both sides are told.",
    ),
    take_back=_with_note(
        _take_back,
        "Take back",
        "Taken back.",
        "Its holder loses the claim and is told to stop. The task is new again for its recipients, that one too, "
        "except any that has declined it or set it aside.",
    ),
    start=_with_note(
        _start_anyway,
        "Start anyway",
        "Started.",
        "The task is offered at once, without the results of the prerequisites that have not been completed.",
    ),
    hand_over=Action(
        _hand_over,
        "Hand over",
        "Handed over.",
        (
            "The task is offered as new to those you name, in place of its present recipients. They can then read it. "
            "Whoever holds it loses the claim.",
        ),
        about_mail=True,
        takes_text=True,
        takes_addresses=True,
    ),
    dismiss=_plain(_dismiss, "Dismiss", "Dismissed. It is still on the Work page, under Finished."),
    retract=_plain(
        _retract,
        "Retract",
        "Retracted.",
        "Readers see a placeholder from now on, and an open task is canceled. Whoever has read it has read it.",
        "This does not erase the text: the journal and its exports keep it. For a secret, the operator must purge it.",
    ),
    purge=Action(
        _purge,
        "Purge",
        "Purged.",
        (
            "This retracts the message, and erases its subject, body and attachments from the journal and the "
            "database. Forwards of it, and replies that took its subject, no longer show them.",
            "It does not reach agents that have read it, other messages that quote it, earlier exports and backups, "
            "replicas of the journal, or freed space in the graph's and the index's files. "
            "Its thread's name and the concepts and tickets that its sender gave also stay.",
            "So replace a secret that was delivered. The manual's page on the mailbox says how to clear each copy.",
        ),
        about_mail=True,
        for_operator=True,
    ),
)
