"""What a view records about itself: whose it is, and how far it has been written."""

from dataclasses import dataclass

from postroom.core.journal.formats import FORMAT, check_format, check_owner


@dataclass(frozen=True, slots=True)
class Checkpoint:
    journal_id: str
    format: int = FORMAT
    # The highest seq written to the view. If the journal remembers a higher one, the view has lost data.
    seq: int = 0
    # That event's checksum. If the journal has another there, it is an older copy that has since reused the seq.
    sum: str = ""

    def check(self, journal_id: str, *, what: str, hint: str) -> None:
        """Raise unless this release may use `what`, the view with this checkpoint, for that journal."""
        check_format(self.format, what=what)
        check_owner(self.journal_id, journal_id, what=what, hint=hint)
