"""What a repository's own settings say: that `connect` was run there, as which agents, and in which project.

A repository is any folder in which `connect` was run, whether or not git knows it.
"""

import re
from pathlib import Path

from postroom.core.model import names

# By client, the files that may name a repository's agent.
FILES = {
    "claude": (".mcp.json", ".claude/settings.local.json"),
    "codex": (".codex/config.toml", ".codex/hooks.json"),
    "gemini": (".gemini/settings.json",),
    "opencode": (".opencode/opencode.json", ".opencode/plugins/postroom.js"),
    "cursor": (".cursor/mcp.json", ".cursor/hooks.json"),
}

_NAME = re.compile(rb"--as\W+([a-z0-9][\w.-]*(?:@[a-z0-9][\w.-]*)?)")


def containing(folder: Path) -> Path | None:
    """The nearest folder, from this one up, whose settings name an agent."""
    return next((one for one in (folder, *folder.parents) if names_in(one)), None)


def meant(folder: Path) -> Path:
    """The connected folder that a command in this one is about. That is never outside its git repository."""
    root = next((one for one in (folder, *folder.parents) if (one / ".git").exists()), None)
    found = containing(folder)
    return found if found and (not root or found.is_relative_to(root)) else folder


def names_in(repository: Path) -> set[str]:
    texts = [_text(repository / file) for files in FILES.values() for file in files]
    found = (name for text in texts if b"postroom" in text for name in _NAME.findall(text))
    return {names.stored(name.decode()) for name in found}


def projects_in(repository: Path) -> set[str]:
    return {names.project_of(name) for name in names_in(repository) if "@" in name}


def project_of(repository: Path) -> str | None:
    """None unless its settings name exactly one project."""
    projects = projects_in(repository)
    return projects.pop() if len(projects) == 1 else None


def meaning_of(name: str) -> str:
    """The agent that a proxy's bare `--as` means. A name that `connect` wrote there is the default project's."""
    project = project_here()
    return names.within(name, project) if project and name not in names_in(meant(Path.cwd())) else name


def project_here() -> str | None:
    """That of the repository around the working folder."""
    try:
        return project_of(meant(Path.cwd()))
    except OSError:
        # The working folder was deleted.
        return None


def mentions_postroom(file: Path) -> bool:
    return b"postroom" in _text(file)


def _text(file: Path) -> bytes:
    """Enough to find ASCII words in, whichever Unicode encoding it has."""
    try:
        return file.read_bytes().replace(b"\0", b"")
    except OSError:
        return b""
