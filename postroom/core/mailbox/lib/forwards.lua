-- A forward shows another message's text and attachments, and those that this one forwards in turn. It points to them,
-- so that a retraction or a purge reaches it.
--
-- @include journal/lib/base.lua
-- @include journal/lib/events.lua
-- @include mailbox/lib/messages.lua

local PREVIEW_LISTING_BYTES = 8192

-- The seqs of the messages whose text this one shows, itself first. A retracted one ends the chain, and is left out.
local function shown_by(seq)
  local retracted, forwards = message_fields(seq, 'retracted', 'forwards')
  if retracted then return {} end
  local seqs = { seq }
  for shown in (forwards or ''):gmatch('%d+') do
    if message_fields(shown, 'retracted') then break end
    seqs[#seqs + 1] = tonumber(shown)
  end
  return seqs
end

-- What `read_message` gives for each seq in a field `forwards`, through the first that is retracted, and their bytes.
-- Without `full` it gives no more listings once they have come to PREVIEW_LISTING_BYTES.
local function read_forwarded(forwards, full)
  local chain, bytes, listed = {}, 0, 0
  for seq in forwards:gmatch('%d+') do
    local one = read_message(seq, full)
    if not full and listed >= PREVIEW_LISTING_BYTES then one.listing = nil end
    listed = listed + #(one.listing or '')
    chain[#chain + 1] = {
      seq = tonumber(seq), event = brief_entry(one.event), text = one.text, listing = one.listing, retracted = one.retracted,
    }
    bytes = bytes + #chain[#chain].event + #(one.text or '') + #(one.listing or '')
    if one.retracted then break end
  end
  work = work + #chain + bytes / BYTES_PER_WORK
  return chain, bytes
end
