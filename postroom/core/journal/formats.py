"""Ownership: the journal's id and format, as stamped on its home and on each view."""

from dataclasses import dataclass

from postroom.core.errors import SetupError, WrongJournal

FORMAT = 1


@dataclass(frozen=True, slots=True)
class Stamp:
    journal_id: str
    format: int = FORMAT
    # The highest seq that a view has been given. It shows a view that came back old.
    seq: int = 0
    # That event's checksum. It shows a journal that came back old, even once new events have reused the seq.
    sum: str = ""

    def check(self, journal_id: str, *, what: str, mend: str) -> None:
        """Raise unless `what`, which bears this stamp, is this version's to use for that journal."""
        check_format(self.format, what=what)
        if self.journal_id != journal_id:
            raise WrongJournal(
                f"Journal mismatch: {what} belongs to journal {self.journal_id}, "
                f"but this is journal {journal_id}. Nothing was changed. {mend}"
            )


def check_format(found: int, *, what: str) -> None:
    if found > FORMAT:
        raise SetupError(
            f"The format of {what} is {found}, and this Postroom reads up to {FORMAT}. Upgrade Postroom.",
            code="newer_format",
        )
