"""The operations of this folder that the producer serves."""

from postroom.core.work import tasks

OPERATIONS = (tasks.move_task,)
