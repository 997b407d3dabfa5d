import codecs
import json
import shutil

import pytest

from tests.interfaces.test_connect import CLAUDE, EVERY_CLIENT, GEMINI, OPENCODE, PLUGIN, POLICY, Folder
from tests.support.project import CLIENTS

CODEX, CURSOR = ".codex/config.toml", ".cursor/hooks.json"
THEIRS = {"type": "command", "command": "echo postroom hook stop"}
SETTINGS = {
    "version": 1,
    "zebra": "é",
    "mcpServers": {"other": {"command": "npx"}},
    "mcp": {"allowed": ["other"]},
    "permissions": {"allow": ["Bash(ls)"], "deny": []},
    "hooks": {"Stop": [{"matcher": "a", "hooks": [THEIRS]}], "stop": [THEIRS]},
}
JSON_FILES = {".mcp.json", CLAUDE, ".codex/hooks.json", GEMINI, OPENCODE, ".cursor/mcp.json", CURSOR}
COMMENTED = """// Top
{
  // Mine
  "url": "http://a//b", /* too */
  "permissions": { "allow": ["Bash(ls)"] },
  "hooks": {
    // None yet
  },
  "version": 1 // why
  // Last
}
"""
TOML = "#:schema x\n# Mine\nx = nan  # odd\n\n[mcp_servers.other]\ncommand = 'a'\n\n# Next\n[tui]\nb = 0x10\n# Last\n"


def windows(text):
    return codecs.BOM_UTF8 + text.replace("\n", "\r\n").encode()


STYLES = {
    "plain": (json.dumps(SETTINGS, indent=2) + "\n", TOML),
    "tabs": (json.dumps(SETTINGS, indent="\t", ensure_ascii=False), "[tui]\n\tb = 1\n\n"),
    "one line": (json.dumps(SETTINGS), 'model = "m"\n'),
    "comments": (COMMENTED, "# Only this\n"),
    "windows": (windows(COMMENTED), windows(TOML)),
    "utf-16": (COMMENTED.encode("utf-16"), TOML.encode("utf-16")),
    "empty": ("{}\n", ""),
    "empty values": (
        json.dumps({"mcpServers": {}, "hooks": {"Stop": []}, "permissions": {"allow": []}}, indent=2),
        "[mcp_servers]\n",
    ),
}


@pytest.fixture
def project(tmp_path):
    return Folder(tmp_path)


def connect_all(project):
    for client in EVERY_CLIENT:
        project.ok("connect", client, "--as", "ada")


def edit(project, path, change):
    change(settings := project.settings(path))
    project.write(path, settings)


@pytest.mark.parametrize("style", STYLES)
def test_files_come_back_byte_for_byte(project, tmp_path, style):
    for path in JSON_FILES:
        project.write(path, STYLES[style][0]).chmod(0o640)
    project.write(CODEX, STYLES[style][1])
    for link in (project.folder / GEMINI, project.folder / CODEX):
        link.symlink_to(link.rename(tmp_path / link.name))
    before = project.tree()

    connect_all(project)
    connect_all(project)
    assert all(project.tree()[path] != was for path, was in before.items() if path.is_file())
    project.ok("disconnect")
    assert project.tree() == before


@pytest.mark.parametrize(
    "toml",
    [
        'mcp_servers = { other = { command = "a" } }\n',
        'mcp_servers.other.command = "a"\nmodel = "m"',
        '[mcp_servers.other]\ncommand = "a"\n[[a.b]]\n[tui]\n[[a.b]]\n[mcp_servers.other.env]\nA = "1"\n',
    ],
)
def test_unusual_toml_keeps_its_values(project, toml):
    project.write(CODEX, toml)
    before = project.settings(CODEX)
    project.ok("connect", "codex", "--as", "ada")
    project.ok("disconnect")
    assert project.settings(CODEX) == before


def test_only_what_connect_made_is_removed_and_only_when_asked(project):
    (project.folder / ".cursor").mkdir()
    (inner := project.folder / "src").mkdir()
    (repository := project.folder / "vendored" / ".git").mkdir(parents=True)
    before = project.tree()
    connect_all(project)
    connected, noted = project.tree(), (project.home / "hooks/projects.json").read_bytes()

    assert "-[mcp_servers.postroom]" in project.ok("disconnect", "--dry-run")
    assert "Nothing is connected" in project.cli.ok("disconnect", cwd=repository.parent)
    assert (project.tree(), (project.home / "hooks/projects.json").read_bytes()) == (connected, noted)

    project.ok("disconnect", "codex")
    assert project.tree() == {path: was for path, was in connected.items() if ".codex" not in path.parts}
    assert "codex is not connected" in project.ok("disconnect", "codex")
    project.cli.ok("disconnect", cwd=inner)
    assert project.tree() == before and (project.home / "agents/ada.token").exists()


def test_values_that_the_user_had_set_stay(project):
    project.ok("connect", "gemini", "--as", "ada")
    # Removed by hand, which leaves the note of what `connect` had set.
    shutil.rmtree(project.folder / ".gemini")
    project.write(GEMINI, {"experimental": {"modelSteering": True}, "mcp": {"allowed": ["a", "postroom"]}})
    project.write(CLAUDE, {"permissions": {"allow": ["mcp__postroom"]}})
    project.write(CODEX, "thread_unload_delay_secs = 0\n")
    project.write(OPENCODE, {"$schema": "https://opencode.ai/config.json"})
    before = project.tree()
    connect_all(project)
    project.ok("connect", "gemini", "--as", "ada", "--no-wake")
    project.ok("disconnect")
    assert project.tree() == before


def test_what_the_user_added_later_stays_and_still_works(project):
    project.write(GEMINI, {"mcp": {"allowed": ["other"]}})
    connect_all(project)
    edit(project, CLAUDE, lambda settings: settings["hooks"]["Stop"][0]["hooks"].append(THEIRS))
    edit(project, CLAUDE, lambda settings: settings["hooks"]["PostToolUse"][0].update(matcher="Bash"))
    edit(project, CURSOR, lambda settings: settings["hooks"]["stop"].append(THEIRS))
    edit(project, GEMINI, lambda settings: settings["mcp"]["allowed"].remove("other"))
    edit(project, GEMINI, lambda settings: settings["experimental"].update(modelSteering=False))
    toml = (
        (project.folder / CODEX).read_text().replace("[mcp_", "# Above\n[mcp_").replace("args", "# In\nargs")
    )
    project.write(CODEX, f'{toml}\n[mcp_servers.postroom.env]\nA = "1"\n\n# Below\n[tui]\nb = 1\n')

    project.ok("disconnect")
    assert project.settings(CLAUDE) == {"hooks": {"Stop": [{"hooks": [THEIRS]}]}}
    assert project.settings(CURSOR) == {"version": 1, "hooks": {"stop": [THEIRS]}}
    # An empty list would allow every server.
    assert project.settings(GEMINI) == {
        "mcp": {"allowed": ["postroom"]},
        "experimental": {"modelSteering": False},
    }
    assert (project.folder / CODEX).read_text().lstrip() == "# Above\n# In\n\n# Below\n[tui]\nb = 1\n"


def test_foreign_server_and_files_of_the_same_name_are_left_alone(project):
    connect_all(project)
    foreign = {
        ".mcp.json": {"mcpServers": {"postroom": {"command": "npx", "args": ["postroom", "mcp"]}}},
        PLUGIN: "// My own postroom plugin\n",
        POLICY: "# My own postroom rules\n",
    }
    kept = {(file := project.write(path, content)): file.read_bytes() for path, content in foreign.items()}
    project.ok("disconnect")
    assert project.files() == kept

    project.write(CLAUDE, {"permissions": {"allow": ["mcp__postroom"]}})
    assert "Nothing is connected" in project.ok("disconnect")


def test_unparsable_file_stops_every_client(project):
    connect_all(project)
    file = project.write(CURSOR, '{\n"version": 1\n"hooks": {}}')
    before, done = project.tree(), project.run("disconnect")
    assert done.returncode == 2 and f"{file}, line 3" in done.stderr and project.tree() == before
    assert "Removed" in project.ok("disconnect", "claude")


def test_released_settings_are_removed_but_not_a_rule_that_the_user_gave_them(project):
    for client in CLIENTS:
        project.write_released(client, "ada")
    rule = {"permissions": {"allow": ["mcp__postroom"]}}
    edit(project, CLAUDE, lambda settings: settings.update(rule))
    project.ok("disconnect")
    assert list(project.files()) == [project.folder / CLAUDE] and project.settings(CLAUDE) == rule


def test_comments_after_a_released_table_outlive_its_upgrade_and_removal(project):
    project.write_released("codex", "ada")
    rest = "\n# Next\n[tui]\nb = 1\n"
    file = project.write(CODEX, f"# Mine\n{(project.folder / CODEX).read_text()}{rest}")
    project.ok("connect", "codex", "--as", "ada")
    project.ok("disconnect")
    assert file.read_text() == f"# Mine\n{rest}"


@pytest.mark.parametrize("connects_again", [False, True])
def test_moved_project_loses_all_that_is_surely_postrooms(project, tmp_path, connects_again):
    connect_all(project)
    project.folder = project.folder.rename(tmp_path / "moved")
    if connects_again:
        connect_all(project)
        assert project.settings(GEMINI)["policyPaths"] == ["~/.gemini/policies", str(project.folder / POLICY)]
    project.ok("disconnect")
    assert list(project.files()) == [project.folder / GEMINI]
    assert set(project.settings(GEMINI)) == {"tools", "experimental"}
