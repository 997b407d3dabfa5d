-- A thread's messages, and what a sender has not read in the one that it writes to.
--
-- @include journal/lib/base.lua
-- @include journal/lib/events.lua
-- @include journal/lib/keys.lua
-- @include mailbox/lib/deliveries.lua
-- @include mailbox/lib/messages.lua

-- The ranges that hold a thread, and the seq of the message that it is named after, which is not in its index.
local function thread_ranges(thread)
  local ranges, root = { { key = key('thread', thread) } }, thread:sub(1, 8) == 'MESSAGE:' and seq_of(thread)
  if not root or event_at(root).message.thread then return ranges end
  ranges[2] = { key = key('messages'), after = root - 1, through = root }
  return ranges, root
end

-- Counts an agent's unread, unarchived mail in a thread, other than the message `sent`.
-- The bound is on the agent's own buckets and not on the thread, since no count may depend on unreadable mail.
local function unread_in_thread(agent, thread, sent)
  local MOST = 500
  local count, index = 0, key('thread', thread)
  -- The message that a thread is named after is not in its index.
  local root = thread:sub(1, 8) == 'MESSAGE:' and seq_of(thread)
  local d = root and delivery(root, agent)
  if d and d.state == 'unread' and not d.archived and not event_at(root).message.thread then count = 1 end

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
  return count
end
