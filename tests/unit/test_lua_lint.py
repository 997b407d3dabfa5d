"""The lint of the Lua files, on a copy of them with one mistake planted."""

import shutil

import pytest

from postroom.core.journal.script import script
from tools import lint_lua

GET = "mailbox/get_message.lua"
ACCESS = "mailbox/lib/access.lua"
MISTAKES = {
    "missing include": (
        GET,
        f"-- @include {ACCESS}\n",
        "",
        f"`scope_of` needs the line `-- @include {ACCESS}`",
    ),
    "misspelt name": (GET, "scope_of(", "scop_of(", "`scop_of` is not defined"),
    "new global": (GET, "return shown", "kept = shown\nreturn shown", "`kept` is not defined"),
    "no such file": (GET, "--\n", "--\n-- @include mailbox/lib/gone.lua\n", "which does not exist"),
    "needless include": (GET, "--\n", "--\n-- @include journal/lib/room.lua\n", "and uses nothing of it"),
    "no bound": (GET, "-- Bound: ", "-- ", "its header needs a line `-- Bound:"),
    "syntax": (GET, "return shown", "local = 1", f"{GET}:"),
    "not in Redis": (GET, "return shown", "return os.time()", "Redis has no `os`"),
    "name in two libraries": (
        ACCESS,
        "local NO_SUCH",
        "local has = 1\nlocal NO_SUCH",
        "`has` is also defined in",
    ),
    "dead code": (ACCESS, "local NO_SUCH", "local SPARE = 1\nlocal NO_SUCH", "`SPARE` is never used"),
    "second reader": (
        ACCESS,
        "message_fields(seq, 'from')",
        "call('HGET', key('message', seq), 'from')",
        "read a message through",
    ),
}


@pytest.mark.parametrize("mistake", MISTAKES)
def test_mistake_is_found_and_its_file_is_named(tmp_path, mistake):
    path, old, new, said = MISTAKES[mistake]
    core = shutil.copytree(
        lint_lua.CORE, tmp_path / "core", ignore=shutil.ignore_patterns("*.py", "__pycache__")
    )
    assert list(lint_lua.file_problems(core)) == []
    text = (core / path).read_text()
    assert old in text
    (core / path).write_text(text.replace(old, new, 1))
    assert any(problem.startswith(path) and said in problem for problem in lint_lua.file_problems(core))


def test_function_must_take_just_the_arguments_that_its_script_reads():
    @script(GET)
    def get_message(*, message_id, limit=5) -> dict[str, list[str]]: ...

    others = [one for one in lint_lua.declared_scripts() if one.path != GET]
    assert list(lint_lua.declaration_problems(others)) == [
        f"{GET}: the scripts.py beside it does not declare it"
    ]
    problems = "\n".join(lint_lua.declaration_problems([*others, get_message]))
    assert "it reads args.id, which `get_message` does not take" in problems
    assert "takes `message_id`, which the script does not read" in problems
    assert "the default of `limit` must be None or False" in problems
    assert "must say Sequence for list" in problems
