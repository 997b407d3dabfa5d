"""Projects of a test's own, on a shared server."""

import uuid


def new_project(role="shop"):
    return f"{role}-{uuid.uuid4().hex[:8]}"


def agents_of(api, project, *names):
    return [api.register(f"{name}@{project}") for name in names]


def keep_tokens(home, *agents):
    (home / "agents").mkdir(parents=True, exist_ok=True)
    for agent in agents:
        (home / "agents" / f"{agent.name}.token").write_text(agent.token)
