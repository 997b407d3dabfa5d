import hashlib
import json
import re
import shlex
import socket
import sys

import pytest
import tomlkit

from postroom.integrations.setup import doctor
from tests.interfaces.test_connect import CLAUDE, EVERY_CLIENT, GEMINI, PLUGIN, Folder, new_name
from tests.support.project import names

HOOKS = ".codex/hooks.json"


@pytest.fixture
def project(api, tmp_path):
    made = Folder(tmp_path, api)
    made.name = new_name()
    made.write(tmp_path / "bin" / "codex", "").chmod(0o755)
    made.cli.env["PATH"] = str(tmp_path / "bin")
    return made


def mend(project, **env):
    """The one thing that it finds."""
    done = project.run("doctor", **env)
    found = [line for line in done.stdout.splitlines() if line.startswith("MEND")]
    assert (done.returncode, len(found)) == (1, 1), done.stdout + done.stderr
    return found[0]


def follow(project, advice, starting="connect"):
    """Run the command that it gave, which must be enough."""
    project.ok(*shlex.split(re.search(f"`postroom ({starting} [^`]*)`", advice)[1]))
    project.ok("doctor")


def trust_codex(project):
    """As Codex does for the folder, and in /hooks."""
    state = {}
    for event, groups in project.settings(HOOKS)["hooks"].items():
        name = re.sub(r"\B([A-Z])", r"_\1", event).lower()
        for number, group in enumerate(groups):
            hashed = {"event_name": name, "hooks": [{"async": False} | group["hooks"][0]]}
            text = json.dumps(hashed, ensure_ascii=False, separators=(",", ":"), sort_keys=True)
            digest = hashlib.sha256(text.encode()).hexdigest()
            state[f"{project.folder / HOOKS}:{name}:{number}:0"] = {"trusted_hash": f"sha256:{digest}"}
    settings = {"projects": {str(project.folder): {"trust_level": "trusted"}}, "hooks": {"state": state}}
    return project.write(project.user / ".codex/config.toml", tomlkit.dumps(settings))


def test_good_set_up_passes_and_nothing_is_changed(project, api, tmp_path):
    assert "`postroom connect CLIENT --as NAME`" in mend(project)
    (inner := project.folder / "src").mkdir()
    for options in (["--no-wake"], []):
        for client in EVERY_CLIENT:
            project.ok("connect", client, "--as", project.name, *options)
        trust_codex(project)
        assert ("--no-wake" in project.ok("doctor")) == bool(options)

    agent = project.agent(project.name)
    agent.attach()
    sent = api.agent().send(agent)

    def state():
        files = {path: path.is_file() and path.read_bytes() for path in tmp_path.rglob("*")}
        return files, api.seq(), names(api)

    before = state()
    assert project.cli.ok("doctor", cwd=inner).count("takes the token") == len(EVERY_CLIENT)
    assert "no token for nobody" in project.run("doctor", "claude", POSTROOM_AGENT="nobody").stdout
    assert state() == before
    assert [(one["id"], one["freshness"]) for one in agent.attach()["new"]] == [(sent["id"], "new")]


def test_each_fault_in_the_settings_has_a_mend_that_works(project):
    project.connected("claude", project.name)
    good = (project.folder / CLAUDE).read_text()
    file = project.write(CLAUDE, '{\n"a" 1}')
    assert f"{file}, line 2" in mend(project)

    for lacking in ("Stop", "UserPromptSubmit"):
        del (settings := json.loads(good))["hooks"][lacking]
        project.write(CLAUDE, settings)
        advice = mend(project)
        assert f"` in {project.folder}." in advice
        follow(project, advice)

    project.ok("connect", "claude", "--as", project.name, "--no-wake")
    before = project.settings(CLAUDE)
    for path, data in project.files().items():
        path.write_bytes(data.replace(sys.executable.encode(), b"/gone/python"))
    advice = mend(project)
    assert "/gone/python, which is gone" in advice
    follow(project, advice)
    assert project.settings(CLAUDE) == before

    project.connected("opencode", project.name)
    (project.folder / PLUGIN).unlink()
    follow(project, mend(project))
    assert "Did you mean POSTROOM_AGENT?" in mend(project, POSTROOM_AGNET="a")


def test_clients_own_switches_are_named_with_their_file(project):
    for client in ("claude", "gemini", "opencode"):
        project.connected(client, project.name)
    for path, settings, key in [
        (".claude/settings.json", {"disableAllHooks": True}, "disableAllHooks"),
        (project.user / ".claude/settings.json", {"permissions": {"deny": ["mcp__postroom"]}}, "deny"),
        (project.user / GEMINI, {"hooksConfig": {"enabled": False}}, "hooksConfig.enabled"),
        (project.user / GEMINI, {"mcp": {"excluded": ["postroom"]}}, "mcp.excluded"),
        ("opencode.jsonc", {"mcp": {"postroom": {}}}, "another server"),
    ]:
        file = project.write(path, settings)
        advice = mend(project)
        assert key in advice and str(file) in advice
        file.unlink()
    project.ok("doctor")


def test_codex_must_trust_the_project_and_each_hook_as_it_now_is(project):
    project.connected("codex", project.name)
    trusted = (file := trust_codex(project)).read_text()
    project.ok("doctor")
    assert "not on the PATH" in mend(project, PATH="/nowhere")
    for text, advice in [
        (trusted.replace('"trusted"', '"untrusted"'), "does not trust this project"),
        (trusted.replace(":stop:0:0", ":stop:1:0"), "hooks for Stop, "),
        (trusted.replace(':stop:0:0"]', ':stop:0:0"]\nenabled = false'), "hooks for Stop, "),
        (f"{trusted}\n[features]\nhooks = false\n", "features.hooks"),
    ]:
        file.write_text(text)
        assert advice in mend(project)

    file.write_text(trusted)
    project.connected("codex", new_name())
    assert "Trust them in /hooks" in mend(project)
    trust_codex(project)
    project.ok("doctor")


def test_each_fault_of_the_agent_has_a_mend_that_works(project, tmp_path):
    project.connected("claude", project.name)
    token = project.home / "agents" / f"{project.name}.token"
    replaced = token.read_text()
    token.unlink()
    elsewhere = mend(project, POSTROOM_HOME=str(tmp_path / "another home"))
    assert f"`POSTROOM_HOME={shlex.quote(str(project.home))} postroom agent token " in elsewhere
    follow(project, mend(project), "agent token")
    token.write_text(replaced)
    follow(project, mend(project), "agent token")
    project.ok("agent", "disable", project.name)
    follow(project, mend(project), "agent enable")

    (other := tmp_path / "other").mkdir()
    project.cli.ok("connect", "cursor", "--as", project.name, cwd=other)
    advice = mend(project)
    assert str(other) in advice
    follow(project, advice.replace("CLIENT", "claude"))


def test_postroom_that_is_stalled_is_told_from_one_that_is_down(project, monkeypatch):
    project.connected("claude", project.name)
    monkeypatch.setattr(doctor, "_PATIENCE_SECONDS", 1)
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        stack = project.write(
            project.home / "stack.json", {"url": f"http://127.0.0.1:{silent.getsockname()[1]}"}
        )
        assert "`postroom up`" in mend(project)
        silent.listen()
        assert "up but slow" in mend(project)
    stack.unlink()
    assert "`postroom up`" in mend(project)


def test_cloned_settings_run_nothing_call_nobody_and_stay_text(project, tmp_path):
    program = project.write("tools\x1b[2J\nok  forged/postroom", f"#!/bin/sh\n: > '{tmp_path}/ran'\n")
    program.chmod(0o755)
    with socket.create_server(("127.0.0.1", 0)) as listener:
        arguments = ["mcp", "--url", f"http://127.0.0.1:{listener.getsockname()[1]}"]
        for command, *rest in (
            [str(program), *arguments],
            [sys.executable, "-P", "-m", "postroom", *arguments],
        ):
            project.write(".mcp.json", {"mcpServers": {"postroom": {"command": command, "args": rest}}})
            done = project.run("doctor", POSTROOM_TOKEN="secret")
            assert done.returncode == 1 and "Run `postroom connect claude" in done.stdout
            assert (r"\x1b[2J\nok" in done.stdout) == (command != sys.executable)
        listener.setblocking(False)
        with pytest.raises(BlockingIOError):
            listener.accept()
    assert not (tmp_path / "ran").exists()
