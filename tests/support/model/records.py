"""What the model keeps."""

from dataclasses import dataclass, field

OPEN = ("submitted", "working", "input_required")
FINISHED = ("done", "abandoned")
OVERSEER, OPERATOR, POSTROOM = "overseer", "operator", "postroom"


class Refused(Exception):
    """Its arguments are the status and the code, as far as the manual gives them."""


@dataclass
class Delivery:
    # When it last came as new.
    arrived: int
    state: str = "unread"
    archived: bool = False
    old: bool = False
    handed_away: bool = False


@dataclass
class Claim:
    lease: int | None
    heartbeats: bool


@dataclass(eq=False)
class Mail:
    sender: str
    kind: str
    parent: "Mail | None" = field(repr=False)
    deliveries: dict = field(default_factory=dict)
    id: str | None = None
    seq: int | None = None
    retracted: bool = False
    priority: str = "normal"
    notice: str | None = None
    # Whose own question or task this answers or ends.
    askers: tuple = ()
    # Who is to get it, until it is delivered.
    scheduled_for: list | None = None
    closed_by: str | None = None

    task: str | None = None
    assignee: str | None = None
    lease: int | None = None
    claim: Claim | None = None
    attempts: int = 0
    lapses: int = 0
    # Whose claim was the last to lapse or to be taken back.
    lost_by: str | None = None
    depends_on: list = field(default_factory=list, repr=False)
    blocked: bool = False
    offered_to: list | None = None
    last_notice: "Mail | None" = field(default=None, repr=False)
    note: str | None = None
    # Who made each move, and the state that it led to.
    history: list = field(default_factory=list)

    @property
    def thread(self):
        return self.parent.thread if self.parent else self


@dataclass
class Agent:
    grants: dict = field(default_factory=lambda: {"read_inbox": set(), "block": set()})
    session_key: str | None = None
    has_session: bool = False
    seen: int = 0
    old_through: int = 0
    began: int = 0
