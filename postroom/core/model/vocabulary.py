"""The fixed words of the API."""

from typing import Literal

Kind = Literal["note", "answer", "question", "task"]
Priority = Literal["low", "normal", "high", "urgent"]
State = Literal["unread", "read", "done", "quarantined", "abandoned"]
Freshness = Literal["new", "pending", "stale", "history"]
TaskState = Literal[
    "submitted", "working", "input_required", "completed", "failed", "rejected", "canceled", "expired"
]
Box = Literal["inbox", "outbox", "all"]
Mark = Literal["read", "done", "resumed", "quarantined", "abandoned", "archived", "unarchived"]
StalePolicy = Literal["surface", "resume", "quarantine", "abandon"]
Permission = Literal["read_inbox", "reply", "block"]
View = Literal["graph", "index"]
Stage = Literal["graph", "index", "concepts", "wake"]
JobKind = Literal["backfill", "verify", "rebuild"]
Presence = Literal["active", "away"]
