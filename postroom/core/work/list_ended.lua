-- The tasks that have ended lately, the latest first: everyone's for an overseer, and else those that the caller sent or held.
-- Arguments: within_ms, limit, unsettled; optional paused. With `unsettled`, only the failures that it is in charge of,
-- and has neither dismissed nor replaced.
-- Result: seqs. Or only `paused`, to be called again with.
-- Bound: a STEP of work.
--
-- @include agents/lib/caller.lua
-- @include journal/lib/base.lua
-- @include journal/lib/keys.lua
-- @include journal/lib/times.lua
-- @include mailbox/lib/access.lua
-- @include mailbox/lib/messages.lua
-- @include mailbox/lib/successors.lua

local BATCH = 200
local scope = scope_of(caller)
local index = key('tasks', args.unsettled and 'failed' or 'ended', not scope.everything and caller.name or nil)
local scan = args.paused or { seqs = {}, before = head + 1, after = last_seq_by(now - args.within_ms) }

local function is_wanted(seq)
  if not args.unsettled then return true end
  local superseded, retracted = message_fields(seq, 'superseded', 'retracted')
  return not (retracted or (superseded and successors_of(seq, scope)()))
end

repeat
  if work >= STEP then return { paused = scan } end
  local seqs = call('ZREVRANGEBYSCORE', index, scan.before - 1, scan.after + 1, 'LIMIT', 0, BATCH)
  local dismissed = args.unsettled and #seqs > 0 and call('ZMSCORE', key('dismissed', caller.name), unpack(seqs)) or {}
  for i, seq in ipairs(seqs) do
    if not dismissed[i] and is_wanted(tonumber(seq)) then scan.seqs[#scan.seqs + 1] = tonumber(seq) end
    if #scan.seqs == args.limit then return { seqs = scan.seqs } end
    work = work + (dismissed[i] and 1 / 16 or 1)
  end
  if #seqs > 0 then scan.before = tonumber(call('ZSCORE', index, seqs[#seqs])) end
until #seqs < BATCH
return { seqs = scan.seqs }
