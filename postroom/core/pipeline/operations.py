"""The operations of this folder that the producer serves."""

from postroom.core.pipeline import dead_letters, jobs

OPERATIONS = (
    dead_letters.list_dead_letters,
    dead_letters.retry_dead_letters,
    jobs.start_job,
    jobs.list_jobs,
    jobs.get_job,
)
