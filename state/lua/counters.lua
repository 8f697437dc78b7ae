-- How counters change. entries.py and pairs.py describe them, and write.lua goes on from here.
local call = redis.call
local PART = 1000 -- Lua unpacks only about 8,000 values, so long lists go in parts
local LEAST_ROOM = 4096 -- a page is not folded for fewer bytes than this, unless it has lost pairs

local function in_parts(command, key, arguments)
  local replies, count = {}, 0
  for first = 1, #arguments, PART do
    local reply =
      call(command, key, unpack(arguments, first, math.min(first + PART - 1, #arguments)))
    if type(reply) ~= 'table' then reply = {reply} end
    for i = 1, #reply do replies[count + i] = reply[i] end
    count = count + #reply
  end
  return replies
end

-- Add to the fields of a hash, and delete those that reach zero.
local function add(key, deltas)
  for field, delta in pairs(deltas) do
    if delta ~= 0 and call('HINCRBY', key, field, delta) == 0 then call('HDEL', key, field) end
  end
end

-- These two put the names of what is due for folding in `due`.
local function append_entries(key, plan, entries, due)
  local tags, lengths, put, at = plan.tags, plan.entry_lengths, {}, 1
  local before, most, sub = in_parts('HMGET', key, tags), plan.fold_bytes, string.sub
  for i = 1, #tags do
    local stop = at + lengths[i]
    local value = (before[i] or '') .. sub(entries, at, stop - 1)
    put[2 * i - 1], put[2 * i], at = tags[i], value, stop
    if #value >= most then due[#due + 1] = tags[i] end
  end
  in_parts('HSET', key, put)
end

local function push_chunks(page_room, plan, rows, due)
  local numbers, put, at = {}, {}, 1
  for i, page in ipairs(plan.pages) do numbers[i] = string.format('%d', page[1]) end
  local before, start = in_parts('HMGET', page_room, numbers), plan.token .. 'p'
  for i, page in ipairs(plan.pages) do
    local number, length, loses = numbers[i], page[2], page[3]
    call('RPUSH', plan.page_prefix .. number, start .. rows:sub(at, at + length - 1))
    local room = (tonumber(before[i]) or 0) - #start - length - (loses and LEAST_ROOM or 0)
    put[2 * i - 1], put[2 * i], at = number, string.format('%d', room), at + length
    if room < -LEAST_ROOM then due[#due + 1] = ' ' .. number end
  end
  in_parts('HSET', page_room, put)
end
