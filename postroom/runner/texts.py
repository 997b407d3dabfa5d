"""What the command reads, and what is made of what it wrote."""

import json
import signal
from dataclasses import dataclass

from postroom.core.mailbox.responses import Message
from postroom.runner.child import Child


def as_input(message: Message, ready_notice: Message | None) -> str:
    headers = {
        "Id": message["id"],
        "From": message["from"],
        "Kind": message["kind"],
        "In-Reply-To": message["in_reply_to"],
        "Supersedes": message.get("supersedes"),
        "Superseded-By": message.get("superseded_by"),
        **_attachment_headers(message),
        # On one line, so that it cannot pose as another header.
        "Subject": " ".join(message["subject"].split()),
    }
    parts = ["".join(f"{name}: {value}\n" for name, value in headers.items() if value is not None)]
    bodies = [one.get("body", "") for one in (message, ready_notice) if one]
    return "\n".join(parts + [body if body.endswith("\n") else f"{body}\n" for body in bodies if body])


def _attachment_headers(message: Message) -> dict[str, str]:
    if not (attached := message.get("attachments")):
        return {}
    # As JSON, a name stays on its line.
    listed = ", ".join(f"{json.dumps(one['name'])} ({one['size']} bytes)" for one in attached)
    return {"Attachments": listed, "Save-Attachments": f"postroom save {message['id']} --to FOLDER"}


@dataclass(frozen=True)
class Outcome:
    # Why it failed, as a sentence. None after exit 0.
    failure: str | None
    # The start of standard output, or after a failure the end of `stream`.
    output: str
    # How much the command wrote there, and whether `output` has it all.
    written_bytes: int
    whole: bool
    stream: str

    @classmethod
    def of(cls, child: Child, *, timed_out_after_seconds: float | None = None) -> "Outcome":
        assert child.exit_code is not None
        if timed_out_after_seconds is not None:
            failure = f"The command was ended at its timeout of {timed_out_after_seconds:g} s."
        elif child.exit_code < 0:
            number = -child.exit_code
            failure = f"The command was ended by signal {number} ({signal.strsignal(number)})."
        elif child.exit_code:
            failure = f"The command failed with exit code {child.exit_code}."
        else:
            failure = None
        kept, written, stream = child.stderr, child.stderr_bytes, "standard error"
        # Many programs say why they failed on standard output alone.
        if not (failure and kept.strip()):
            kept, written, stream = (
                child.stdout_end if failure else child.stdout,
                child.stdout_bytes,
                "standard output",
            )
        # Mail cannot hold a NUL.
        return cls(
            failure,
            kept.decode(errors="replace").replace("\0", "\ufffd"),
            written,
            len(kept) == written,
            stream,
        )

    def text(self, most_bytes: int) -> str:
        """The result, as a note or a body of at most that size."""
        heading = ""
        if self.failure:
            heading = f"{self.failure} Its {self.stream}:\n\n" if self.output else self.failure
        if self.whole and len((heading + self.output).encode()) <= most_bytes:
            return heading + self.output
        mark, output = f"[Cut: the command wrote {self.written_bytes} bytes.]", self.output.encode()
        room = max(0, most_bytes - len(f"{heading}{mark}\n".encode()))
        if self.failure:
            cut = f"{heading}{mark}\n{output[max(0, len(output) - room) :].decode(errors='ignore')}"
        else:
            cut = f"{output[:room].decode(errors='ignore')}\n{mark}"
        # A limit may be too small even for the mark.
        return cut.encode()[:most_bytes].decode(errors="ignore")
