-- Ends every script. The linker wraps the script's own lines in the function `operation`, and this runs it.
-- The reply is JSON: { result, now }, or { problem } for a refusal. room.lua may add `ample_at`.
-- For a caller outside the default project it has `project` and `humans`, from which model/naming.py shows names.
--
-- @include agents/lib/caller.lua
-- @include agents/lib/presence.lua
-- @include journal/lib/base.lua
-- @include journal/lib/keys.lua

local function check_journal()
  if (meta.id or '') ~= ARGV[2] then
    refuse(503, 'journal_mismatch', 'Journal mismatch: this process serves journal ' .. ARGV[2] ..
      ', but its Redis now holds ' .. (meta.id and 'journal ' .. meta.id or 'none (it is empty)') ..
      '. Nothing was changed. Bring back the journal\'s data, or restore an export.')
  end
  local format = tonumber(meta.format) or FORMAT
  if format > FORMAT then
    refuse(503, 'newer_format', 'The journal now has format ' .. format .. '. Upgrade this process.')
  end
  if args.any_format then return end
  -- Each process upgrades the journal as it starts, so this is an older copy that has come back since.
  if format < FORMAT or meta.upgrading then
    refuse(503, 'older_format', 'The journal has not been upgraded to format ' .. FORMAT ..
      '. Nothing was changed. Restart this process, which upgrades it.')
  end
  if meta.restoring and not args.restoring then
    refuse(503, 'restoring', 'The journal is being restored. If that was cut off, run the same `postroom restore` again.')
  end
end

local function run()
  check_journal()
  if args.token then authenticate() end
  local before = head
  local result = operation()
  if caller and caller.counts_as_seen then note_call(caller) end
  -- WAITAOF waits only for its own connection's writes. A resend that appends nothing would be confirmed at once,
  -- even if the original is not on disk yet, so it is given a write to wait for.
  if args.confirm and head == before then call('INCR', key('confirmations')) end
  return result
end

-- Lua puts the line in its own errors, but Redis does not in those of a command. There is no debug library here,
-- so the line is taken from what `error` makes of each level of the stack.
local function with_line(failure)
  if type(failure) ~= 'table' or not failure.err then return failure end
  for level = 3, 6 do
    local _, place = pcall(error, '', level)
    if place ~= '' then return failure.err .. ', at ' .. place:match('^(.-):%s*$') end
  end
  return failure.err
end

local ok, outcome = xpcall(run, with_line)
if ok then
  local reply = { result = outcome, now = now, ample_at = meta.ample_at }
  if caller and caller.project then
    reply.project, reply.humans = caller.project, call('SDIFF', key('humans'), key('roster', caller.project))
  end
  return cjson.encode(reply)
end
if type(outcome) == 'table' and outcome.problem then return cjson.encode(outcome) end
return redis.error_reply(tostring(outcome))
