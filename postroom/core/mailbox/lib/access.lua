-- The one rule for what an agent may read. A scope is { agent, inboxes, everything }, as in model/access.py.
-- For lists, `readable_ranges` in inbox.lua gives all the mail of a scope at once.
--
-- @include journal/lib/base.lua
-- @include journal/lib/keys.lua
-- @include journal/lib/tables.lua
-- @include mailbox/lib/messages.lua

local NO_SUCH_MESSAGE = 'No message that you may read has this id. Check the id against your inbox.'

local function scope_of(agent)
  return {
    agent = agent.name,
    inboxes = append({ agent.name }, members(key('readable', agent.name))),
    everything = agent.overseer,
  }
end

-- For an operation that the operator may call too, as which `agent` is nil.
local function scope_or_all(agent)
  return agent and scope_of(agent) or { agent = SYSTEM, inboxes = {}, everything = true }
end

local function may_read(scope, seq)
  local sender = message_fields(seq, 'from')
  if not sender then return false end
  if scope.everything or sender == scope.agent then return true end
  return delivered_to_any(seq, scope.inboxes)
end

-- The seq of a message. One that is missing and one that is out of scope get the same refusal. `level` is as for `seq_of`.
local function readable_seq(scope, id, level)
  local seq = seq_of(id, level)
  if seq and may_read(scope, seq) then return seq end
  refuse(404, 'not_found', NO_SUCH_MESSAGE)
end
