-- Every key of the journal's Redis.

local PREFIX = ARGV[1]

-- Joins up to four parts. Using `...` and table.concat would make a table for each of a send's two dozen keys.
local function key(a, b, c, d)
  if d then return PREFIX .. a .. ':' .. b .. ':' .. c .. ':' .. d end
  if c then return PREFIX .. a .. ':' .. b .. ':' .. c end
  return b and PREFIX .. a .. ':' .. b or PREFIX .. a
end

-- The record
--   meta                      hash: id, format, the last event's seq and at, endings (open questions and tasks, and their
--                             open deliveries); restoring or upgrading, while one goes on
--   journal                   stream: entry SEQ-0 holds `event` (JSON) and `sum` (its SHA-1)
--   text:SEQ                  string: subject, NUL, body. A message's SEQ is that of its event.
--
-- Live state, changed only by applying an event (see commit.lua)
--   clock_steps               list of the seqs of the events whose time is before that of the one before
--   agents                    set of names
--   agent:NAME                hash: kind, overseer, disabled, token, epoch (its last change), created_at, last_mail, and its
--                             session, session_key, session_seq, session_at and old_through; lease_ms, the least in leased:NAME
--   tokens                    hash: a token's SHA-256 -> name
--   grant:SCOPE:OWNER         set of the agents that hold SCOPE over OWNER's mail
--   readable:NAME             set of the owners who gave NAME read_inbox
--   ids                       hash: a message's UUID -> seq
--   message:SEQ               hash: from, kind, version, retracted, purged, subject_from, open (deliveries),
--                             task, assignee, expires_at, priority (unless normal), asker (who sent the work that it
--                             answers, or * for all recipients), sent_at (of an import), and @RECIPIENT -> bucket;
--                             scheduled (until it is delivered), reached (when it last gained a recipient), closed_by;
--                             of a notice, about (its task) and results (the bytes that it points to);
--                             of a task, attempts, lapses, lease_ms, claim_ms (its claim's lease), lost:NAME (who lost a
--                             claim), offered_to, needs, blocked, ready_notice and settled (see work/lib/apply.lua)
--   buckets:NAME              set of the buckets that hold mail (see mailbox/lib/deliveries.lua)
--   moves:SEQ                 list of a task's last 200 moves, each SEQ:AT:BY:STATE:MOVE
--   webhook:ID                hash: owner, route (JSON)
--   webhooks, webhooks:NAME   sets of route ids
--   deadlines                 sorted set of KIND:SEQ, by when it is due (see pipeline/lib/deadlines.lua)
--   unfinished                set of the plans that have steps left (see journal/lib/plans.lua)
--   offered:NAME              sorted set: the seqs of mail that a release or an offer made new, by that event's seq
--   ready:NAME                sorted set of the tasks that it could claim (see work/lib/ready.lua)
--   leased:NAME               sorted set: the seqs of the claims that its calls keep, by their leases
--   tasks:ended               sorted set: the seqs of tasks, by the seq of their end
--   reservation:SEQ           hash: holder, paths (JSON), stem, fingerprint, shared, reason, task, created_at, expires_at.
--                             A refusal has no expires_at, and has blockers: how many reservations are in its way.
-- and sorted sets of seqs, scored by seq:
--   messages, inbox:NAME:BUCKET, outbox:NAME, awaiting:NAME, pair:RECIPIENT:SENDER:ARCHIVED,
--   important:NAME:urgent and important:NAME:other (see mailbox/lib/important.lua),
--   tasks:open, dependents:SEQ, followups:SEQ (the replies to a task's notices),
--   reservations and refusals, each also with :agent:NAME and :task:SEQ, in_way_of:SEQ (a reservation's refusals),
--   replies:SEQ, thread:THREAD (which leaves out the message whose id is the thread's name)
--
-- Bookkeeping, which a replay does not bring back
--   seen                      hash: name -> the time of its last call, what its last_mail was at that call, and until when
--                             it is connected (see agents/lib/presence.lua)
--   rate:NAME                 this minute's sends; and rate:NAME:sessions, its sessions that made work stale
--   overdrafts                hash: an account, such as an agent's name -> the bytes that it has written to a full journal
--   retry:NAME:KEY            an idempotency key -> seq and fingerprint
--   claim:NAME:KEY            the idempotency key of a claim -> seq and attempt
--   renewed                   sorted set: the seqs of the tasks whose claims have a lease, by the claim or its last heartbeat
--   serving                   hash: since when producers have served, and when one last said so (see work/lib/leases.lua)
--   policy:NAME               the mark that stale_policy asked for, until all the stale work has it
--   progress:SEQ              how far a plan has come, as JSON; it expires
--   confirmations             a counter, written to give WAITAOF something to wait for
--   owed:VIEW                 set of the message seqs that a view lacks
--   owed:agents               set of the names that the graph has not been given yet
--   lost:VIEW                 hash: through (it also lacks every message up to that seq), count (see pipeline/lib/losses.lua)
--   views                     hash: VIEW -> the highest seq that it has been given
--   attempts:STAGE            hash: seq -> attempts since the last outage
--   begun:STAGE               hash: seq -> the workers that have begun it since it was last settled
--   dead:STAGE                hash: seq -> the error that parked it
--   retried:STAGE             list of IDs, and retried:STAGE:ID, what was dead:STAGE at a retry (see pipeline/lib/retried.lua)
--   shrunk                    hash: STAGE -> the most events in a batch, since an outage
--   clock                     sorted set: `latest`, by the latest time at which a timer or a lease was set
--   due:QUEUE                 sorted set of timers, by when they are to run
--   running:QUEUE             sorted set of the timers that are leased, by when the lease ends
--   holders:QUEUE             hash: each of those -> its lease
--   route:ID                  hash: a webhook's window_ends, digest, retry_at, failures, error and delivered_at
--   unsent:ID, sending:ID     sorted sets of the seqs that it has yet to announce (see webhooks/lib/wakes.lua)
--   failing                   set of webhook ids
--   job:ID                    hash: job (JSON), summary (less its receipt), step, next (see pipeline/lib/import_backfill.lua)
--   jobs, jobs:running        list of the recent jobs' ids, and set of those that run
--   link:HASH, cookie:HASH    who a console's one-time link or cookie stands for; they expire
--   counters                  hash: what the workers count for /metrics
