"""The format of what Postroom stores, and the journal that a home or a view belongs to."""

from postroom.core.errors import SetupError, WrongJournal

FORMAT = 2


def check_format(found: int, *, what: str) -> None:
    if found > FORMAT:
        raise SetupError(
            f"The format of {what} is {found}, and this Postroom reads up to {FORMAT}. Upgrade Postroom.",
            code="newer_format",
        )


def check_owner(owner_id: str, journal_id: str, *, what: str, hint: str) -> None:
    """Raise unless `what`, which belongs to the journal `owner_id`, is this journal's."""
    if owner_id != journal_id:
        raise WrongJournal(
            f"Journal mismatch: {what} belongs to journal {owner_id}, "
            f"but this is journal {journal_id}. Nothing was changed. {hint}"
        )
