"""The operations of this folder that the producer serves."""

from postroom.core.agents import permissions, roster

OPERATIONS = (
    roster.register,
    roster.list_agents,
    roster.replace_token,
    roster.disable,
    roster.enable,
    permissions.list_permissions,
    permissions.grant,
    permissions.revoke,
)
