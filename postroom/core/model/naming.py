"""Names as one reader is shown them: each means the same agent when that reader writes it back."""

from collections.abc import Container, Iterable
from dataclasses import dataclass

from postroom.core.model.names import BROADCAST, DEFAULT_PROJECT, SYSTEM


@dataclass(frozen=True, slots=True)
class Naming:
    """The inverse of `stored_name`, in `agents/lib/names.lua`."""

    project: str = DEFAULT_PROJECT
    # The default project's humans, less those whose name the reader's own project uses.
    humans: Container[str] = ()

    def __call__(self, name: str) -> str:
        if self.project == DEFAULT_PROJECT or name == SYSTEM or name in self.humans:
            return name
        if name == f"{BROADCAST}@{self.project}":
            return BROADCAST
        return name if "@" in name else f"{name}@{DEFAULT_PROJECT}"

    def all(self, names: Iterable[str]) -> list[str]:
        return list(names if self.project == DEFAULT_PROJECT else map(self, names))

    def mover(self, name: str) -> str:
        """Who moved a task or closed a question, which may be the operator."""
        return name if name == "operator" else self(name)


AS_STORED = Naming()
