"""The operations of this folder that the producer serves."""

from postroom.core.work import board, claims, tasks

OPERATIONS = (tasks.move_task, claims.claim_task, claims.renew_claim, board.list_tasks)
