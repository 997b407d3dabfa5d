-- The order of the priorities.

local RANK = { low = 1, normal = 2, high = 3, urgent = 4 }

-- A message with no priority is normal, and no `minimum` lets everything through.
local function reaches(priority, minimum)
  return RANK[priority or 'normal'] >= RANK[minimum or 'low']
end
