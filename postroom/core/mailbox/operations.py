"""The operations of this folder that the producer serves."""

from postroom.core.mailbox import deliveries, imports, reading, retraction, sending, sessions, waiting

OPERATIONS = (
    sessions.attach,
    sending.send,
    reading.list_messages,
    deliveries.mark,
    reading.get_message,
    waiting.wait,
    retraction.retract,
    imports.import_records,
)
