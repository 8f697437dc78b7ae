#!lua flags=allow-oom
-- Note how far a follower has read the log, and drop the writes that all of them have read.
--
-- KEYS  meta, log, followers, absent
-- ARGV  the follower's name; the last write that it has read, "now" or "leave"; seconds to live
local call = redis.call
local meta, log, followers = unpack(KEYS)
local name, read, seconds = unpack(ARGV)
local now = tonumber(call('TIME')[1])
local sequence = tonumber(call('HGET', meta, 'sequence')) or 0
local has_log = call('EXISTS', log) == 1
local trimmed = has_log and tonumber(call('HGET', meta, 'trimmed')) or sequence

local function note(follower, reached)
  call('HSET', followers, follower, string.format('%d %d', reached, now + seconds))
end

-- One that has run out itself may have met an outage, and then so have the others.
local own = call('HGET', followers, name)
local was_cut_off = own and tonumber(own:match('%d+$')) < now
local through = math.min(tonumber(read) or sequence, sequence)
if read == 'leave' then call('HDEL', followers, name) else note(name, through) end

local all = call('HGETALL', followers)
for i = 1, #all, 2 do
  local reached, expiry = all[i + 1]:match('(%d+) (%d+)')
  if tonumber(expiry) >= now or was_cut_off then
    through = math.min(through, tonumber(reached))
    if tonumber(expiry) < now then note(all[i], tonumber(reached)) end
  else
    call('HDEL', followers, all[i])
  end
end

if through == sequence then
  call('DEL', log)
else
  for number = trimmed + 1, through do
    call('HDEL', log, number, number .. 'h', number .. 'e', number .. 'p')
  end
end
call('HSET', meta, 'trimmed', math.max(trimmed, through))
