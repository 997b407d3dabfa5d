-- The first half of a move: reads the next events, and the messages that may leave. cold/moving.py has the whole step.
-- Arguments: age_ms, everything, most (events); copied, the last seq that the database has; restoring, during a restore.
-- Result: version, of the last move; after and through, the bounds of `events`, each { event, sum }; copied_sum, the
-- checksum of the event `copied`; messages, each { seq, stamp, fields } and perhaps text or textless, event, sum, moves, forwards and
-- successors; retries, each { name, value, expires_at }; and listed, how many of the list of those it has read.
-- Bound: `most` events and as many messages that stayed; 1.5 MiB, in which a delivery counts as 100 bytes; and two messages more.
--
-- @include cold/lib/holding.lua
-- @include cold/lib/loans.lua
-- @include cold/lib/open_work.lua
-- @include cold/lib/pace.lua
-- @include cold/lib/stamps.lua
-- @include journal/lib/base.lua
-- @include journal/lib/events.lua
-- @include journal/lib/keys.lua
-- @include journal/lib/tables.lua

local MOST_BYTES = 2 ^ 20
-- A message with this score in `staying` is looked at again only when it changes, or what kept it has let go.
local UNTIL_TOLD = '+inf'
local bytes, candidates, events, through = 0, {}, {}, meta.cold

local function look_at(seq, stored, sum)
  local flat = call('HGETALL', key('message', seq))
  bytes = bytes + #(stored or '') + 50 * #flat
  if #flat == 0 then return end
  local text = call('GET', key('text', seq))
  bytes = bytes + #(text or '')
  candidates[#candidates + 1] = { seq = seq, fields = table_of(flat), text = text or nil, event = stored, sum = sum }
end

local most, pressed = move_bounds()
most = math.min(most, meta.cold + args.most)
while through < most and bytes < MOST_BYTES do
  local stored, sum = entry(through + 1)
  if through >= pressed and not is_older(stored, args.age_ms) then break end
  through, events[#events + 1] = through + 1, { stored or '', sum or '' }
  look_at(through, stored)
end
bytes = MOST_BYTES / 2
for _, seq in ipairs(call('ZRANGEBYSCORE', key('staying'), 0, through, 'LIMIT', 0, args.most)) do
  -- A later one is from a step that was cut off.
  if tonumber(seq) <= meta.cold then look_at(tonumber(seq), entry(seq)) end
  if bytes > MOST_BYTES then break end
end

-- Open work lists in `holds` what it points to, and each of those counts its `holders`.
local function take_hold(seq)
  -- If its event is damaged, `verify` says so.
  local ok, pointed = pcall(function() return pointed_to_by(event_at(seq).message) end)
  local holds = {}
  for _, held in ipairs(ok and pointed or {}) do
    if not is_cold(held) then
      holds[#holds + 1] = held
      call('HINCRBY', key('message', held), 'holders', 1)
    end
  end
  call('HSET', key('message', seq), 'holds', table.concat(holds, ' '))
end

local function let_go(seq, holds)
  for held in holds:gmatch('%d+') do
    if call('HINCRBY', key('message', held), 'holders', -1) == 0 then call('ZADD', key('staying'), 'XX', 0, held) end
  end
  for _, later in ipairs(call('ZRANGE', key('successors', seq), 0, -1)) do call('ZADD', key('staying'), 'XX', 0, later) end
  call('HDEL', key('message', seq), 'holds')
end

local function stay_until(seq, due)
  call('ZADD', key('staying'), due, seq)
end

-- All of these come first, since one may hold an earlier message of the same page.
local closed, holds_changed = {}, false
for _, one in ipairs(candidates) do
  local is_open, holds = is_open_work(one.seq, one.fields), one.fields.holds
  if is_open then stay_until(one.seq, UNTIL_TOLD) else closed[#closed + 1] = one end
  if is_open and not holds then take_hold(one.seq) elseif holds and not is_open then let_go(one.seq, holds) end
  holds_changed = holds_changed or is_open or holds
end

local messages, leaving = {}, {}

-- Whether an earlier message that stays shows this one: as its task's notice, or as the successor of open work.
local function is_shown_by_stayer(fields)
  local task, replaced = tonumber(fields.about), not fields.retracted and tonumber(fields.supersedes)
  if task and not leaving[task] and call('EXISTS', key('message', task)) == 1 then return true end
  return replaced and not leaving[replaced] and is_open_work(replaced, hash(key('message', replaced)))
end

table.sort(closed, function(a, b) return a.seq < b.seq end)
for _, one in ipairs(closed) do
  local seq, fields = one.seq, one.fields
  -- It stays until the stages have seen what last made it new, or changed its text.
  local held = math.max(fields.held or 0, fields.offered or 0, fields.reached or 0, fields.retracted or 0)
  local holders = holds_changed and call('HGET', key('message', seq), 'holders') or fields.holders
  if held > through then
    stay_until(seq, held)
  elseif tonumber(holders or 0) > 0 or is_shown_by_stayer(fields) then
    stay_until(seq, UNTIL_TOLD)
  else
    leaving[seq], messages[#messages + 1], one.stamp = true, one, stamp_of(fields.version, fields.held, fields.purged)
    one.textless = fields.textless
    fields.held, fields.holders, fields.holds, fields.thinned, fields.textless = nil, nil, nil, nil, nil
    if seq > meta.cold then one.event = nil end
    if fields.task then one.moves = call('LRANGE', key('moves', seq), 0, -1) end
    if fields.forwarded then one.forwards = call('ZRANGE', key('forwards', seq), 0, -1) end
    if fields.superseded then one.successors = call('ZRANGE', key('successors', seq), 0, -1) end
  end
end

local retries, listed = {}, 0
for _, item in ipairs(call('LRANGE', key('retries'), 0, args.most - 1)) do
  local seq, name = item:match('^(%d+) (.*)$')
  if tonumber(seq) > through then break end
  local value = call('GET', key(name))
  listed, retries[#retries + 1] = listed + 1, value and { name, value, call('PEXPIRETIME', key(name)) } or nil
end

-- From now on a purge of any of these must go to the database too.
if through > (tonumber(call('HGET', key('moving'), 'copied')) or 0) then call('HSET', key('moving'), 'copied', through) end
return {
  version = tonumber(call('HGET', key('moving'), 'version')) or 0, after = meta.cold, through = through, events = events,
  copied_sum = args.copied > meta.cold and select(2, entry(args.copied)) or nil, messages = messages, retries = retries, listed = listed,
}
