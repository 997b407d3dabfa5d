-- An upload in the journal. It is named by the seq of its event, and has no file name, since no event can be purged.
--
-- @include agents/lib/caller.lua
-- @include journal/lib/base.lua
-- @include journal/lib/commit.lua
-- @include journal/lib/keys.lua

local function upload_seq(id)
  return tonumber(call('ZSCORE', key('uploads'), id))
end

local function describe_upload(seq)
  local id, owner, size, sha256 = unpack(call('HMGET', key('upload', seq), 'id', 'owner', 'size', 'sha256'))
  return { seq = tonumber(seq), id = id, owner = owner, size = tonumber(size), sha256 = sha256 }
end

-- Refuses unless the caller's quota, of `bytes` and a `count`, has room for one more upload of this size.
local function check_quota(size, quota)
  local used, count = tonumber(caller.uploaded) or 0, tonumber(caller.uploads) or 0
  if used + size > quota.bytes then
    refuse(413, 'quota_exceeded', string.format('Your uploads take %d bytes, and %d more would pass the limit of %d ' ..
      '(POSTROOM_MAX_AGENT_ATTACHMENT_BYTES). The operator can raise it, or purge messages.', used, size, quota.bytes),
      { limit = 'max_agent_attachment_bytes', allowed = quota.bytes })
  end
  -- An empty file takes room too.
  if count >= quota.count then
    refuse(413, 'quota_exceeded', string.format('You have %d uploads, and the limit is %d (POSTROOM_MAX_AGENT_UPLOADS). ' ..
      'The operator can raise it, or purge messages.', count, quota.count), { limit = 'max_agent_uploads', allowed = quota.count })
  end
end

-- The seqs of the caller's uploads with these ids. Another agent's gets the same refusal as one that does not exist.
local function own_uploads(ids)
  local seqs = {}
  for i, id in ipairs(ids) do
    seqs[i] = upload_seq(id)
    if not seqs[i] or describe_upload(seqs[i]).owner ~= caller.name then
      refuse(404, 'not_found', 'You have no upload ' .. id .. '. Upload the file first. One that no message names is soon dropped.')
    end
  end
  return seqs
end

-- What an `upload` deadline does. See pipeline/run_deadlines.lua.
local function drop_unsent(seq)
  work = work + 5
  commit({ type = 'upload_dropped', by = SYSTEM, upload = { released = { seq } } })
end
