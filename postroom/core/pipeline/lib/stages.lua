-- How far the views have come with a message.
--
-- @include journal/lib/base.lua
-- @include journal/lib/keys.lua
-- @include journal/lib/tables.lua
-- @include mailbox/lib/messages.lua
-- @include pipeline/lib/gaps.lua

local function stages_of(seq)
  local stages, version, retracted = {}, message_fields(seq, 'version', 'retracted')
  for _, view in ipairs({ 'graph', 'index' }) do
    local dead = call('HMGET', key('dead', view), seq, version or seq, retracted or seq)
    local parked = dead[1] or dead[2] or dead[3]
    -- See lib/losses.lua, which a send must not have to include.
    local lost = tonumber(seq) <= (tonumber(call('HGET', key('lost', view), 'through')) or 0)
    local unembedded = false
    for _, line in ipairs(view == 'index' and { 'vectors', 'backfill', 'failed' } or {}) do
      unembedded = unembedded or call('ZSCORE', key('line', line), seq)
    end
    lost = lost or is_in_gap(view, seq) or (view == 'index' and is_in_gap('vectors', seq))
    stages[view] = parked and 'failed' or (lost or unembedded or has(key('owed', view), seq)) and 'pending' or 'done'
  end
  return stages
end
