"""The operations of this folder that the producer serves."""

from postroom.core.groups import membership

OPERATIONS = (membership.list_groups, membership.add_member, membership.remove_member)
