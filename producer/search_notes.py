"""What a reader must know before it trusts a search's hits, or their absence."""

from collections.abc import Iterator

from postroom.core.mailbox.responses import Found

_MOST_WORDS_NAMED = 8


def note(found: Found) -> str | None:
    return " ".join(_sentences(found)) or None


def _sentences(found: Found) -> Iterator[str]:
    missing = found["missing_words"]
    if not (found["words_found"] or missing):
        yield "The query has only very common words, which are not indexed. Add a rarer one."
    elif found["hits"] and not found["words_found"]:
        yield "No hit has the query's words. These are only the nearest by meaning, and may be unrelated."
    elif found["hits"] and missing:
        more = len(missing) - _MOST_WORDS_NAMED
        yield f"No hit has: {', '.join(missing[:_MOST_WORDS_NAMED])}{f' and {more} more' if more > 0 else ''}."
    if found["keywords_only"]:
        yield (
            "The embedding model is not available, so this search went by words alone. "
            "Try the words that the mail itself would use."
        )
    if not found["keywords_complete"]:
        yield (
            "Some of your mail is not indexed yet, so there may be more. "
            "Search again in a few seconds, or list your newest mail."
        )
    elif not (found["complete"] or found["keywords_only"]):
        yield (
            "All your mail can be found by its words, but some not yet by meaning. "
            "Try the words that it would use, or search again later."
        )
