"""The part of `verify` that compares the database's uploads with the journal's."""

import time
from typing import Literal

from postroom.core.attachments import files, scripts
from postroom.core.database import failures
from postroom.core.database.blocking import Database
from postroom.core.journal.blocking import Journal
from postroom.core.pipeline.job_state import JobState, Tally

_STEP_SECONDS = 1.5


class AttachmentAudit:
    """Advances a job in memory, as the Reconciler does for a view.

    Bound: a step reads uploads for 1.5 s, and then finishes the one in hand.
    """

    def __init__(self, journal: Journal, database: Database | None, job: JobState) -> None:
        self._journal, self._database, self._job = journal, database, job
        job.receipt = self._receipt = job.receipt or Tally()
        self._deadline = time.monotonic() + _STEP_SECONDS

    def step(self) -> None:
        job = self._job
        if job.phase == "start":
            job.phase = "walk"
        if job.phase == "walk" and self._walk():
            job.phase = "extras"
        if job.phase == "extras" and (job.limit or self._scan_extras()):
            job.next_view()

    def _walk(self) -> bool:
        """Whether it has come to the end."""
        job = self._job
        while uploads := self._journal.run(scripts.list_uploads(after=job.cursor)):
            for upload in uploads:
                if upload["seq"] > min(job.through, job.limit or job.through):
                    return True
                self._check(upload)
                job.cursor = upload["seq"]
                if time.monotonic() > self._deadline:
                    return False
        return True

    def _check(self, upload: scripts.Upload) -> None:
        if self._database is None:
            raise failures.unnamed()
        try:
            files.check_whole(self._database, upload["id"], upload["size"], upload["sha256"])
        except files.Lost as error:
            # It may have been purged meanwhile.
            if self._journal.run(scripts.find_uploads(ids=[upload["id"]])):
                what = f"The upload {upload['id']} of {upload['owner']} is {error.extra['fault']}."
                self._note(error.extra["fault"], what, upload["seq"])
                # Nothing can make its bytes again.
                self._receipt.failed += self._job.repair

    def _scan_extras(self) -> bool:
        job, database = self._job, self._database
        while database and (ids := files.list_ids(database, pending=False, after=job.scan or "", limit=100)):
            known = self._journal.run(scripts.find_uploads(ids=ids, erasing=True))
            # What has been erased since it was listed is no extra.
            extras = files.find(database, set(ids).difference(known))
            for id in extras:
                self._note("extra", f"The upload {id} is not in the journal.", None)
            if job.repair and extras:
                files.erase(database, extras)
                self._receipt.repaired += len(extras)
            job.scan = ids[-1]
            if time.monotonic() > self._deadline:
                return False
        job.scan = None
        return True

    def _note(self, kind: Literal["missing", "extra", "damaged"], what: str, seq: int | None) -> None:
        self._receipt.note(kind, {"view": "database", "message_id": None, "seq": seq, "what": what})
