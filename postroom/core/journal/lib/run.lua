-- Runs `operation`. The reply is JSON: { result, now }, or { problem } for a refusal.

local function run()
  if (meta.id or '') ~= ARGV[2] then
    refuse(503, 'journal_mismatch', 'Journal mismatch: this process serves journal ' .. ARGV[2] ..
      ', but its Redis now holds ' .. (meta.id and 'journal ' .. meta.id or 'none (it is empty)') ..
      '. Nothing was changed. Bring back the journal\'s data, or restore an export.')
  end
  if tonumber(meta.format or 1) > 1 then
    refuse(503, 'newer_format', 'The journal now has format ' .. meta.format .. '. Upgrade this process.')
  end
  if meta.restoring and not args.restoring then
    refuse(503, 'restoring', 'The journal is being restored. If that was cut off, run the same `postroom restore` again.')
  end
  local before = head
  local result = operation()
  if caller and not args.onlooker then note_call(caller) end
  -- WAITAOF covers only its own connection's writes. Without one, a repeat of an unsynced change would be confirmed.
  if args.confirm and head == before then call('INCR', key('confirmations')) end
  return result
end

local ok, outcome = pcall(run)
if ok then return cjson.encode({ result = outcome, now = now }) end
if type(outcome) == 'table' and outcome.problem then return cjson.encode(outcome) end
return redis.error_reply(type(outcome) == 'table' and outcome.err or tostring(outcome))
