"""Generated from ../asynchronous/roster.py by `make generate`: edit that file."""

from __future__ import annotations

from typing import cast

from postroom.clients import answers
from postroom.clients.blocking.connection import _Connection
from postroom.clients.policy import segment


class _Roster(_Connection):
    def agents(self, project: str | None = None) -> list[answers.Agent]:
        """Those of a project, or with `*` of all. By default an agent gets its own project's, and the operator all."""
        return cast("answers.Roster", self._call("GET", "/agents", query={"project": project}))["agents"]

    def groups(self, project: str | None = None) -> list[answers.Group]:
        """`project` is as for `agents`."""
        return [group for group in self._every("/groups", "groups", {"project": project})]

    def add_member(self, group: str, agent: str = "@me") -> answers.Group:
        """The first call makes the group, with the calling agent as a member too."""
        return cast("answers.Group", self._call("PUT", _member_path(group, agent)))

    def remove_member(self, group: str, agent: str = "@me") -> answers.Group:
        # One who has left may not remove anyone, so a repeat would be refused.
        return cast("answers.Group", self._call("DELETE", _member_path(group, agent), repeatable=False))


def _member_path(group: str, agent: str) -> str:
    return f"/groups/{segment(group)}/members/{segment(agent)}"
