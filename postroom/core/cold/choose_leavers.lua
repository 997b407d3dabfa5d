-- The first half of a move: reads the next events, and the messages that may leave. cold/moving.py has the whole step.
-- Arguments: age_ms, everything, most (events); copied, the last seq that the database has; restoring, during a restore.
-- Result: version, of the last move; after and through, the bounds of `events`, each { event, sum }; copied_sum, the
-- checksum of the event `copied`; messages, each { seq, stamp, fields } and perhaps text or textless, event, sum, moves, forwards and
-- successors; retries, each { name, value, expires_at }; and listed, how many of the list of those it has read.
-- Bound: `most` events and as many messages that stayed; 1 MiB, in which a delivery counts as 100 bytes; and one message more.
--
-- @include cold/lib/holding.lua
-- @include cold/lib/open_work.lua
-- @include cold/lib/pace.lua
-- @include cold/lib/stamps.lua
-- @include journal/lib/base.lua
-- @include journal/lib/events.lua
-- @include journal/lib/keys.lua
-- @include journal/lib/tables.lua

local MOST_BYTES = 2 ^ 20
local bytes, candidates, events, through = 0, {}, {}, meta.cold

local function look_at(seq, stored, sum)
  local flat = call('HGETALL', key('message', seq))
  bytes = bytes + #(stored or '') + 50 * #flat
  if #flat == 0 then return end
  local text = call('GET', key('text', seq))
  bytes = bytes + #(text or '')
  candidates[#candidates + 1] = { seq = seq, fields = table_of(flat), text = text or nil, event = stored, sum = sum }
end

-- Those that stayed come first, since open work must renew its holds before they run out. If there are too many for
-- one step, the `horizon` says how far that has been done.
local function look_at_stayers(last)
  local due = call('ZRANGEBYSCORE', key('staying'), 0, last, 'WITHSCORES', 'LIMIT', 0, args.most + 1)
  for i = 1, #due, 2 do
    if i > 2 * args.most or bytes > MOST_BYTES / 2 then return tonumber(due[i + 1]) end
    -- A later one is from a step that was cut off, and is in the page.
    if tonumber(due[i]) <= meta.cold then look_at(tonumber(due[i]), entry(due[i])) end
  end
  return last
end

local most, pressed = move_bounds()
most = math.min(most, meta.cold + args.most)
while through < most and bytes < MOST_BYTES do
  local stored, sum = entry(through + 1)
  if through >= pressed and not is_older(stored, args.age_ms) then break end
  through, events[#events + 1] = through + 1, { stored or '', sum or '' }
  look_at(through, stored)
end
bytes = 0
local horizon = look_at_stayers(through)

-- However much stays, each event then pays for about one look.
local much_later = head + 1 + call('ZCARD', key('staying'))
local function stay_until(seq, due)
  call('ZADD', key('staying'), due, seq)
end

local closed, renewed = {}, {}
for _, one in ipairs(candidates) do
  if is_open_work(one.seq, one.fields) then
    -- If its event is damaged, `verify` says so.
    local ok, pointed = pcall(function() return pointed_to_by(event_at(one.seq).message) end)
    hold_through(ok and pointed or {}, much_later + 1)
    for _, seq in ipairs(ok and pointed or {}) do renewed[seq] = true end
    stay_until(one.seq, much_later)
  else
    closed[#closed + 1] = one
  end
end

local messages, leaving = {}, {}

-- Whether an earlier message that stays shows this one: as its task's notice, or as the successor of open work.
local function is_shown_by_stayer(fields)
  local task, replaced = tonumber(fields.about), tonumber(fields.supersedes)
  if task and not leaving[task] and call('EXISTS', key('message', task)) == 1 then return true end
  return replaced and not leaving[replaced] and is_open_work(replaced, hash(key('message', replaced)))
end

table.sort(closed, function(a, b) return a.seq < b.seq end)
for _, one in ipairs(closed) do
  local seq, fields = one.seq, one.fields
  local held = renewed[seq] and much_later + 1 or math.max(fields.held or 0, fields.offered or 0)
  if held > horizon then
    stay_until(seq, held)
  elseif is_shown_by_stayer(fields) then
    stay_until(seq, much_later)
  else
    leaving[seq], messages[#messages + 1], one.stamp = true, one, stamp_of(fields.version, fields.held, fields.purged)
    one.textless, fields.held, fields.thinned, fields.textless = fields.textless, nil, nil, nil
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
