-- Marks the next few hundred of the caller's deliveries in a span, passing over those that refuse the mark.
-- Arguments: mark, after, through, stale_only. Result: count, and last (a seq) if there may be more.
--
-- @include agents/lib/caller.lua
-- @include journal/lib/base.lua
-- @include mailbox/lib/deliveries.lua
-- @include mailbox/lib/marks.lua
-- @include work/lib/tasks.lua

local me = caller
local candidates = {
  read = { state = 'unread' },
  done = { test = function(d) return not declined(d) end },
  archived = { archived = false },
  unarchived = { archived = true },
  resumed = { test = undecided },
  quarantined = { test = is_open },
  abandoned = { test = undecided },
}
local wanted = args.stale_only and { freshness = 'stale' } or candidates[args.mark]
return mark_step(me.name, wanted, args.mark, { after = args.after, before = args.through + 1 })
