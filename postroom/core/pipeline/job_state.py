"""What the journal keeps of a job between its steps. `workers/reconcile.py` takes the steps."""

import uuid
from typing import Any, Literal

from pydantic import BaseModel, Field

from postroom.core.model.vocabulary import JobKind, View
from postroom.core.pipeline.responses import Finding

MOST_MESSAGES = 200
# A `verify` of everything begins with this, which stands among its views although it is none.
DATABASE = "database"
_LISTED = 1000


class Tally(BaseModel):
    """What a job has found and done so far. It becomes the job's receipt."""

    checked: int = 0
    repaired: int = 0
    embedded: int = 0
    skipped: int = 0
    failed: int = 0
    remaining: int = 0
    missing_count: int = 0
    extra_count: int = 0
    damaged_count: int = 0
    missing: list[Finding] = Field(default_factory=list)
    extra: list[Finding] = Field(default_factory=list)
    damaged: list[Finding] = Field(default_factory=list)

    def note(self, kind: Literal["missing", "extra", "damaged"], finding: Finding) -> None:
        setattr(self, f"{kind}_count", getattr(self, f"{kind}_count") + 1)
        if len(listed := getattr(self, kind)) < _LISTED:
            listed.append(finding)


class JobState(BaseModel):
    """All that a job needs to go on after a kill. It is saved after each step."""

    id: str = Field(default_factory=lambda: f"JOB:{uuid.uuid4()}")
    kind: JobKind
    view: View | None = None
    limit: int | None = None
    repair: bool = False
    # Only an import's backfill has this: it leaves out the events up to this seq.
    after: int | None = None
    # It walks only over the view's gap (see lib/gaps.lua).
    fills_gap: bool | None = None
    # The views that are left. The job is working on the first, and the next six fields say how far it has come.
    views: list[str]
    phase: Literal["start", "walk", "extras", "vectors"] = "start"
    cursor: int = 0
    through: int = 0
    extended: bool = False
    scan: str | None = None
    # For the index: the share of the messages that it wrote which await their vectors.
    unembedded: float = 0
    state: Literal["running", "done", "failed"] = "running"
    error: str | None = None
    started_at: int = 0
    receipt: Tally | None = None
    # The most messages that it writes at once. An outage halves this, and each step that succeeds doubles it.
    most: int = MOST_MESSAGES

    def next_view(self) -> None:
        self.views, self.phase, self.cursor = self.views[1:], "start", 0
        if not self.views:
            self.state = "done"


def backfill_of(view: View) -> dict[str, Any]:
    """A new job that fills a view, as a script takes it."""
    return JobState(kind="backfill", view=view, views=[view]).model_dump(exclude_none=True)
