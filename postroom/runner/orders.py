"""What a runner was asked to do."""

from collections.abc import Sequence
from dataclasses import dataclass

from postroom.core.config.settings import Settings


@dataclass(frozen=True, kw_only=True)
class Orders:
    command: Sequence[str]
    agent: str | None
    home: str | None
    tasks_only: bool
    # Empty for anyone.
    senders: Sequence[str]
    jobs: int
    once: bool
    resume_stale: bool
    timeout_seconds: float | None
    lease_seconds: float
    settings: Settings
