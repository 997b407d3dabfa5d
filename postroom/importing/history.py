"""What a reader found, and the order in which it comes in."""

import math
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from postroom.core.errors import InvalidRequest
from postroom.core.mailbox.import_record import ImportRecord
from postroom.core.model import times


@dataclass(frozen=True, slots=True)
class Entry:
    """A record, with the line or file that it was read from."""

    place: str
    record: ImportRecord


@dataclass(frozen=True, slots=True)
class Remark:
    place: str
    detail: str


@dataclass(slots=True)
class History:
    """Its entries are by id, and every one has an id."""

    entries: dict[str, Entry] = field(default_factory=dict)
    refused: list[Remark] = field(default_factory=list)
    left_out: Counter[str] = field(default_factory=Counter)
    repeats: int = 0
    looked_in: list[str] = field(default_factory=list)
    _copies: Counter[str] = field(default_factory=Counter)

    def refuse(self, place: str, detail: str) -> None:
        self.refused.append(Remark(place, detail))

    @contextmanager
    def refusing(self, place: str) -> Iterator[None]:
        """What is wrong at this place refuses it alone."""
        try:
            yield
        except InvalidRequest as error:
            self.refuse(place, error.detail)
        except UnicodeDecodeError:
            self.refuse(place, "It is not text. Save it as UTF-8.")
        except OSError as error:
            self.refuse(place, f"Cannot read it: {error.strerror}. Mend that, and import again.")

    def add(self, place: str, record: ImportRecord) -> None:
        """Records with one id are one message, if they agree. Without an id, each is a message of its own."""
        if not (record_id := record.id):
            self._copies[fingerprint := record.fingerprint()] += 1
            record_id = record.content_id(self._copies[fingerprint])
        if not (first := self.entries.get(record_id)):
            self.entries[record_id] = Entry(place, record.model_copy(update={"id": record_id}))
        elif first.record.fingerprint() == record.fingerprint():
            state = first.record.state | record.state
            self.entries[record_id] = Entry(first.place, first.record.model_copy(update={"state": state}))
            self.repeats += 1
        else:
            self.refuse(
                place, f"Its id is also that of {first.place}, with other content. Give it another id."
            )

    def in_order(self) -> Iterator[Entry]:
        """Oldest first, since lists go by arrival, but no reply before its parent. A loop of replies is cut."""
        waiting = dict(self.entries)
        for record_id in sorted(waiting, key=lambda one: _sent_ms(waiting[one].record)):
            chain = []
            while entry := waiting.pop(record_id, None):
                chain.append(entry)
                record_id = entry.record.in_reply_to or ""
            yield from reversed(chain)


def _sent_ms(record: ImportRecord) -> float:
    return times.to_ms(record.sent_at) if record.sent_at else math.inf
