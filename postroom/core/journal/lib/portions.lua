-- Reading a list a portion at a time, where an item's size is known only once it has been read.
-- The script gives back how many items it took, and its caller asks again for the rest.

local PORTION_BYTES = 524288

-- Calls `read` for each of the first 200 items, and stops once the sizes that it gives add up to PORTION_BYTES.
-- Gives the number of items taken, which is at least one.
local function read_portion(items, read)
  local bytes, most = 0, math.min(#items, 200)
  for taken = 1, most do
    bytes = bytes + read(items[taken])
    if bytes >= PORTION_BYTES then return taken end
  end
  return most
end
