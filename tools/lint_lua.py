"""Check the Lua files of postroom/core: `python -m tools.lint_lua`.

selene lints each file alone, and so reports every name that the file takes from elsewhere. Each such name must come
from a file that it includes itself, so that a reader can find it from the `@include` lines.
"""

import importlib
import inspect
import json
import re
import subprocess
import sys
import typing
from pathlib import Path

from typing_extensions import is_typeddict

from postroom.core.config.settings import Settings
from postroom.core.journal import linker
from postroom.core.journal.script import Script
from postroom.stack import fetch

ROOT = Path(__file__).parent.parent
CORE = ROOT / "postroom/core"

_TOP_LEVEL = re.compile(r"^local (?:function (\w+)|([\w, ]+))", re.MULTILINE)
_ARGUMENT = re.compile(r"\bargs\.(\w+)")
_MESSAGE_KEY = re.compile(r"key\('(message|text|ids|moves)'")
_MESSAGE_READER = "mailbox/lib/messages.lua"
# Lua has these, and Redis takes them away.
_NOT_IN_REDIS = re.compile(
    r"(?<![\w.:'])(io|os|debug|package)\.\w|(?<![\w.:])(print|require|dofile|loadfile)\("
)


def selene_findings(core):
    """(path, line, code, message, the text that it is about) for each thing that selene finds."""
    program = fetch.conda_program(
        Settings().cache_dir / "selene-0.29",
        "bin/selene",
        spec="selene=0.29",
        what="selene",
        otherwise="try later",
    )
    command = [program, "--config", "tools/selene.toml", "--display-style", "json2", "--no-summary", core]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    if done.stderr:
        sys.exit(done.stderr)
    for found in map(json.loads, done.stdout.splitlines()):
        file, span = Path(found["primary_label"]["filename"]), found["primary_label"]["span"]
        about = file.read_bytes()[span["start"] : span["end"]].decode()
        yield str(file.relative_to(core)), span["start_line"] + 1, found["code"], found["message"], about


def file_problems(core):
    """What is wrong with each Lua file under `core`, and with what it includes."""
    texts = {str(file.relative_to(core)): file.read_text("utf-8") for file in sorted(core.rglob("*.lua"))}
    homes, used = {}, {path: set() for path in texts}
    for path, text in texts.items():
        for name in _exported(path, text):
            if homes.setdefault(name, path) != path:
                yield f"{path}: `{name}` is also defined in {homes[name]}"

    unused_here = []
    for path, line, code, message, name in selene_findings(core):
        if code == "unused_variable" and name in homes:
            unused_here += [(path, line, name)] * (homes[name] == path)
        elif code not in ("undefined_variable", "unscoped_variables"):
            yield f"{path}:{line}: {message}"
        elif name in homes:
            used[path].add(name)
            if homes[name] not in linker.INCLUDE.findall(texts[path]):
                yield f"{path}:{line}: `{name}` needs the line `-- @include {homes[name]}`"
        elif (path, name) != (linker.RUNNER, "operation"):  # The linker defines that one.
            yield f"{path}:{line}: `{name}` is not defined"

    for path, line, name in unused_here:
        if not any(name in names for names in used.values()):
            yield f"{path}:{line}: `{name}` is never used"
    for path, text in texts.items():
        for included in set(linker.INCLUDE.findall(text)) - {homes[name] for name in used[path]}:
            why = "and uses nothing of it" if included in texts else "which does not exist"
            yield f"{path}: it includes {included}, {why}"
        yield from _rule_problems(path, text)


def _exported(path, text):
    """The names that a library gives to the files that include it. A script's own are inside a function."""
    if "/lib/" in path and path != linker.RUNNER:
        for function, variables in _TOP_LEVEL.findall(text):
            yield from (function or variables).replace(",", " ").split()


def _rule_problems(path, text):
    if "/lib/" not in path and not re.search(r"^-- Bound: \S", text, re.MULTILINE):
        yield f"{path}: its header needs a line `-- Bound: ...`, with the most work that one run does"
    # A migration is written for one format, so it cannot use a library that follows the newest.
    knows_keys = path.endswith((_MESSAGE_READER, "/lib/apply.lua")) or "/migrate_to_" in path
    # What moves a message between the stores must know which of them has it.
    knows_keys = knows_keys or path.startswith("cold/")
    for number, line in enumerate(text.splitlines(), 1):
        code = line.partition("--")[0]
        if found := _NOT_IN_REDIS.search(code):
            yield f"{path}:{number}: Redis has no `{found[1] or found[2]}`"
        if _MESSAGE_KEY.search(code) and not knows_keys:
            yield f"{path}:{number}: read a message through {_MESSAGE_READER}"


def declared_scripts():
    for file in sorted(CORE.glob("*/scripts.py")):
        module = importlib.import_module(f"postroom.core.{file.parent.name}.scripts")
        yield from (value for value in vars(module).values() if isinstance(value, Script))


def declaration_problems(scripts):
    """Each script must have one Python function, of its name, that passes just the arguments which it reads."""
    paths = {str(file.relative_to(CORE)) for file in CORE.glob("*/*.lua")}
    for path in sorted(paths - {script.path for script in scripts}):
        yield f"{path}: the scripts.py beside it does not declare it"
    for script in scripts:
        name = script.signature.__name__
        if script.path not in paths or Path(script.path).stem != name:
            yield f"{script.path}: `{name}` must declare the file {name}.lua beside it"
            continue
        parameters = inspect.signature(script.signature).parameters.values()
        keywords = [one for one in parameters if one.kind == one.KEYWORD_ONLY]
        passed = {one.name for one in keywords}
        for argument in sorted(set(_ARGUMENT.findall(linker.read(script.path))) - passed):
            yield f"{script.path}: it reads args.{argument}, which `{name}` does not take"
        for argument in sorted(passed - set(_ARGUMENT.findall(script.linked.source))):
            yield f"{script.path}: `{name}` takes `{argument}`, which the script does not read"
        for one in keywords:
            if not any(one.default is absent for absent in (one.empty, None, False)):
                yield f"{script.path}: the default of `{one.name}` must be None or False, since Lua sees it as nil"
        if _has_list(typing.get_type_hints(script.signature).get("return")):
            yield f"{script.path}: its result must say Sequence for list, since an empty list arrives as {{}}"


def _has_list(hint):
    parts = typing.get_type_hints(hint).values() if is_typeddict(hint) else typing.get_args(hint)
    return list in (hint, typing.get_origin(hint)) or any(map(_has_list, parts))


if __name__ == "__main__":
    problems = list(file_problems(CORE)) or list(declaration_problems(list(declared_scripts())))
    sys.exit("\n".join(dict.fromkeys(problems)) or None)
