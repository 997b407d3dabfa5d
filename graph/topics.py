"""Which spellings are one topic. Only the mail that a reader may read is given, so no other can move a topic."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping

from graph import spellings
from graph.spellings import Spelling

_TEST_FOLDERS = frozenset({"test", "tests", "spec", "specs", "__tests__", "__mocks__"})
# A repository has one of these at its top, so the bare name is a whole path.
_AT_THE_TOP = re.compile(
    r"readme\.\w+|changelog\.md|package\.json|pyproject\.toml|cargo\.toml|go\.mod|pom\.xml|makefile|dockerfile"
)
# An absolute path does not say where its repository starts. These are the usual signs that a file is deeper in it.
_BELOW_THE_TOP = re.compile(
    r"/(?:docs?|examples?|scripts|tools|(?:packages|crates)/[^/]+)/[^/]+$|/work/([^/]+)/\1/.+/"
)
# Absolute paths that end in this many of the same parts are one file in two checkouts.
_SAME_ENDING = 3


class Topics:
    """Spellings, each with its number of messages, sorted into topics. One spelling stands for each topic."""

    def __init__(self, counts: Mapping[Spelling, int]) -> None:
        self._counts = counts
        self._topic = _group(counts)
        self._projects: dict[str, set[str | None]] = defaultdict(set)
        for spelling, count in counts.items():
            if count and spelling.project:
                self._projects[spelling.key].add(spelling.project)

    def of(self, spelling: Spelling) -> Spelling:
        return self._topic[spelling]

    def name(self, spelling: Spelling, project: str) -> str:
        """A name that a reader in `project` can ask for. It has the topic's project where that could be in doubt."""
        if self.of(spelling).project in (None, project) or len(self._projects[spelling.key]) < 2:
            return spelling.name
        return f"{spelling.name}@{spelling.project}"

    def meant_by(self, asked: Spelling) -> set[Spelling]:
        """The topic with mail that has this spelling. Failing that, all that it could be short for."""
        with_mail = [spelling for spelling, count in self._counts.items() if count]
        topic = self.of(asked)
        alike = (one for one in with_mail if (one.form, one.project) == (asked.form, asked.project))
        fits = _tests_last({self.of(one) for one in alike if asked.name in _shorter(one)})
        # Mail with a short spelling must go to one topic, but a question need not. A bare number has its own rule.
        in_doubt = len(fits) > 1 and not self._counts[asked] and topic.form not in ("ticket", "word")
        return {topic} if topic in map(self.of, with_mail) and not in_doubt else fits


class Question:
    """A name that a reader in `project` asks for. `#88@shop` names another project."""

    def __init__(self, name: str, project: str) -> None:
        self._project = project
        self._anywhere = spellings.readings(name)
        before, _, after = name.strip().rpartition("@")
        placed = (one.within(after.lower()) for one in spellings.readings(before)) if before and after else ()
        self._placed = [one for one in placed if one.project]

    @property
    def readings(self) -> list[Spelling]:
        return [*self._anywhere, *self._placed]

    def answer(self, counts: Mapping[Spelling, int]) -> tuple[list[Spelling], list[str], list[str]]:
        """The spellings to read, the names of their topics, and the names of the like-named topics left out."""
        own = [*(one.within(self._project) for one in self._anywhere), *self._placed]
        projects = {spelling.project for spelling in counts if spelling.project}
        # A repository's ticket is the same everywhere, and asking for it must not claim others' bare numbers.
        short = [one for one in self._anywhere if one.form != "ticket" or one.name == one.key]
        elsewhere = [one.within(project) for project in projects for one in short]
        topics = Topics(dict.fromkeys([*own, *elsewhere], 0) | dict(counts))
        # The first release named the merge request `acme/shop!31` as `acme/shop#31`.
        merges = {Spelling("ticket", one.name.replace("#", "!")) for one in own if one.form == "ticket"}
        meant = _meant(topics, own) or _meant(topics, elsewhere) or merges & counts.keys()
        totals: Counter[Spelling] = Counter()
        for spelling, count in counts.items():
            totals[topics.of(spelling)] += count
        ranked = sorted(totals, key=lambda topic: (-totals[topic], topic.name, topic.project or ""))
        return (
            [spelling for spelling in counts if topics.of(spelling) in meant],
            list(dict.fromkeys(topics.name(one, self._project) for one in ranked if one in meant)),
            list(dict.fromkeys(topics.name(one, self._project) for one in ranked if one not in meant)),
        )


def _meant(topics: Topics, asked: Iterable[Spelling]) -> set[Spelling]:
    return {topic for one in set(asked) for topic in topics.meant_by(one)}


def _group(counts: Mapping[Spelling, int]) -> dict[Spelling, Spelling]:
    topic = {spelling: spelling for spelling in counts}
    families: dict[tuple[str, str, str | None], dict[Spelling, int]] = defaultdict(dict)
    for spelling, count in counts.items():
        if spelling.form == "identifier" and counts.get(word := Spelling("word", spelling.name)):
            topic[spelling] = word
        elif spelling.form != "word":
            project = None if spelling.form == "ticket" else spelling.project
            families[spelling.form, spelling.key, project][spelling] = count
    for (form, key, project), family in families.items():
        if form == "ticket":
            topic |= _tickets(family)
        elif form == "identifier" and "_" in key.strip("_"):
            # Such a name says enough by itself, and what stands before it is often only a variable.
            bare = Spelling("identifier", key, project)
            topic |= dict.fromkeys([bare, *family], bare)
        elif len(family) > 1:
            topic |= _nested(family)
    return topic


def _tickets(family: Mapping[Spelling, int]) -> dict[Spelling, Spelling]:
    """A bare number is that of the repository with its project's name, or else of the one most named there."""
    topic = {one: Spelling("ticket", one.name) for one in family if one.name != one.key}
    everywhere: Counter[Spelling] = Counter()
    by_project: dict[str | None, Counter[Spelling]] = defaultdict(Counter)
    for one, whole in topic.items():
        everywhere[whole] += family[one]
        by_project[one.project][whole] += family[one]
    projects = {one.project for one, count in family.items() if count}
    for bare in family.keys() - topic.keys():
        namesakes = {one: count for one, count in everywhere.items() if _repository(one) == bare.project}
        named = {
            one: count for one, count in by_project[bare.project].items() if _repository(one) not in projects
        }
        topic[bare] = _most(namesakes or named) or bare
    return topic | {whole: whole for whole in everywhere}


def _repository(ticket: Spelling) -> str:
    return ticket.name.partition("/")[2].partition("#")[0]


def _nested(family: Mapping[Spelling, int]) -> dict[Spelling, Spelling]:
    """A short spelling joins the most discussed of the whole ones that it could stand for, tests last."""
    absolute = sorted(one for one in family if one.form == "file" and spellings.is_absolute(one.name))
    relative = family.keys() - absolute
    partial = {name for one in relative for name in _shorter(one)}
    stands_for = {one: one for one in relative}
    stands_for |= _checkouts(absolute, {one.name: one for one in relative if "/" in one.name})
    weights: Counter[Spelling] = Counter()
    for one, inner in stands_for.items():
        weights[inner] += family[one]
    topic = {one: one for one in weights}
    longer: dict[str, set[Spelling]] = defaultdict(set)
    for whole in topic:
        if whole.name not in partial:
            for name in _shorter(whole):
                longer[name].add(whole)
    for one in sorted(relative, key=lambda one: (-len(one.name), one.name)):
        if joined := _most({whole: weights[whole] for whole in _tests_last(longer[one.name])}):
            topic[one] = topic[joined]
            weights[joined] += weights[one]
    return {one: topic[inner] for one, inner in stands_for.items()}


def _tests_last(paths: set[Spelling]) -> set[Spelling]:
    """Those outside test folders, if there are any."""
    return {one for one in paths if _TEST_FOLDERS.isdisjoint(one.name.split("/"))} or paths


def _checkouts(absolute: Collection[Spelling], relative: Mapping[str, Spelling]) -> dict[Spelling, Spelling]:
    """An absolute path is the longest relative one that it ends in."""
    topic: dict[Spelling, Spelling] = {}
    by_ending: dict[tuple[str, ...], Spelling] = {}
    for one in absolute:
        ending = tuple(one.name.split("/")[-_SAME_ENDING:])
        inner = next((relative[name] for name in _shorter(one) if name in relative), None)
        topic[one] = inner or by_ending.setdefault(ending, one)
    return topic


def _shorter(spelling: Spelling) -> Iterator[str]:
    """The names that may be short for this one, longest first."""
    form, name, _ = spelling
    if form == "commit" and not name.isdigit():
        yield from (name[:end] for end in range(len(name) - 1, spellings.SHORTEST_HASH - 1, -1))
    elif form == "ticket" and name != spelling.key:
        yield spelling.key
    elif form == "identifier":
        yield from (name[dot.end() :] for dot in re.finditer(r"\.", name))
    elif form == "file" and not spellings.is_library(name):
        parts = name.split("/")
        is_test = "test" in parts[-1] or "spec" in parts[-1]
        namesake = _AT_THE_TOP.fullmatch(parts[-1]) and (
            not spellings.is_absolute(name) or _BELOW_THE_TOP.search(name)
        )
        for start in range(1, len(parts) - bool(namesake)):
            # `tests/cart.py` is named after `cart.py`, and is another file.
            if is_test or parts[start - 1] not in _TEST_FOLDERS:
                yield "/".join(parts[start:])


def _most(weights: Mapping[Spelling, int]) -> Spelling | None:
    """None if there is no single one."""
    top = Counter(weights).most_common(2)
    return top[0][0] if len(top) == 1 or (top and top[0][1] > top[1][1]) else None
