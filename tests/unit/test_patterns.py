"""The conflict test, against pathspec's own matching of every small path."""

import functools
import itertools

import pytest
from hypothesis import assume, example, given, settings
from hypothesis import strategies as st
from pathspec import GitIgnoreSpec

from postroom.core.errors import InvalidRequest
from postroom.core.reservations import overlap, patterns

NAMES = ["a", "b", "aa", "ab", "ba", "bb", "aba"]
FILES = [*NAMES, "a.py", "b.py", "a.md", "b.md"]
PATHS = [
    "/".join((*folders, file))
    for depth in range(4)
    for folders in itertools.product(NAMES, repeat=depth)
    for file in FILES
]


@functools.cache
def matched(pattern):
    # pathspec lets a negated set match a slash, which git does not. So it gets the set's members instead.
    spec = GitIgnoreSpec.from_lines([pattern.replace("[!a]", "[b.pymd]")])
    return frozenset(spec.match_files(PATHS))


def joined(names, most):
    edges = st.sampled_from(["", "/"])
    inner = st.lists(names, min_size=1, max_size=most).map("/".join)
    return st.tuples(edges, inner, edges).map("".join)


signs = st.sampled_from(["a", "b", "a", "b", "*", "*", "?", "[ab]", "[a-a]", "[!a]"])
globs = st.lists(signs, min_size=1, max_size=4).map("".join)
any_patterns = joined(st.one_of(st.sampled_from(["**", "*", "*.py", "?.md", "a.*", *FILES]), globs), 4)
# Two of these that share any path share one of PATHS.
small_patterns = joined(st.sampled_from(["**", "*", "a", "b", "ab", "a*", "*a", "*b", "?", "??", "[ab]"]), 2)


@given(st.lists(any_patterns, min_size=12, max_size=12))
@example(["a", "b", "/a/**/", "*.py", "/a*b*a", "/aba"])
@settings(max_examples=60, deadline=None, derandomize=True)
def test_no_real_conflict_is_missed(drawn):
    for pair in itertools.permutations(drawn, 2):
        if not matched(pair[0]).isdisjoint(matched(pair[1])):
            one, other = map(patterns.spelled, pair)
            assert overlap.conflict(one, other), pair
            stems = overlap.stem([one]), overlap.stem([other, patterns.spelled(drawn[0])])
            assert max(stems).startswith(min(stems))


@given(small_patterns, small_patterns)
@settings(max_examples=1000, deadline=None, derandomize=True)
def test_small_patterns_conflict_only_if_a_path_matches_both(one, other):
    # A pattern of just `**/` is taken to cover the root's own files too.
    assume(all(set(pattern.split("/")) - {"", "**"} for pattern in (one, other)))
    assert overlap.conflict(*map(patterns.spelled, (one, other))) == bool(matched(one) & matched(other))


@given(any_patterns)
@settings(max_examples=200, deadline=None, derandomize=True)
def test_spelling_keeps_a_patterns_meaning(pattern):
    assert matched(patterns.spelled(pattern)) == matched(pattern)


@pytest.mark.parametrize(
    ("one", "other", "conflicts"),
    [
        ("src/**", "docs/**", False),
        ("src/a.py", "src/b.py", False),
        ("src/*.py", "src/*.md", False),
        ("src/*.py", "src/sub/a.py", False),
        ("src/**/*.py", "src/**/*.ts", False),
        ("a.py", "b.py", False),
        ("README.md", "src/app.py", False),
        ("Makefile", "*.py", False),
        ("/README.md", "docs/**", False),
        ("/src", "src2/a.py", False),
        ("src/[a-m]*.py", "src/[n-z]*.py", False),
        (r"app/\[id\]/a.ts", "app/i/a.ts", False),
        ("src/A.py", "src/a.py", False),
        ("README.md", "docs/**", True),
        ("build", "*.py", True),
        ("conf.d", "*.conf", True),
        ("src/a*", "src/*z.py", True),
        ("next.js", "next.js/a.ts", True),
        ("next.js/", "*.ts", True),
        ("src/[!a].py", "src/[!b].py", True),
        ("caf\u00e9/a.py", "cafe\u0301/a.py", True),
        ("/" + "*a" * 400 + "*b*", "/" + "a" * 900, False),
    ],
    ids=lambda value: str(value)[:20],
)
def test_everyday_patterns(one, other, conflicts):
    assert overlap.conflict(patterns.spelled(one), patterns.spelled(other)) == conflicts


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("\ufeff src/a.py\r\n", "src/a.py"),
        ("./src//a.py", "src/a.py"),
        ("/src/a.py", "src/a.py"),
        ("./a.py", "/a.py"),
        ("./src/", "/src/"),
        ("src/", "src/"),
        (".", "**"),
        ("a..b", "a..b"),
        ("./#a/b", "/#a/b"),
    ],
)
def test_pattern_is_read_as_people_type_it(typed, meant):
    assert patterns.spelled(typed) == meant


@given(st.text(st.sampled_from("a/*?[]!^-\\. #~\n"), max_size=8))
@settings(max_examples=2000, deadline=None, derandomize=True)
@pytest.mark.filterwarnings("error::FutureWarning")
def test_any_text_is_refused_or_is_a_pattern_in_its_one_spelling(typed):
    try:
        pattern = patterns.spelled(typed)
    except InvalidRequest:
        return
    assert patterns.spelled(pattern) == pattern
    assert overlap.conflict(pattern, "**")


@given(st.text(st.sampled_from("a*?[]!\\ #~é{,}"), min_size=1, max_size=6))
@settings(deadline=None, derandomize=True)
def test_literal_pattern_matches_its_own_file_and_no_other(name):
    pattern = patterns.spelled(patterns.literal(name))
    assert patterns.matches(pattern, name)
    assert not patterns.matches(pattern, f"{name}a") and not patterns.matches(pattern, f"b/{name}")
