-- How counters change. entries.py describes their layout, and write.lua goes on from here.
local call = redis.call
local PART = 1000 -- Lua unpacks only about 8,000 values, so long lists go in parts

local function in_parts(command, key, arguments)
  local replies = {}
  for first = 1, #arguments, PART do
    replies[#replies + 1] =
      call(command, key, unpack(arguments, first, math.min(first + PART - 1, #arguments)))
  end
  return replies
end

-- Add to the fields of a hash, and delete those that reach zero. HINCRBY takes twice as long.
local function add(key, deltas)
  local fields, put, drop, count = {}, {}, {}, 0
  for field, delta in pairs(deltas) do
    if delta ~= 0 then count = count + 1; fields[count] = field end
  end
  count = 0
  for part, values in ipairs(in_parts('HMGET', key, fields)) do
    for i = 1, #values do
      local field = fields[(part - 1) * PART + i]
      local sum = (values[i] or 0) + deltas[field]
      if sum == 0 then
        drop[#drop + 1] = field
      else
        put[count + 1], put[count + 2], count = field, sum == 1 and '1' or sum, count + 2
      end
    end
  end
  in_parts('HSET', key, put)
  in_parts('HDEL', key, drop)
end

local ENTRY_BYTES = 6
local formats = setmetatable({}, {__index = function(known, entries)
  known[entries] = '<' .. string.rep('Hi4', entries)
  return known[entries]
end})
local sums = {} -- by field plus one, and false between folds, which lets Lua make it an array

-- Leave one entry for each field that is not zero, if that takes at most this many bytes.
local function fold(key, most)
  local entries, fields, count, sums = call('GET', key) or '', {}, 0, sums
  local total = #entries / ENTRY_BYTES
  for done = 0, total - 1, PART do
    local size = math.min(PART, total - done)
    local values = {struct.unpack(formats[size], entries, done * ENTRY_BYTES + 1)}
    for i = 2, 2 * size, 2 do
      local field = values[i - 1] + 1
      local sum = sums[field]
      if sum then
        sums[field] = sum + values[i]
      else
        count = count + 1
        fields[count], sums[field] = field, values[i]
      end
    end
  end
  local folded, length = {}, 0
  for i = 1, count do
    local field = fields[i]
    if sums[field] ~= 0 then
      folded[length + 1], folded[length + 2], length = field - 1, sums[field], length + 2
    end
    sums[field] = false
  end
  if length == 0 then
    call('DEL', key)
  elseif length / 2 * ENTRY_BYTES <= most then
    call('SET', key, struct.pack(formats[length / 2], unpack(folded)))
  end
end

-- A fold is tried each time a string passes a power of two, and kept if it leaves room to grow.
-- So an entry is read a few times at most, and a string stays within three times its folded size.
local function append(key, entries)
  local length = call('APPEND', key, entries)
  local before = length - #entries
  if before > 0 and length >= 1024 then
    local power = 2 ^ (select(2, math.frexp(length)) - 1)
    if before < power then fold(key, 0.75 * power) end
  end
end
