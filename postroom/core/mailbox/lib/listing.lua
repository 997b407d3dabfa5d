-- Finding the mail that a list's filters ask for. They are the script's arguments: box, scan_limit; optional mailbox,
-- archived (either, if it is left out), state, freshness, kind, sender, thread, priority, task_state, since_ms, until_ms
-- and paused.
--
-- @include agents/lib/names.lua
-- @include cold/lib/loans.lua
-- @include journal/lib/base.lua
-- @include journal/lib/keys.lua
-- @include journal/lib/ranges.lua
-- @include journal/lib/tables.lua
-- @include journal/lib/times.lua
-- @include mailbox/lib/access.lua
-- @include mailbox/lib/deliveries.lua
-- @include mailbox/lib/freshness.lua
-- @include mailbox/lib/inbox.lua
-- @include mailbox/lib/messages.lua
-- @include mailbox/lib/threads.lua

-- Gives the functions below, with `ranges`, which hold every match; `total`, if their sizes tell it; `owner`, if the
-- mailbox is another agent's; and `scans`, to give as `paused`.
local function open_listing(scope)
  local group = args.mailbox and is_group(args.mailbox) and known_group(args.mailbox, 422)
  local owner, from = group or resolve(args.mailbox) or scope.agent, resolve(args.sender)
  if not (scope.everything or set_of(scope.inboxes)[owner]) then
    refuse(403, 'not_granted', group and 'You are no member of ' .. group .. '. Ask a member to add you.'
      or owner .. ' has not granted you read_inbox. Ask it to, or leave out `mailbox`.')
  end

  -- Only a task has a task state, and an inbox has an index by kind.
  if args.task_state then args.kind = args.kind or 'task' end
  local wanted = { kind = args.kind, state = args.state, freshness = args.freshness, archived = args.archived }
  -- Only a delivery has a state, so these filters leave nothing but received mail.
  local received_only = args.box == 'inbox' or args.state or args.freshness or args.archived
  local everyone = args.box == 'all' and not args.mailbox
  local old_through = old_through_of(owner)

  local thread, root
  if args.thread then thread, root = thread_ranges(args.thread) end

  local too_early, in_time = args.since_ms and cuts_at(args.since_ms - 1), args.until_ms and cuts_at(args.until_ms)
  -- Nothing is sent later than it is stored, so `since` cuts the scan short. Only an import is sent earlier.
  local after = too_early and too_early[#too_early].cut or 0
  local latest = in_time and math.max(last_seq_by(args.until_ms), tonumber(call('GET', key('last_import'))) or 0)

  local function in_period(seq, sent_at)
    if too_early and (at_or_before(too_early, seq) or (sent_at and sent_at < args.since_ms)) then return false end
    return not in_time or at_or_before(in_time, seq) or (sent_at and sent_at <= args.until_ms)
  end

  -- `allowed` says that the access rule has passed this message already.
  local function matches(seq, allowed)
    local sender, kind, bucket, priority, task, sent_at =
      message_fields(seq, 'from', 'kind', '@' .. owner, 'priority', 'task', 'sent_at')
    if args.priority and (priority or 'normal') ~= args.priority then return false end
    if (args.task_state and task ~= args.task_state) or not in_period(seq, tonumber(sent_at)) then return false end
    if (from and sender ~= from) or (args.kind and kind ~= args.kind) then return false end
    if args.thread and seq ~= root and not lists(thread[1], seq) then return false end
    if args.box == 'outbox' and sender ~= owner then return false end
    if not received_only and sender == owner then return allowed or may_read(scope, seq) end
    if not bucket then return everyone and not received_only and (allowed or may_read(scope, seq)) end
    local d = parse_bucket(bucket)
    return fits(d, wanted) and (not args.freshness or freshness(d, seq, old_through) == args.freshness)
  end

  local function whole(...)
    return { { key = key(...) } }
  end

  -- Whether the ranges hold everyone's mail, for want of `readable_ranges`.
  local sifting = false

  local function all_readable()
    local ranges = readable_ranges(scope)
    sifting = not ranges
    return ranges or whole('messages')
  end

  -- Gives the smallest ranges that hold every match. If their sizes alone tell the total, it gives that too.
  local function plan()
    local plain = not (from or args.kind)
    local outbox_readable = owner == scope.agent or scope.everything
    if received_only then
      local sender = from or (args.box == 'outbox' and owner)
      local buckets = inbox(owner, wanted)
      if not sender then return buckets, size(buckets) end
      local pair = whole('pair', owner, sender, args.archived and 1 or 0)
      if args.archived == nil then append(pair, whole('pair', owner, sender, 1)) end
      if not (args.kind or args.state or args.freshness or args.box == 'outbox') then return pair, size(pair) end
      return size(pair) < size(buckets) and pair or buckets
    elseif not outbox_readable then
      return all_readable()
    elseif args.box == 'outbox' then
      local outbox = whole('outbox', owner)
      return outbox, plain and size(outbox) or nil
    elseif everyone and scope.everything then
      local all = from and whole('outbox', from) or whole('messages')
      local hidden = from == owner and 0 or from and size(whole('pair', owner, from, 1))
        or size(inbox(owner, { archived = true })) - size(whole('pair', owner, owner, 1))
      return all, not args.kind and size(all) - hidden or nil
    elseif everyone and #scope.inboxes > 1 then
      return all_readable()
    end
    local both = append(whole('outbox', owner), inbox(owner, wanted))
    return both, plain and size(both) - size(whole('pair', owner, owner, 0)) or nil
  end

  local ranges, total
  -- A thread also holds mail that the caller may not read. A partial scan's cursor would reveal the seq of such mail,
  -- so the thread's own index is used only if it can be scanned whole.
  if thread and (scope.everything or thread_size(thread, args.scan_limit + 1) <= args.scan_limit) then
    ranges = thread
  else
    ranges, total = plan()
    if thread or args.priority or args.task_state or args.since_ms or args.until_ms then total = nil end
  end

  -- Where each scan stands, by its name. It goes to the producer and back, and never to the caller.
  local scans, pause_at = args.paused or {}, nil

  -- Looks for up to `limit` matches that `keeps` passes, or with no limit counts them.
  -- Gives false if the step is over first, and otherwise { found, count, next }. `next` is where to go on from.
  local function scan(name, among, before, limit, keeps)
    local s = scans[name] or { found = {}, count = 0, looked = 0, before = before or (latest and latest + 1) }
    scans[name] = s
    if s.done then return s end
    local level = limit and PREVIEW or STATE
    local seqs = merged(among, { newest_first = true, after = after, before = s.before, most = limit and limit + 1 or 256, level = level })
    pause_at = pause_at or work + STEP
    for seq in seqs do
      if not sifting or may_read(scope, seq) then
        if s.looked == args.scan_limit then
          s.next = s.last
          break
        elseif matches(seq, sifting) and (not keeps or keeps(seq)) then
          if s.count == limit then
            s.next = s.found[limit]
            break
          end
          s.count, s.found[#s.found + 1] = s.count + 1, limit and seq
        end
        s.looked, s.last = s.looked + 1, seq
      end
      work, s.before = work + 1, seq
      if work >= pause_at then return false end
    end
    s.done = true
    return s
  end

  -- What an earlier step found may have changed since.
  local function still_matching(seqs)
    if not args.paused then return seqs end
    local kept = {}
    expect(seqs, PREVIEW)
    for _, seq in ipairs(seqs) do kept[#kept + 1] = matches(seq, true) and seq or nil end
    return kept
  end

  return {
    owner = owner ~= scope.agent and not group and owner or nil, ranges = ranges, total = total, scans = scans,
    matches = matches, scan = scan, still_matching = still_matching,
  }
end
