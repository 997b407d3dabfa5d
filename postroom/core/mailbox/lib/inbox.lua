-- Selecting among an agent's mail. The result is ranges: parts of sorted sets, which journal/lib/ranges.lua reads.
--
-- @include journal/lib/base.lua
-- @include journal/lib/keys.lua
-- @include journal/lib/tables.lua
-- @include mailbox/lib/deliveries.lua
-- @include mailbox/lib/freshness.lua

-- Whether a delivery has each of `wanted`'s kind, state, archived and wakes, and passes its `test`.
local function fits(d, wanted)
  if wanted.kind and d.kind ~= wanted.kind and d.kind ~= COPY .. wanted.kind then return false end
  for _, field in ipairs({ 'state', 'archived', 'wakes' }) do
    if wanted[field] ~= nil and wanted[field] ~= d[field] then return false end
  end
  return not wanted.test or wanted.test(d)
end

-- The ranges that hold exactly those of an agent's deliveries that fit, and have `wanted.freshness`.
-- With `wanted.only_open`, they may leave out what is no open work.
local function inbox(agent, wanted)
  local ranges, fresh = {}, wanted.freshness
  for _, bucket in ipairs(call('SMEMBERS', key('buckets', agent))) do
    local d, range = parse_bucket(bucket), { key = key('inbox', agent, bucket), none_old = wanted.only_open }
    if fits(d, wanted) then
      if ages(d) and (fresh == 'new' or fresh == 'history') then
        range.split = old_through_of(agent)
        range[fresh == 'new' and 'after' or 'through'] = range.split
        ranges[#ranges + 1] = range
      elseif not fresh or fresh == shown_standing(d) then
        ranges[#ranges + 1] = range
      end
    end
  end
  return ranges
end

-- The mail that ends a wait or fires a webhook.
local function waking_ranges(agent)
  return inbox(agent, { state = 'unread', archived = false, wakes = true, freshness = 'new' })
end

-- Whether one delivery is such mail.
local function is_waking(d, seq, old_through)
  return d.state == 'unread' and not d.archived and d.wakes and freshness(d, seq, old_through) == 'new'
end

-- An agent's important mail, in two ranges: the urgent, and the rest.
local function important_ranges(agent)
  return { { key = key('important', agent, 'urgent') }, { key = key('important', agent, 'other') } }
end

local MOST_RANGES = 2000

-- Exactly the mail that `may_read`, in access.lua, allows for this scope. Or nil, if it has too many grants for their
-- inboxes to be merged: then its mail must be sifted from everyone's.
local function readable_ranges(scope)
  if scope.everything then return { { key = key('messages') } } end
  local ranges = { { key = key('outbox', scope.agent) } }
  for _, owner in ipairs(scope.inboxes) do
    if #append(ranges, inbox(owner, {})) > MOST_RANGES then return nil end
  end
  return ranges
end
