-- Lists mail, newest first. Arguments: box, limit, scan_limit, archived, full; optional mailbox, state,
-- freshness, kind, sender, thread, before. Result: messages, total, exact, next (a seq).
--
-- @include agents/lib/caller.lua
-- @include agents/lib/names.lua
-- @include journal/lib/base.lua
-- @include journal/lib/events.lua
-- @include journal/lib/keys.lua
-- @include journal/lib/ranges.lua
-- @include journal/lib/tables.lua
-- @include mailbox/lib/access.lua
-- @include mailbox/lib/deliveries.lua
-- @include mailbox/lib/freshness.lua
-- @include mailbox/lib/inbox.lua
-- @include mailbox/lib/messages.lua
-- @include mailbox/lib/render.lua

local me = caller
local scope = scope_of(me)
local owner, from = resolve(args.mailbox) or me.name, resolve(args.sender)
if not (scope.everything or set_of(scope.inboxes)[owner]) then
  refuse(403, 'not_granted', owner .. ' has not granted you read_inbox. Ask it to, or leave out `mailbox`.')
end

local wanted = { kind = args.kind, state = args.state, freshness = args.freshness, archived = args.archived }
-- Only a delivery has a state, so these filters leave nothing but received mail.
local received_only = args.box == 'inbox' or args.state or args.freshness or args.archived
local everyone = args.box == 'all' and not args.mailbox
local old_through = old_through_of(owner)

-- The message that a thread is named after is not in its index.
local root = args.thread and args.thread:sub(1, 8) == 'MESSAGE:' and seq_of(args.thread)
if root and event_at(root).message.thread then root = nil end

local function matches(seq)
  local sender, kind, bucket = message_fields(seq, 'from', 'kind', '@' .. owner)
  if (from and sender ~= from) or (args.kind and kind ~= args.kind) then return false end
  if args.thread and seq ~= root and not call('ZSCORE', key('thread', args.thread), seq) then return false end
  if args.box == 'outbox' and sender ~= owner then return false end
  if not received_only and sender == owner then return may_read(scope, seq) end
  if not bucket then return everyone and not received_only and may_read(scope, seq) end
  local d = parse_bucket(bucket)
  return fits(d, wanted) and (not args.freshness or freshness(d, seq, old_through) == args.freshness)
end

local function whole(...)
  return { { key = key(...) } }
end

-- Gives the smallest ranges that hold every match. If their sizes alone tell the total, it gives that too.
local function plan()
  local plain = not (from or args.kind)
  local outbox_readable = owner == me.name or scope.everything
  if received_only then
    local sender = from or (args.box == 'outbox' and owner)
    local buckets = inbox(owner, wanted)
    if not sender then return buckets, size(buckets) end
    local pair = whole('pair', owner, sender, args.archived and 1 or 0)
    if not (args.kind or args.state or args.freshness or args.box == 'outbox') then return pair, size(pair) end
    return size(pair) < size(buckets) and pair or buckets
  elseif not outbox_readable then
    return readable_ranges(scope)
  elseif args.box == 'outbox' then
    local outbox = whole('outbox', owner)
    return outbox, plain and size(outbox) or nil
  elseif everyone and scope.everything then
    local all = from and whole('outbox', from) or whole('messages')
    local hidden = from == owner and 0 or from and size(whole('pair', owner, from, 1))
      or size(inbox(owner, { archived = true })) - size(whole('pair', owner, owner, 1))
    return all, not args.kind and size(all) - hidden or nil
  elseif everyone and #scope.inboxes > 1 then
    return readable_ranges(scope)
  end
  local both = append(whole('outbox', owner), inbox(owner, wanted))
  return both, plain and size(both) - size(whole('pair', owner, owner, 0)) or nil
end

local ranges, total
local thread = args.thread and whole('thread', args.thread)
if root then thread[2] = { key = key('messages'), after = root - 1, through = root } end
-- A thread also holds mail that the caller may not read. A partial scan's cursor would reveal the seq of such mail,
-- so the thread's own index is used only if it can be scanned whole.
if thread and (scope.everything or size(thread) <= args.scan_limit) then
  ranges = thread
else
  ranges, total = plan()
  if thread then total = nil end
end

-- Gives up to `limit` matches, and where to go on if it stopped early.
local function scan(before, limit)
  local found, looked, last = {}, 0, nil
  for seq in merged(ranges, { newest_first = true, before = before }) do
    if looked == args.scan_limit then return found, last end
    if matches(seq) then
      if #found == limit then return found, found[#found] end
      found[#found + 1] = seq
    end
    looked, last = looked + 1, seq
  end
  return found, nil
end

local page, next_seq = scan(args.before, args.limit)
local exact = true
if not total then
  local all, cut = page, nil
  if args.before or next_seq then all, cut = scan(nil, nil) end
  total, exact = #all, not cut
end
local fitting = args.full and within_budget(page) or page
if #fitting < #page then page, next_seq = fitting, fitting[#fitting] end
local how = { full = args.full, owner = owner ~= me.name and owner or nil }
return { messages = render_messages(page, scope, how), total = total, exact = exact, next = next_seq }
