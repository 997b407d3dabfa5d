"""Tickets and concepts from a message's text, by rules alone: the same text always gives the same ones."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from importlib import resources

from postroom.core.model import names

_MOST_TICKETS, _MOST_PATHS, _MOST_IDENTIFIERS, _MOST_PHRASES = 16, 16, 12, 6
_LONGEST = 200

# Text is cut into tokens first, and the other patterns see one short token at a time, so no input is slow.
_TOKEN = re.compile(r"`\w{1,60}`|[\w#@~./\\:-]+(?:\(\))?|[^\s\w]|\n")
_TICKET = re.compile(r"(?:[\w.-]+/[\w.-]+)?#[1-9]\d{0,8}|[A-Z][A-Z0-9]{1,15}-[1-9]\d{0,8}")
_INNER_TICKET = re.compile(
    r"(?<![A-Za-z0-9-])[A-Z][A-Z0-9]{1,15}-[1-9]\d{0,8}(?![A-Za-z0-9]|[.-]\d)|(?<=[A-Za-z])#[1-9]\d{0,8}$"
)
_TRACKER_LINK = re.compile(
    r"https?://[^/]+/([\w.-]+/[\w.-]+)/(?:-/)?(?:issues|pull|merge_requests)/(\d{1,9})\b"
)
_STANDARDS = frozenset(
    {"AES", "CRC", "COVID", "CVE", "GPT", "HTTP", "ISO", "PEP", "RFC", "SHA", "TLS", "UCS", "UTC", "UTF"}
)
_FILE = re.compile(
    r"[\w./~@-]*[\w-]\.(?:c|cc|cfg|conf|cpp|cs|css|csv|go|h|hpp|html|ini|java|js|json|jsx|kt|lock|log|lua|md|php|proto"
    r"|properties|py|rb|rs|rst|scala|sh|sql|swift|tf|toml|ts|tsx|txt|xml|ya?ml)",
    re.IGNORECASE,
)
_FOLDERS = re.compile(r"~?(?:/[\w.@-]+){2,}|[\w.@-]+(?:/[\w.@-]+){2,}|[\w.@/-]+/[\w@-]*\.[A-Za-z]\w{0,7}")
_LINE_NUMBERS = re.compile(r"(?::\d+){1,2}$|#L\d+(?:-L?\d+)?$")
_NAME = re.compile(r"[A-Za-z_]\w*(?:(?:\.|::|#)[A-Za-z_]\w*)*(?:\(\))?", re.ASCII)
_LOOKS_LIKE_CODE = re.compile(
    r"[a-z\d][A-Z][a-z]|[A-Z]{2}[a-z]{3}|[A-Za-z\d]_[A-Za-z]|\(\)|::|\w{2}\.\w{2,}\.\w{2}"
)
_WORD = re.compile(r"[^\W\d_]{2,30}(?:-[^\W\d_]{1,30})?")
_STOP_WORDS = frozenset(resources.files(__package__).joinpath("stop_words.txt").read_text("utf-8").split())


@dataclass(frozen=True, slots=True)
class Extracted:
    concepts: tuple[str, ...]
    tickets: tuple[str, ...]


def extract(subject: str, body: str) -> Extracted:
    """Of each kind, the most often named, and among equals the first named."""
    heading, text = _TOKEN.findall(subject), _TOKEN.findall(body)
    tickets: Counter[str] = Counter()
    paths: Counter[str] = Counter()
    identifiers: Counter[str] = Counter()
    for raw in (*heading, *text):
        token, quoted = raw.strip("`").rstrip(".:-"), raw[0] == "`"
        if 1 < len(token) <= _LONGEST and not (token.isalpha() and token.islower() and not quoted):
            found = list(_tickets(token))
            tickets.update(map(names.ticket_id, found))
            if path := _path(token):
                paths[names.concept_id(path)] += 1
            elif not found and _NAME.fullmatch(token) and _is_identifier(token, quoted=quoted):
                identifiers[names.concept_id(token.removesuffix("()"))] += 1
    concepts = (
        *_top(paths, _MOST_PATHS),
        *_top(identifiers, _MOST_IDENTIFIERS),
        *_key_phrases(heading, text),
    )
    return Extracted(tuple(dict.fromkeys(concepts)), _top(tickets, _MOST_TICKETS))


def _top(counts: Counter[str], most: int) -> tuple[str, ...]:
    return tuple(name for name, _ in counts.most_common(most))


def _tickets(token: str) -> Iterator[str]:
    if link := _TRACKER_LINK.match(token):
        yield f"{link[1]}#{link[2]}"
        return
    for ticket in [token] if _TICKET.fullmatch(token) else _INNER_TICKET.findall(token):
        if ticket.partition("-")[0] not in _STANDARDS:
            yield ticket


def _path(token: str) -> str | None:
    path = _LINE_NUMBERS.sub("", token.partition("::")[0]).replace("\\", "/").removeprefix("./").rstrip("/")
    if _FILE.fullmatch(path) or (_FOLDERS.fullmatch(path) and any(map(str.isalpha, path))):
        return path
    return None


def _is_identifier(token: str, *, quoted: bool) -> bool:
    return len(token) > 2 and (
        bool(_LOOKS_LIKE_CODE.search(token)) or (quoted and token.lower() not in _STOP_WORDS)
    )


def _key_phrases(heading: list[str], text: list[str]) -> tuple[str, ...]:
    """Pairs of content words that stand in the subject, or twice in the body, and a subject's lone words."""
    scores = Counter(_phrases(text, lone_words=False))
    for phrase in _phrases(heading, lone_words=True):
        scores[phrase] += 3 if " " in phrase else 2
    return _top(Counter({phrase: score for phrase, score in scores.items() if score > 1}), _MOST_PHRASES)


def _phrases(tokens: Iterable[str], *, lone_words: bool) -> Iterator[str]:
    run: list[str] = []
    for raw in (*tokens, "\n"):
        token = raw.rstrip(".:")
        word = token.casefold()
        content = _WORD.fullmatch(token) and word not in _STOP_WORDS and not _LOOKS_LIKE_CODE.search(token)
        if content:
            run.append(word)
            if len(run) > 1:
                yield f"{run[-2]} {word}"
        if not content or token != raw:
            if lone_words and len(run) == 1 and len(run[0]) > 3:
                yield run[0]
            run = []
