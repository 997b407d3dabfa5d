-- Applies an event's `upload` part. See journal/lib/commit.lua.
--
-- @include journal/lib/base.lua
-- @include journal/lib/keys.lua
-- @include pipeline/lib/deadlines.lua

local function apply_upload(part, event)
  if part.id then
    call('ZADD', key('uploads'), event.seq, part.id)
    call('HSET', key('upload', event.seq), 'id', part.id, 'owner', event.by, 'size', part.size, 'sha256', part.sha256)
    call('HINCRBY', key('agent', event.by), 'uploaded', part.size)
    call('HINCRBY', key('agent', event.by), 'uploads', 1)
    set_deadline('upload', event.seq, part.expires_at)
  end
  for _, seq in ipairs(part.named or {}) do
    call('HINCRBY', key('upload', seq), 'messages', 1)
    clear_deadline('upload', seq)
  end
  -- By a message that is purged, or by its deadline.
  for _, seq in ipairs(part.released or {}) do
    if call('HINCRBY', key('upload', seq), 'messages', -1) <= 0 then
      local id, owner, size = unpack(call('HMGET', key('upload', seq), 'id', 'owner', 'size'))
      call('DEL', key('upload', seq))
      call('ZREM', key('uploads'), id)
      call('HINCRBY', key('agent', owner), 'uploaded', 0 - size)
      call('HINCRBY', key('agent', owner), 'uploads', -1)
      call('SADD', key('erasing'), id)
      clear_deadline('upload', seq)
    end
  end
end
