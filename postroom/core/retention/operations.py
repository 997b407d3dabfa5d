"""The operations of this folder that the producer serves."""

from postroom.core.retention import erasing

OPERATIONS = (erasing.erase_old_mail,)
