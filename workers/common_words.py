"""Words that are no topics. Each function takes them in lower case."""

import functools
from collections.abc import Set
from importlib import resources

import stop_words


def is_filler(word: str) -> bool:
    """It is no part of any phrase: `the`, `passed`."""
    return word in _listed("stop_words.txt") or (word.endswith(("ed", "ly", "ing")) and word in _english())


def is_common(word: str) -> bool:
    """It is no topic by itself, but may be half of one: `build`, in `build cache`."""
    return word in _english() or word in _listed("work_words.txt") or word in _listed("stop_words.txt")


def is_builtin_error(name: str) -> bool:
    """Unrelated failures share it: `KeyError`, `NullPointerException`."""
    return name in _listed("builtin_errors.txt")


def of_other_languages(words: Set[str]) -> set[str]:
    """Those of a text's words that are stop words of a language that it has, besides English.

    One such word shows little, unless it has a letter that English lacks: `pod` is Polish and `tag` is German.
    """
    found: set[str] = set()
    for language in _others():
        shared = language & words
        if sum(1 if word.isascii() else 2 for word in shared if len(word) > 1 and not is_common(word)) > 1:
            found |= shared
    return found


@functools.cache
def _listed(file: str) -> frozenset[str]:
    return frozenset(resources.files(__package__).joinpath(file).read_text("utf-8").split())


@functools.cache
def _english() -> frozenset[str]:
    # To that list, `auth` is short for "author".
    return _of("english") - {"auth"}


@functools.cache
def _others() -> list[frozenset[str]]:
    return [_of(language) for language in sorted(set(stop_words.AVAILABLE_LANGUAGES) - {"english"})]


def _of(language: str) -> frozenset[str]:
    return frozenset(word.lower() for word in stop_words.get_stop_words(language, cache=False))
