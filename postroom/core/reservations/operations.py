"""The operations of this folder that the producer serves."""

from postroom.core.reservations import holding

OPERATIONS = (holding.reserve, holding.list_reservations, holding.release_reservation)
