"""A message's topics, by rules alone: the same text always gives the same ones."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import pairwise

from graph import spellings
from graph.spellings import Form, Spelling
from workers import common_words, key_phrases, noise

_MOST: dict[Form, int] = {"ticket": 16, "file": 16, "commit": 6, "identifier": 12}
_LONGEST = 300

# Thai, Korean, Japanese and Chinese put no space between a name and the words around it.
_UNSPACED = r"\u0e00-\u0e7f\u3000-\u30ff\u3400-\u9fff\uac00-\ud7af\uf900-\ufaff\uff66-\uff9f"
# Within a path they are a folder's or a file's name, unless they start with a particle or run into a word.
_NAME_IN_PATH = (
    rf"(?<=/)(?![\u3040-\u309f的里中和])(?:(?=\w)[{_UNSPACED}]){{1,30}}+(?<![的了])"
    r"(?=(?:(?:[_-]|v?\d)[\w-]{0,30})?(?:/|\.[A-Za-z]))"
)
# Web frameworks name routes so: `app/(shop)/[id]/+page.svelte`.
_ROUTE_IN_PATH = r"(?<=/)(?:\[{1,2}[\w.-]{1,40}\]{1,2}(?=/|\.\w)|\([\w.-]{1,40}\)(?=/)|[+$](?=\w))"
# After a drive's letter a folder may have spaces: `C:\Program Files (x86)\`.
_SPACED_FOLDER = r"(?<=Users\\)\w{1,40}+ \w{1,40}+|[\w.-]{1,40}+(?: [A-Z(][\w()-]{0,40}+){0,3}"
_WINDOWS_FOLDERS = rf"[A-Za-z]:(?:\\{{1,2}}(?:{_SPACED_FOLDER})(?=\\)){{1,12}}"
# Text is cut into tokens first, and the other patterns see one short token at a time, so no input is slow.
_TOKEN = re.compile(
    rf"`\w{{1,60}}`|(?:{_WINDOWS_FOLDERS}|[^\W{_UNSPACED}]++|[#@~./\\:-]++|(?<=\w)!(?=\d)|{_NAME_IN_PATH}"
    rf"|{_ROUTE_IN_PATH})++(?:\(\))?|[{_UNSPACED}]+|[^\s\w]|\n"
)
_INNER_TICKET = re.compile(
    r"(?<![A-Za-z0-9-])[A-Z][A-Z0-9]{1,15}-[1-9]\d{0,8}(?![A-Za-z0-9]|[.-]\d)|(?<=[A-Za-z])#[1-9]\d{0,8}$"
    r"|\bCVE-\d{4}-\d{4,7}\b"
)
_NUMBERS = re.compile(r"#[1-9]\d{0,8}(?:[/-]#[1-9]\d{0,8})+")
# Standards, licences, processors and periods, which are only written like tickets.
_NO_TICKET = re.compile(
    r"(?:AES|CRC|COVID|CVE|GPT|HTTP|IEEE|ISO|PEP|RFC|RSA|SHA|TLS|UCS|UTC|UTF|BSD|[AL]?GPL|MPL|X86|Q[1-4]|H[12]|FY\d*)-\d+"
    r"|(?:AMD|ARM)-(?:32|64)"
)
# Products, and abbreviations such as `d.h.`, which are only written like files.
_NO_FILE = re.compile(
    r"(?:(?:angular|d3|ember|express|nest|next|node|nuxt|react|three|vue)\.js\b[/.:]?)+|\w\.\w\."
)
# A compound, such as `rate.py-Datei`.
_COMPOUND = re.compile(r"(.+\.[a-z]{1,10})-[\w-]++")
_NUMBERING = frozenset({"commit", "issue", "pr"})
# What these words number is no ticket.
_COUNTED = frozenset({"attempt", "build", "job", "message", "pipeline", "retry", "run", "step", "try"})
_LABEL = re.compile(r"^(?:[A-Za-z]{2,20}:(?=[^\W\d]|[#.])|:+|-+(?=[./]))")
_FOLDERS = re.compile(r"~?(?:/[^/]+){2,}|[^/]+(?:/[^/]+){2,}|.+/[^/]*\.[a-z]\w{0,7}")
_SAYS_ENOUGH = re.compile(r"[a-z\d][A-Z][a-z]|[A-Z]{2}[a-z]{3}|[A-Za-z\d]_[A-Za-z]")
_LOOKS_LIKE_CODE = re.compile(_SAYS_ENOUGH.pattern + r"|\(\)|::|\w{2}\.\w{2,}\.\w{2}|^[A-Z]\w+\.[a-z]\w\w")
_PARTS = re.compile(r"\.|::|#")


def extract(subject: str, body: str, *, notice: bool = False) -> list[Spelling]:
    """Of each form, the most often named, and among equals the first named."""
    if notice:
        # Postroom wrote the subject and the first paragraph. What follows is an agent's note.
        subject, body = "", body.partition("\n\n")[2]
    counts: dict[Form, Counter[Spelling]] = defaultdict(Counter)
    prose: list[list[str]] = [[], []]
    for text, words in zip((subject, body), prose, strict=True):
        for token, found in _read(noise.remove(text)):
            for one in filter(_is_particular, found):
                counts[one.form][one] += 1
            # A phrase does not run across a name.
            words.append("," if found else token)
    named = [one for form, most in _MOST.items() for one, _ in counts[form].most_common(most)]
    taken = {one.name for one in named}
    return named + [Spelling("word", one) for one in key_phrases.find(*prose) if one not in taken]


def _is_particular(one: Spelling) -> bool:
    """A library's files and a language's own errors are in tracebacks that have nothing else in common."""
    if one.form == "file":
        return not spellings.is_library(one.name)
    return not common_words.is_builtin_error(one.name)


def _read(text: str) -> Iterator[tuple[str, list[Spelling]]]:
    """Each token, with what it names."""
    known: dict[str, list[Spelling]] = {}
    for before, token in pairwise(["", *_TOKEN.findall(text.replace("\N{FULLWIDTH NUMBER SIGN}", "#"))]):
        if len(token) > _LONGEST or (token.isalpha() and token.islower()):
            yield token, []
        elif (number := token.rstrip(".:")).isdecimal():
            one = spellings.read(f"{before} {number}") if before.lower() in _NUMBERING else None
            yield token, [one] if one and one.form != "word" else []
        elif len(token) == 1 or (token[0] == "#" and before.lower().rstrip(":") in _COUNTED):
            yield token, []
        else:
            yield token, known[token] if token in known else known.setdefault(token, list(_spellings(token)))


def _spellings(raw: str) -> Iterator[Spelling]:
    token = _LABEL.sub("", raw.strip("`")).rstrip(".:-")
    if (compound := _COMPOUND.fullmatch(token)) and spellings.is_file_name(compound[1].lower()):
        token = raw = compound[1]
    if _NO_FILE.fullmatch(raw.lower()):
        return
    one = spellings.read(token)
    if one.form == "ticket":
        if not token.startswith("#0"):
            yield one
    elif one.form == "commit":
        # Other lengths are mostly checksums and ids.
        if "/" in token or (not token.isdecimal() and (len(token) <= 12 or len(token) == 40)):
            yield one
    elif _NUMBERS.fullmatch(token):
        yield from map(spellings.read, re.split("[/-]", token))
    else:
        tickets = [name for name in _INNER_TICKET.findall(token) if not _NO_TICKET.fullmatch(name)]
        yield from map(spellings.read_ticket, tickets)
        if one.form == "file":
            yield from _file(one, token)
        elif not tickets and _is_code(one, token, quoted=raw[0] == "`"):
            yield from _identifiers(token)


def _file(file: Spelling, token: str) -> Iterator[Spelling]:
    if file.name == "/dev/null":
        return
    if spellings.is_file_name(file.name) or spellings.is_file_name(file.key) or _is_folder(file.name, token):
        yield file
        # A test's id, such as `tests/test_cart.py::test_total`.
        if (test := token.partition("::")[2]) and spellings.read(test).form == "identifier":
            yield from _identifiers(test)


def _is_folder(path: str, token: str) -> bool:
    # Alternatives, such as `passed/failed/skipped`, only look like one.
    return bool(_FOLDERS.fullmatch(path) or token.endswith("/")) and not all(
        map(common_words.is_filler, path.split("/"))
    )


def _is_code(one: Spelling, token: str, *, quoted: bool) -> bool:
    if len(token) < 3 or not (one.form == "identifier" or (token.isalnum() and token[0].isalpha())):
        return False
    if not token.isascii() or one.name == "main":
        return False
    return bool(_LOOKS_LIKE_CODE.search(token)) or (quoted and not common_words.is_common(one.name))


def _identifiers(token: str) -> Iterator[Spelling]:
    """A name that says enough by itself loses its qualifiers. A method's class is a topic too."""
    *owners, last = _PARTS.split(token.removesuffix("()"))
    for name in (last if _SAYS_ENOUGH.search(last) else token, *filter(_SAYS_ENOUGH.search, owners[-1:])):
        one = spellings.read(name)
        yield one._replace(form="identifier") if one.form == "word" else one
