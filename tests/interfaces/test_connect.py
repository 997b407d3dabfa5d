import asyncio
import codecs
import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import tomllib
import uuid
from contextlib import chdir
from pathlib import Path
from unittest import mock

import pytest
from click.testing import CliRunner

from postroom.cli import cli
from tests.support.cli import Cli
from tests.support.project import CLIENTS, Project, names
from tests.support.stack import clean_env

EVERY_CLIENT = [*CLIENTS, "opencode"]
CLAUDE, GEMINI, OPENCODE = ".claude/settings.local.json", ".gemini/settings.json", ".opencode/opencode.json"
PLUGIN, POLICY = ".opencode/plugins/postroom.js", ".gemini/postroom.toml"
RELEASED = Path(__file__).parents[1] / "fixtures" / "released-connect"


class InProcess(Cli):
    """These tests run hundreds of commands, which as processes would take minutes."""

    def run(self, *arguments, cwd, **env):
        with chdir(cwd), mock.patch.dict(os.environ, self.env | env, clear=True):
            done = CliRunner().invoke(cli, list(map(str, arguments)), catch_exceptions=False)
        return subprocess.CompletedProcess(arguments, done.exit_code, done.stdout, done.stderr)


class Folder(Project):
    """With no `api`, it has a token for ada, and no Postroom runs."""

    def __init__(self, folder, api=None):
        folder.mkdir(exist_ok=True)
        super().__init__(folder, api)
        env, self.cli, self.user = self.cli.env, InProcess(), folder / "user"
        self.cli.env = env | {"GEMINI_CLI_SYSTEM_SETTINGS_PATH": str(folder / "system.json")}
        if not api:
            self.keep_token("ada")

    def ok(self, *arguments, **env):
        return self.cli.ok(*arguments, cwd=self.folder, **env)

    def run(self, *arguments, **env):
        return self.cli.run(*arguments, cwd=self.folder, **env)

    def write(self, path, content):
        (self.folder / path).parent.mkdir(parents=True, exist_ok=True)
        return super().write(path, json.dumps(content, indent=2) if isinstance(content, dict) else content)

    def tree(self):
        return {
            path: (path.is_file() and path.read_bytes(), path.stat().st_mode, path.is_symlink())
            for path in self.folder.rglob("*")
        }

    def write_released(self, client, name):
        """What the first release's `connect` wrote."""
        for path in CLIENTS[client][:2]:
            text = (RELEASED / client / Path(path).name.lstrip(".")).read_text()
            for mark, word in {"@PYTHON@": sys.executable, "@HOME@": str(self.home), "@NAME@": name}.items():
                text = text.replace(f'"{mark}"', json.dumps(word, ensure_ascii=False))
                text = text.replace(mark, json.dumps(shlex.quote(word), ensure_ascii=False)[1:-1])
            self.write(path, text)


def new_name():
    return f"ada-{uuid.uuid4().hex[:8]}"


@pytest.fixture
def project(tmp_path):
    return Folder(tmp_path)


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
    (start,), (_,) = project.hooks(client, "session-start"), project.hooks(client, "stop")
    assert project.settings(hooks_file)["hooks"][stop][0] == settings["hooks"][stop][0]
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
    assert after == before | {"thread_unload_delay_secs": 0}
    assert ours["env_vars"] == [*earlier.get("env_vars", []), "POSTROOM_AGENT"]
    assert (ours["command"], ours.get("enabled")) == (sys.executable, earlier.get("enabled"))


def test_unfit_file_is_refused_by_line_before_anything_changes(api, tmp_path):
    project, hooks, name = Folder(tmp_path, api), CLAUDE, new_name()
    for client, path, content, reason in [
        ("claude", hooks, '{\n"a": 1\n"b": 2}', "line 3"),
        ("claude", hooks, '{"hooks": {},\n"hooks": {}}', "line 2"),
        ("claude", hooks, '{"a": 1,\n"hooks": []}', "line 2"),
        ("claude", hooks, b'{\n"a": "\xe9"}', "line 2"),
        ("claude", ".mcp.json", '{"mcpServers":\n{"postroom": {"url": "x"}}}', "line 2"),
        ("opencode", OPENCODE, '{"a": ",}",\n"b": [1, // c\n]}', "line 2: Plain JSON has no trailing comma"),
        ("opencode", OPENCODE, '{"mcp":\n{"postroom": {"command": ["other"]}}}', "line 2"),
        ("opencode", PLUGIN, "export const Mine = 1", "Postroom did not write this file"),
        ("codex", ".codex/config.toml", "a = 1\nb = \n", "line 2"),
        ("cursor", ".cursor/mcp.json", "{}", "read-only"),
    ]:
        (file := project.write(path, content)).chmod(0o444 if reason == "read-only" else 0o644)
        before = project.files()
        done = project.connect(client, name)
        assert done.returncode == 2 and str(file) in done.stderr and reason in done.stderr, done.stderr
        assert project.files() == before and name not in names(api)
        file.unlink()
    assert project.connected("claude", name).page()["total"] == 0


def test_agent_is_registered_once_and_no_token_is_replaced_or_written(quick, tmp_path):
    project, elsewhere = Folder(tmp_path, quick), quick.register("bob")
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


def test_written_commands_run_from_a_path_with_spaces_whatever_the_folder_holds(api, tmp_path):
    project, name = Project(tmp_path, api), new_name()
    (environment := tmp_path / "an environment").symlink_to(sys.prefix)
    python = environment / Path(sys.executable).relative_to(sys.prefix)
    command = [python, "-P", "-m", "postroom", "connect", "cursor", "--as", name, "--home", project.home]
    subprocess.run(command, cwd=project.folder, env=clean_env(), check=True, timeout=60)
    for module in ("postroom", "click", "json", "mcp"):
        project.write(f"{module}.py", "raise SystemExit('shadowed')")
    project.write(".env", "POSTROOM_AGENT=other\nPOSTROOM_URL='unclosed\n")
    sent = api.agent().send(name)

    async def attach():
        async with project.proxy("cursor") as client:
            return (await client.call_tool("attach", {})).content[0].text

    assert project.servers("cursor")["postroom"]["command"] == str(python)
    assert sent["id"] in project.hook("session-start", client="cursor")["additional_context"]
    assert sent["id"] in asyncio.run(attach())


@pytest.mark.parametrize("client", EVERY_CLIENT)
def test_no_wake_removes_what_wakes_and_a_plain_connect_brings_it_back(project, client):
    def state():
        return {
            path: project.settings(str(path)) if path.suffix == ".json" else data
            for path, data in project.files().items()
        }

    def wakes():
        written = b"".join(project.files().values()).decode()
        return set(
            re.findall("hook wake|ask-for-watcher|modelSteering|inject|policyPaths|WAKES = true", written)
        )

    project.ok("connect", client, "--as", "ada", "--no-wake")
    quiet = project.tree()
    assert wakes() == set()
    project.ok("connect", client, "--as", "ada")
    waking, tree = state(), project.tree()
    assert len(wakes()) == {"cursor": 0, "gemini": 5}.get(client, 1)
    assert "Wrote" not in project.ok("connect", client, "--as", "ada")
    shown = project.ok("connect", client, "--as", "ada", "--no-wake", "--dry-run")
    assert project.tree() == tree and ("\n-" in shown) == (client != "cursor")

    project.ok("connect", client, "--as", "ada", "--no-wake")
    assert project.tree() == quiet
    project.ok("connect", client, "--as", "ada")
    assert state() == waking


def test_permission_is_for_postrooms_tools_and_watcher_alone(project):
    for client in EVERY_CLIENT:
        project.ok("connect", client, "--as", "ada")
    claude, codex, gemini = map(project.settings, (CLAUDE, ".codex/config.toml", GEMINI))
    assert set(claude) == {"hooks", "permissions"} and claude["permissions"] == {"allow": ["mcp__postroom"]}
    assert set(codex) == {"mcp_servers", "thread_unload_delay_secs"}
    assert codex["mcp_servers"]["postroom"]["default_tools_approval_mode"] == "approve"
    assert set(gemini) == {"mcpServers", "hooks", "tools", "experimental", "policyPaths"}
    assert gemini["mcpServers"]["postroom"]["trust"] is True
    assert gemini["tools"] == {"shell": {"backgroundCompletionBehavior": "inject"}}
    assert set(project.settings(OPENCODE)) == {"$schema", "mcp"}
    assert set(project.settings(".cursor/mcp.json")) == {"mcpServers"}

    (rule,) = project.settings(POLICY)["rule"]
    watcher = project.hooks("gemini", "stop")[0]["command"].replace("hook stop", "hook wake")
    commands = [watcher, f"{watcher} --more", f"{watcher}; ls", f"ls; {watcher}", watcher.replace(".", "x")]
    allowed = [
        one for one in commands if re.match(rule["commandRegex"], json.dumps(one, ensure_ascii=False)[1:])
    ]
    assert allowed == [watcher] and rule["toolName"] == "run_shell_command"


def test_projects_own_list_of_gemini_policies_gains_only_postrooms(project):
    project.write(GEMINI, {"policyPaths": ["strict"]})
    for _ in range(2):
        project.ok("connect", "gemini", "--as", "ada")
        assert project.settings(GEMINI)["policyPaths"] == ["strict", str(project.folder / POLICY)]


def test_hook_of_postrooms_that_the_user_put_on_another_event_stays(project):
    hooks = [{"hooks": [{"type": "command", "command": "postroom hook session-start --as ada"}]}]
    project.write(CLAUDE, {"hooks": {"PostCompact": hooks}})
    project.ok("connect", "claude", "--as", "ada", "--no-wake")
    assert project.settings(CLAUDE)["hooks"]["PostCompact"] == hooks


def test_gemini_allow_list_is_mended_in_the_project_and_named_elsewhere(project):
    project.write(GEMINI, {"mcp": {"allowed": ["other"]}})
    assert project.connect("gemini", "ada").stderr == ""
    assert project.settings(GEMINI)["mcp"]["allowed"] == ["other", "postroom"]

    users = project.write(project.user / GEMINI, {"mcp": {"allowed": ["other"]}})
    before = users.read_bytes()
    assert f'Add "postroom" to `mcp.allowed` in {users}' in project.connect("gemini", "ada").stderr
    # A list in the project would have nothing in common with the user's, which would allow every server.
    (project.folder / GEMINI).unlink()
    assert str(users) in project.connect("gemini", "ada").stderr
    assert "mcp" not in project.settings(GEMINI) and users.read_bytes() == before


def test_server_named_postroom_in_opencodes_other_files_is_named(project):
    assert project.connect("opencode", "ada").stderr == ""
    for path in (
        "opencode.json",
        ".opencode/opencode.jsonc",
        project.user / ".config/opencode/opencode.json",
    ):
        file = project.write(path, '{"mcp": {"postroom": {"enabled": false,},}, // Mine\n}')
        assert f"Remove it from {file}." in project.connect("opencode", "ada").stderr
        file.unlink()


def test_second_repository_is_warned_for_as_long_as_the_first_has_the_name(project, tmp_path):
    project.keep_token("ada-2")
    (first := tmp_path / "first").mkdir()

    def in_first(*arguments):
        project.cli.ok(*arguments, cwd=first)

    for give_up in (
        lambda: in_first("disconnect"),
        lambda: first.rename(tmp_path / "renamed"),
        lambda: shutil.rmtree(first),
        lambda: in_first("connect", "codex", "--as", "ada-2"),
    ):
        first.mkdir(exist_ok=True)
        in_first("connect", "codex", "--as", "ada")
        done = project.connect("claude", "ada")
        assert done.returncode == 0 and str(first) in done.stderr and "--as ada-2`" in done.stderr
        give_up()
        assert project.connect("claude", "ada").stderr == ""

    (third := tmp_path / "third").mkdir()
    assert "--as ada-3`" in project.cli.run("connect", "claude", "--as", "ada", cwd=third).stderr


@pytest.mark.parametrize("client", CLIENTS)
def test_released_settings_still_work_and_are_upgraded_in_place(api, tmp_path, client):
    project, sender = Folder(tmp_path, api), api.agent()
    project.connected(client, name := new_name())
    new = {path: project.settings(path) for path in CLIENTS[client][:2]}
    project.ok("disconnect")
    project.write_released(client, name)

    early = sender.send(name)
    assert early["id"] in str(project.hook("session-start", client=client))
    late, stop = sender.send(name), project.hook("stop", client=client)
    assert late["id"] in stop["followup_message" if client == "cursor" else "reason"]
    assert stop.get("decision") == {"cursor": None, "gemini": "deny"}.get(client, "block")

    async def read():
        async with project.proxy(client) as proxy:
            return (await proxy.call_tool("get_message", {"id": late["id"]})).content[0].text

    assert "A subject" in asyncio.run(read())
    doctor = project.run("doctor")
    assert doctor.returncode == 1 and f"Run `postroom connect {client} --as {name} " in doctor.stdout

    project.connected(client, name)
    assert {path: project.settings(path) for path in new} == new
    project.ok("disconnect")
    assert project.tree() == {}
