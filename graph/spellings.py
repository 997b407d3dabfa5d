"""How a topic is written. Text, tags and questions are all read here, so that they agree."""

import re
from typing import Literal, NamedTuple
from urllib.parse import unquote

from postroom.core.model import names

Form = Literal["ticket", "file", "commit", "identifier", "word"]

SHORTEST_HASH = 7
# What shows that a path is in an installed package, or in a language's own library.
LIBRARY = (
    r"(?:(?:site-packages|dist-packages|node_modules)[/\\]|/usr/(?:local/)?lib(?:64)?/|/usr/local/go/|/lib/python\d"
    r"|/go/pkg/mod/|/\.cargo/registry/|node:internal/|(?<![\w./])(?:java|jdk)\.[a-z]{1,20}/)"
)

_HOST = r"(?:https?://[^/\s]+|[\w-]+(?:\.[\w-]+)+)"
_REPOSITORY = rf"{_HOST}/(?:[\w.-]+/){{0,8}}?([\w.-]+/[\w.-]+)/(?:-/)?"
_TICKET_LINK = re.compile(
    rf"{_REPOSITORY}(issues|pulls?|pull-requests|merge_requests)/(\d{{1,9}})(?:[/?#.]\S*)?"
)
_KEYED_LINK = re.compile(
    rf"{_HOST}/(?:[\w.-]+/){{0,8}}?(?:browse|issue)/([a-z][a-z0-9]+-\d{{1,9}})(?:[/?#]\S*)?"
)
_COMMIT_LINK = re.compile(rf"{_REPOSITORY}(?:pull/\d+/)?commits?/([0-9a-f]{{7,40}})(?:[/?#.]\S*)?")
# A link does not say where its branch's name ends, so only the usual prefixes are known.
_FILE_LINK = re.compile(
    rf"{_REPOSITORY}(?:blob|blame|raw|tree)/(?:refs/heads/)?"
    r"(?:(?:bugfix|chore|feat|feature|fix|hotfix|release)/)?[^/\s]+/([^?#\s]+)(?:[?#]\S*)?"
)
_NUMBERED = re.compile(r"([\w.-]+/[\w.-]+[#!])(\d{1,9})|(?:(?:pr|issue|pull request) ?#?|#|gh-)(\d{1,9})")
_KEYED = re.compile(r"[a-z][a-z0-9]*-\d+")
_CVE = re.compile(r"cve-\d{4}-\d{4,7}")
_COMMIT = re.compile(r"(?:[\w.-]+/[\w.-]+@|commit )?([0-9a-f]{7,40})")
_PLACE_IN_FILE = re.compile(
    r"(?::l?\d+(?:[:-]\d+)?(?::.*)?|#l\d+(?:c\d+)?(?:-l?\d+(?:c\d+)?)?|\(\d+(?:, ?\d+)?\))$"
)
_BEFORE_PATH = re.compile(r"^(?:file://|webpack(?:-internal)?://[^/]*/(?:\.{1,2}/)*|[ab]/|(?:\.{1,3}/)+)")
_PATH = re.compile(r"(?:[a-z]:)?(?:[\w./~@+$\[\]-]|\([\w.-]+\)/)+|[a-z]:/[\w./~@+$\[\]() -]+")
_LIBRARY = re.compile(LIBRARY)
_FILE_NAME = re.compile(
    r".*[\w\]-]\.(?:c|cc|cfg|cjs|conf|cpp|cs|css|csv|dart|exs?|go|gradle|h|hpp|html|ini|ipynb|java|js|json|jsx|kt|lock"
    r"|log|lua|md|mjs|php|proto|properties|pyi?|rb|rs|rst|scala|scss|sh|sql|svelte|swift|tf|toml|ts|tsx|txt|vue|xml"
    r"|ya?ml)|(?:docker|gem|jenkins|make)file|go\.(?:mod|sum)|\.(?:env(?:\.\w+)?|\w+ignore|\w+rc|editorconfig)"
)
_IDENTIFIER = re.compile(r"[a-z_]\w*(?:(?:\.|::|#|->)[a-z_]\w*)*(?:\(\))?", re.ASCII)
_QUALIFIER = re.compile(r"::|#|->")
_ABSOLUTE = re.compile(r"~?/|[a-z]:/")


class Spelling(NamedTuple):
    """One way to write a topic. `topics.py` decides which of them mean the same."""

    form: Form
    name: str
    # Where it was written, for the forms that mean different things in different projects.
    project: str | None = None

    @property
    def key(self) -> str:
        """What all the spellings of its topic have in common. Other topics may have it too."""
        if self.form == "file":
            *folders, last = self.name.split("/")
            return last if is_file_name(last) or "." in last else "/".join([*folders[-1:], last])
        if self.form == "ticket":
            name = self.name.replace("!", "#")
            return name[max(name.find("#"), 0) :]
        if self.form == "commit":
            return self.name[:SHORTEST_HASH]
        return self.name.rpartition(".")[2] if self.form == "identifier" else self.name

    def within(self, project: str) -> "Spelling":
        local = self.form in ("file", "identifier") or (self.form == "ticket" and "#" in self.name)
        return Spelling(self.form, self.name, project) if local else self


def read(text: str) -> Spelling:
    """Case plays no part. So a lone word is a word here, even if its writer meant an identifier."""
    whole = names.concept_id(text)
    bare = whole.strip("`").replace("\N{FULLWIDTH NUMBER SIGN}", "#")
    return (
        _link(bare) or _ticket(bare) or _commit(bare) or _file(bare) or _name(bare) or Spelling("word", whole)
    )


def read_ticket(text: str) -> Spelling:
    """As `read`, for what is known to be a ticket: `412` and `abc-1` then are."""
    whole = names.concept_id(text)
    if _KEYED.fullmatch(whole) and not _ticket(whole):
        return Spelling("ticket", whole.upper())
    return _ticket(f"#{whole}") or read(text)


def readings(question: str) -> list[Spelling]:
    """All that a reader may mean by this name. The last is the name as it stands."""
    first = read(question)
    found = [first, read_ticket(question)]
    if first.form == "word" and _IDENTIFIER.fullmatch(first.name):
        found.append(Spelling("identifier", first.name))
    if first.form == "ticket" and "!" in first.name:
        # The first release's name for a merge request, which its edges have until they are written again.
        found.append(Spelling("word", first.name.replace("!", "#")))
    literal = (names.ticket_id(question.strip()), names.concept_id(question))
    return list(dict.fromkeys([*found, *(Spelling("word", name) for name in literal)]))


def is_file_name(name: str) -> bool:
    return bool(_FILE_NAME.fullmatch(name))


def is_absolute(path: str) -> bool:
    return bool(_ABSOLUTE.match(path))


def is_library(path: str) -> bool:
    return bool(_LIBRARY.search(path))


def _link(text: str) -> Spelling | None:
    if "/" not in text:
        return None
    if link := _COMMIT_LINK.fullmatch(text):
        return Spelling("commit", link[2])
    if link := _FILE_LINK.fullmatch(text):
        return _file(unquote(link[2]).casefold())
    if link := _TICKET_LINK.fullmatch(text):
        # GitLab numbers its merge requests apart from its issues.
        sign = "!" if link[2] == "merge_requests" else "#"
        return Spelling("ticket", f"{link[1]}{sign}{int(link[3])}")
    if link := _KEYED_LINK.fullmatch(text):
        return Spelling("ticket", link[1].upper())
    return None


def _ticket(text: str) -> Spelling | None:
    if _CVE.fullmatch(text):
        return Spelling("ticket", text.upper())
    found = _NUMBERED.fullmatch(text)
    return Spelling("ticket", f"{found[1] or '#'}{int(found[2] or found[3])}") if found else None


def _commit(text: str) -> Spelling | None:
    found = _COMMIT.fullmatch(text)
    return Spelling("commit", found[1]) if found and not found[1].isalpha() else None


def _file(text: str) -> Spelling | None:
    path = _PLACE_IN_FILE.sub("", text.partition("::")[0]).replace("\\", "/")
    path = re.sub("/{2,}", "/", _BEFORE_PATH.sub("", path)).rstrip("/")
    if _PATH.fullmatch(path) and ("/" in path or is_file_name(path)) and any(map(str.isalpha, path)):
        return Spelling("file", path)
    return None


def _name(text: str) -> Spelling | None:
    if not _IDENTIFIER.fullmatch(text):
        return None
    if text.isalnum():
        return Spelling("word", text)
    name = _QUALIFIER.sub(".", text.removesuffix("()")).removeprefix("self.").removeprefix("this.")
    # `response.json()` is asked for as `response.json`, which must find it.
    return Spelling("file" if is_file_name(name) else "identifier", name)
