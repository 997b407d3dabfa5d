-- A thread's messages, and what a sender has not read in the one that it writes to.
--
-- @include cold/lib/loans.lua
-- @include cold/lib/sets.lua
-- @include journal/lib/base.lua
-- @include journal/lib/events.lua
-- @include journal/lib/keys.lua
-- @include journal/lib/ranges.lua
-- @include mailbox/lib/deliveries.lua
-- @include mailbox/lib/messages.lua

-- The ranges that hold a thread, and the seq of the message that it is named after, which is not in its index.
-- `others` are the threads that the script will read next.
local function thread_ranges(thread, others)
  local ranges, root = { thread_range(thread) }, thread:sub(1, 8) == 'MESSAGE:' and seq_of(thread, PREVIEW, others)
  if not root or event_at(root).message.thread then return ranges end
  ranges[2] = { just = root }
  return ranges, root
end

-- How many messages those ranges hold. Of old ones it counts no more than `most`, and may count one that is back twice.
local function thread_size(ranges, most)
  local name = set_name(ranges[1].key)
  return size_in_redis(ranges) + (ranges[1].reach > 0 and ask('size ' .. name, { kind = 'size', set = name, most = most })[1] or 0)
end

-- Counts an agent's unread, unarchived mail in a thread, other than the message `sent`.
-- The bound is on the agent's own buckets and not on the thread, since no count may depend on unreadable mail.
-- It counts old mail only `with_old`. Otherwise the second result says whether there may be any.
local function unread_in_thread(agent, thread, sent, with_old)
  local MOST = 500
  local count, range, old = 0, thread_range(thread), {}
  local index = range.key
  for _, bucket in ipairs(range.reach > 0 and call('SMEMBERS', key('buckets', agent)) or {}) do
    local name = bucket:find(':unread:%l+:0') and key('inbox', agent, bucket)
    local room = name and cold_part(name) and MOST - call('ZCARD', name) or 0
    old[#old + 1] = room > 0 and { set_name(name), room } or nil
  end
  with_old = with_old and #old > 0
  if with_old then
    local question = { kind = 'common', set = set_name(index), newest = old }
    for _, seq in ipairs(ask('unread', question)) do count = count + (seq ~= sent and is_cold(seq) and 1 or 0) end
  end
  -- The message that a thread is named after is not in its index.
  local root = thread:sub(1, 8) == 'MESSAGE:' and (with_old and seq_of or seq_in_redis)(thread)
  local d = root and delivery(root, agent)
  if d and d.state == 'unread' and not d.archived and not event_at(root).message.thread then count = count + 1 end

  for _, bucket in ipairs(call('SMEMBERS', key('buckets', agent))) do
    d = parse_bucket(bucket)
    if d.state == 'unread' and not d.archived then
      local fewer, more = index, key('inbox', agent, bucket)
      local oldest = call('ZRANGE', more, -MOST, -MOST)[1] or 0
      if call('ZCOUNT', fewer, oldest, '+inf') > call('ZCOUNT', more, oldest, '+inf') then fewer, more = more, fewer end
      local seqs = call('ZRANGEBYSCORE', fewer, oldest, '+inf')
      for _, seq in ipairs(#seqs > 0 and call('ZMSCORE', more, unpack(seqs)) or {}) do
        if seq and tonumber(seq) ~= sent then count = count + 1 end
      end
    end
  end
  return count, #old > 0 or nil
end
