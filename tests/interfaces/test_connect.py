import asyncio
import codecs
import json
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

from tests.support.project import CLIENTS, Project, names
from tests.support.stack import clean_env


@pytest.fixture
def project(tmp_path):
    """With tokens, and no Postroom running."""
    made = Project(tmp_path)
    made.keep_token("ada")
    return made


def holds_in_order(text, earlier):
    rest = iter(text)
    return all(char in rest for char in earlier)


@pytest.mark.parametrize("client", CLIENTS)
def test_set_up_run_twice_keeps_all_settings_and_doubles_nothing(project, client):
    servers_file, hooks_file, _, stop = CLIENTS[client]
    theirs = {"type": "command", "command": "echo postroom hook stop"}
    settings = {
        "zebra": "é",
        "mcpServers": {"other": {"command": "npx"}},
        "hooks": {stop: [theirs if client == "cursor" else {"hooks": [theirs]}]},
    }
    project.write(hooks_file, text := json.dumps(settings, indent=4, ensure_ascii=False))
    project.write(servers_file, '[mcp_servers.other]\ncommand = "npx"\n' if client == "codex" else text)
    project.keep_token("bob")
    before = project.files()

    assert project.connect(client, "ada").returncode == 0
    first = project.files()
    assert "Wrote" not in project.connect(client, "@Ada").stdout
    assert project.files() == first
    assert all(holds_in_order(first[path], data) for path, data in before.items())

    assert project.connect(client, "bob").returncode == 0
    renamed = {
        path: data.replace(b"as ada", b"as bob").replace(b'"ada"', b'"bob"') for path, data in first.items()
    }
    assert project.files() == renamed != first
    assert list(project.servers(client)) == ["other", "postroom"]
    (start,), (kept, _) = project.hooks(client, "session-start"), project.hooks(client, "stop")
    assert kept == theirs
    assert start["timeout"] == (10_000 if client == "gemini" else 10)


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be"])
def test_file_in_utf_16_keeps_its_byte_order(project, encoding):
    path = project.write(".gemini/settings.json", '\ufeff{"theme": "é"}'.encode(encoding))
    assert project.connect("gemini", "ada").returncode == 0
    text = path.read_bytes().decode(encoding)
    assert text.startswith('\ufeff{"theme": "é"') and "postroom" in text


def test_comments_bom_crlf_mode_and_symlinks_are_kept(project, tmp_path):
    toml = (
        "# Mine\r\nx = nan  # odd\r\n[mcp_servers.other]\r\ncommand = 'a'\r\n\r\n# Last\r\n[tui]\r\nb = 0x10"
    )
    commented = '{\r\n\t// Mine\r\n\t"url": "http://a//b", /* too */\r\n\t"n": 1.50e400 // why\r\n}\r\n'
    (real := tmp_path / "dotfiles.toml").write_bytes(codecs.BOM_UTF8 + toml.encode())
    real.chmod(0o640)
    (project.folder / ".codex").mkdir()
    (link := project.folder / ".codex/config.toml").symlink_to(real)
    gemini = project.write(".gemini/settings.json", codecs.BOM_UTF8 + commented.encode())
    before = project.files()

    assert [project.connect(client, "ada").returncode for client in ("codex", "gemini")] == [0, 0]

    for path, earlier in before.items():
        data = path.read_bytes()
        assert b"postroom" in data and holds_in_order(data, earlier)
        assert data.startswith(codecs.BOM_UTF8) and data.count(b"\n") == data.count(b"\r\n")
    assert b'1.50e400, // why\r\n\t"mcpServers": {\r\n\t\t"postroom"' in gemini.read_bytes()
    assert link.is_symlink() and real.stat().st_mode & 0o777 == 0o640
    assert project.servers("codex")["postroom"]["env_vars"] == ["POSTROOM_AGENT"]


@pytest.mark.parametrize(
    "toml",
    [
        'mcp_servers = { other = { command = "a" } }\n',
        'mcp_servers.other.command = "a"\nmodel = "m"\n',
        '[mcp_servers.other]\ncommand = "a"\n[[a.b]]\n[tui]\n[[a.b]]\n[mcp_servers.other.env]\nA = "1"\n',
        '[mcp_servers.postroom]\ncommand = "postroom"\nargs = ["mcp"]\nenabled = false\nenv_vars = ["A"]\n',
    ],
)
def test_each_way_to_write_a_toml_table_is_added_to(project, toml):
    project.write(".codex/config.toml", toml)
    done = project.connect("codex", "ada")
    assert done.returncode == 0, done.stderr
    before, after = tomllib.loads(toml), project.settings(".codex/config.toml")
    earlier, ours = before["mcp_servers"].pop("postroom", {}), after["mcp_servers"].pop("postroom")
    assert after == before
    assert ours["env_vars"] == [*earlier.get("env_vars", []), "POSTROOM_AGENT"]
    assert (ours["command"], ours.get("enabled")) == (sys.executable, earlier.get("enabled"))


def test_unfit_file_is_refused_by_line_before_anything_changes(quick, tmp_path):
    project, hooks = Project(tmp_path, quick), ".claude/settings.local.json"
    for client, path, content, reason in [
        ("claude", hooks, '{\n"a": 1\n"b": 2}', "line 3"),
        ("claude", hooks, '{"hooks": {},\n"hooks": {}}', "line 2"),
        ("claude", hooks, '{"a": 1,\n"hooks": []}', "line 2"),
        ("claude", hooks, b'{\n"a": "\xe9"}', "line 2"),
        ("claude", ".mcp.json", '{"mcpServers":\n{"postroom": {"url": "x"}}}', "line 2"),
        ("codex", ".codex/config.toml", "a = 1\nb = \n", "line 2"),
        ("cursor", ".cursor/mcp.json", "{}", "read-only"),
    ]:
        (file := project.write(path, content)).chmod(0o444 if reason == "read-only" else 0o644)
        before = project.files()
        done = project.connect(client, "ada")
        assert done.returncode == 2 and str(file) in done.stderr and reason in done.stderr, done.stderr
        assert (project.files(), names(quick)) == (before, [])
        file.unlink()
    assert project.connected("claude", "ada").page()["total"] == 0


def test_agent_is_registered_once_and_no_token_is_replaced_or_written(quick, tmp_path):
    project, elsewhere = Project(tmp_path, quick), quick.register("bob")
    shown = project.connect("codex", "ada", "--dry-run").stdout
    assert "Would register ada" in shown and "+[mcp_servers.postroom]" in shown
    refused = project.connect("codex", "bob")
    assert refused.returncode == 5 and "postroom agent token bob" in refused.stderr
    assert (list(project.folder.iterdir()), names(quick), elsewhere.ids()) == ([], ["bob"], [])

    ada = project.connected("codex", "ada")
    assert project.connected("cursor", "ada").token == ada.token
    assert ada.ids() == [] and project.settings(".cursor/hooks.json")["version"] == 1
    written = b"".join(project.files().values()).decode()
    assert ada.token not in written and quick.operator.token not in written


def test_remote_postroom_is_named_in_the_settings_and_its_token_stays_in_the_home(quick, tmp_path):
    project = Project(tmp_path)
    remote = {"POSTROOM_URL": quick.url, "POSTROOM_OPERATOR_TOKEN": quick.operator.token}
    with_login = project.connect("claude", "ada", "--url", quick.url.replace("//", "//me:secret@"), **remote)
    assert (with_login.returncode, project.files()) == (2, {})
    assert project.connect("claude", "ada", **remote).returncode == 0
    sent = quick.agent().send("ada")
    assert sent["id"] in str(project.hook("session-start"))
    assert (
        "postroom agent add bob"
        in project.hook("session-start", POSTROOM_AGENT="bob", **remote)["systemMessage"]
    )


def test_written_commands_run_from_a_path_with_spaces_whatever_the_folder_holds(quick, tmp_path):
    project = Project(tmp_path, quick)
    (environment := tmp_path / "an environment").symlink_to(sys.prefix)
    python = environment / Path(sys.executable).relative_to(sys.prefix)
    command = [python, "-P", "-m", "postroom", "connect", "cursor", "--as", "ada", "--home", project.home]
    subprocess.run(command, cwd=project.folder, env=clean_env(), check=True, timeout=60)
    for module in ("postroom", "click", "json", "mcp"):
        project.write(f"{module}.py", "raise SystemExit('shadowed')")
    project.write(".env", "POSTROOM_AGENT=other\nPOSTROOM_URL='unclosed\n")
    sent = quick.agent().send("ada")

    async def attach():
        async with project.proxy("cursor") as client:
            return (await client.call_tool("attach", {})).content[0].text

    assert project.servers("cursor")["postroom"]["command"] == str(python)
    assert sent["id"] in project.hook("session-start", client="cursor")["additional_context"]
    assert sent["id"] in asyncio.run(attach())
