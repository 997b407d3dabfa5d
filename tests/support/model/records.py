"""What the model keeps."""

from dataclasses import dataclass, field

OPEN = ("submitted", "working", "input_required")
FINISHED = ("done", "abandoned")
OVERSEER, OPERATOR, POSTROOM = "overseer", "operator", "postroom"


def project_of(name):
    return name.partition("@")[2]


def is_group(address):
    return address.startswith("group:")


def broadcast_of(name):
    return f"*@{project_of(name)}".removesuffix("@")


def shown(reader, name):
    """A name as this reader is shown it, and may write it. The overseer is the one human."""
    if not project_of(reader) or name in (None, OVERSEER, OPERATOR, POSTROOM):
        return name
    return "*" if name == broadcast_of(reader) else name if project_of(name) else f"{name}@default"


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
    copy: bool = False
    wakes: bool = True


@dataclass
class Audience:
    recipients: list
    copied: list = field(default_factory=list)
    groups: set = field(default_factory=set)
    # Those whom only a broadcast reaches.
    quiet: set = field(default_factory=set)


@dataclass(eq=False)
class Upload:
    owner: str
    content: bytes
    id: str
    seq: int
    sent: bool = False
    dropped: bool = False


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
    # Its Audience, until it is delivered.
    scheduled_for: "Audience | None" = None
    has_arrived: bool = False
    closed_by: str | None = None

    to: list = field(default_factory=list)
    cc: list = field(default_factory=list)
    # The groups whose members may read it.
    groups: set = field(default_factory=set)
    text: str = ""
    uploads: list = field(default_factory=list)
    forward: "Mail | None" = field(default=None, repr=False)
    supersedes: "Mail | None" = field(default=None, repr=False)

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

    @property
    def owing(self):
        """Its deliveries, less the copies."""
        return {name: delivery for name, delivery in self.deliveries.items() if not delivery.copy}


@dataclass
class Agent:
    grants: dict = field(default_factory=lambda: {"read_inbox": set(), "block": set()})
    session_key: str | None = None
    has_session: bool = False
    seen: int = 0
    old_through: int = 0
    began: int = 0
