"""Where settings come from: the process's environment, over a `.env` file. Light to import."""

import io
import os
import re
from pathlib import Path

from postroom.core.config import textfiles
from postroom.core.errors import SetupError

PREFIX = "POSTROOM_"

# Joining files leaves byte-order marks inside, a web page gives zero-width spaces, and DOS ends with Ctrl-Z.
_INVISIBLE = re.compile("[\ufeff\u200b\x1a]")
# A line that is meant as one of our settings, well written or not.
_OURS = re.compile(rf"\s*(?![\s#;]|//)[^=\n#]*(?<!\w){PREFIX}", re.IGNORECASE)
_SWALLOWED = re.compile(rf"\n\s*(export +)?{PREFIX}", re.IGNORECASE)
_CURLY_QUOTED = re.compile("[\u2018\u201c\u201e].*[\u2019\u201c\u201d]")
# A model's prefix, such as "query: ", ends with a space.
_SPACES_COUNT = (f"{PREFIX}EMBEDDING_QUERY_PREFIX", f"{PREFIX}EMBEDDING_DOCUMENT_PREFIX")


def variables() -> dict[str, str]:
    """Every non-empty POSTROOM_* variable, by its upper-case name."""
    found = _file_variables() | {name.upper(): value for name, value in os.environ.items()}
    return {
        name: value if name in _SPACES_COUNT else value.strip()
        for name, value in found.items()
        if name.startswith(PREFIX) and value.strip()
    }


def _file_variables() -> dict[str, str]:
    named = os.environ.get("POSTROOM_ENV_FILE")
    path = Path(".env" if named is None else named)
    if not named and not path.is_file():
        return {}
    try:
        data = path.read_bytes()
    except OSError as error:
        raise SetupError(f"Cannot read {path}: {error.strerror}. Check POSTROOM_ENV_FILE.") from error
    # Another program's line in a legacy encoding is no reason to stop. `_setting` refuses one of ours.
    return _parse(textfiles.decode(data, errors="replace"), path)


def _parse(text: str, path: Path) -> dict[str, str]:
    from dotenv.parser import parse_stream

    found: dict[str, str] = {}
    for binding in parse_stream(io.StringIO(_INVISIBLE.sub("", text), newline=None)):
        raw = binding.original.string
        number = binding.original.line + raw[: len(raw) - len(raw.lstrip())].count("\n")
        try:
            if binding.error and _SWALLOWED.search(raw.strip()):
                raise ValueError("Close its quote, which hides the settings below it.")
            if _OURS.match(raw):
                name, value = _setting(binding.key, binding.value)
                written = raw.partition("=")[2].lstrip().rstrip("\n")
                if name in _SPACES_COUNT and written.rstrip(" ") == value:
                    value = written  # The parser trims what has no quotes.
                quoted = written.startswith("'")
                found[name] = value if quoted else _expand(value, found | dict(os.environ))
            elif binding.key and binding.value is not None:
                found[binding.key] = binding.value
        except ValueError as error:
            raise SetupError(f"Cannot read {path}, line {number}. {error}") from None
    return found


def _setting(name: str | None, value: str | None) -> tuple[str, str]:
    if not name or not name.upper().startswith(PREFIX) or value is None or "\ufffd" in value:
        raise ValueError("Write it as NAME=value, in UTF-8.")
    if _CURLY_QUOTED.fullmatch(value):
        raise ValueError("Its quotes are curly: type straight ones.")
    return name.upper(), value


def _expand(value: str, known: dict[str, str]) -> str:
    """Replace each ${NAME} and ${NAME:-default}, as Compose does with the same file."""
    from dotenv.variables import Variable, parse_variables

    atoms = list(parse_variables(value))
    if any(isinstance(atom, Variable) and atom.default is None and atom.name not in known for atom in atoms):
        raise ValueError("It has a ${NAME} that is not set. Set it, or put the value in single quotes.")
    return "".join(atom.resolve(known) for atom in atoms)
