-- A delivery is one recipient's state of one message. Each lies in exactly one bucket, named for all that
-- a list can filter it by, so a filter picks buckets and a total adds up their sizes.

local WORK = { question = true, task = true }
local OPEN_TASK = { submitted = true, working = true, input_required = true }

local function bucket_of(d)
  return d.kind .. ':' .. d.state .. ':' .. d.standing .. (d.archived and ':1' or ':0') .. (d.wakes and ':1' or ':0')
end

local function parse_bucket(bucket)
  local kind, state, standing, archived, wakes = bucket:match('^(%l+):(%l+):(%l+):(%d):(%d)$')
  return { kind = kind, state = state, standing = standing, archived = archived == '1', wakes = wakes == '1' }
end

local function delivery(seq, agent)
  local bucket = call('HGET', key('message', seq), '@' .. agent)
  return bucket and parse_bucket(bucket) or nil
end

local function is_open(d)
  return WORK[d.kind] and d.standing ~= 'history' or false
end

-- Mail that is not work turns into history all at once, when a session moves the agent's `old_through`.
local function ages(d)
  return d.standing == 'new' and not WORK[d.kind]
end

local function freshness(d, seq, old_through)
  return ages(d) and seq <= old_through and 'history' or d.standing
end

local function old_through_of(agent)
  return tonumber(call('HGET', key('agent', agent), 'old_through')) or 0
end

-- A message's live state, with its deliveries by recipient and the recipients' names in order.
local function message_state(seq)
  local state = { seq = seq, deliveries = {}, recipients = {} }
  for field, value in pairs(hash(key('message', seq))) do
    if field:sub(1, 1) == '@' then
      state.deliveries[field:sub(2)] = parse_bucket(value)
      state.recipients[#state.recipients + 1] = field:sub(2)
    else
      state[field] = value
    end
  end
  table.sort(state.recipients)
  return state
end

-- A delivery's part in an event: how it stands afterwards. `new` holds the fields that differ from `d`.
local function change(seq, agent, d, new)
  local archived = new.archived
  if archived == nil then archived = d.archived end
  return {
    seq = seq, agent = agent, state = new.state or d.state, standing = new.standing or d.standing,
    archived = archived or nil,
  }
end

local function differs(d, changed)
  return d.state ~= changed.state or d.standing ~= changed.standing or d.archived ~= (changed.archived or false)
end

local function at_least_read(d)
  return d.state == 'unread' and 'read' or d.state
end
