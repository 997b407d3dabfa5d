-- Dead letters that the operator has retried, and that their stage has yet to take up. A retry moves a stage's whole
-- hash of them aside by renaming it, so it costs the same for any number. lease_work.lua then feeds them to the stage.
--
-- @include journal/lib/base.lua
-- @include journal/lib/keys.lua

local MOST_RETRIES = 10

-- The keys of those hashes, oldest first.
local function retried_keys(stage)
  local keys = call('LRANGE', key('retried', stage), 0, MOST_RETRIES - 1)
  for i, id in ipairs(keys) do keys[i] = key('retried', stage, id) end
  return keys
end

local function count_retried(stage)
  local count = 0
  for _, name in ipairs(retried_keys(stage)) do count = count + call('HLEN', name) end
  return count
end

-- Removes up to `most` of them, and gives their seqs.
local function take_retried(stage, most)
  local name = retried_keys(stage)[1]
  if not name then return {} end
  local seqs = call('HRANDFIELD', name, most)
  if #seqs > 0 then call('HDEL', name, unpack(seqs)) end
  if call('EXISTS', name) == 0 then call('LPOP', key('retried', stage)) end
  return seqs
end
