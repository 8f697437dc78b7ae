#!lua flags=allow-oom
-- Take, renew or release an expiring lease.
--
-- KEYS[1]  the lease
-- ARGV     "take", "renew" or "release"; the caller's token; milliseconds to live
-- Returns 1 if the lease is, or until released was, the caller's.
local action, token, milliseconds = unpack(ARGV)
local holder = redis.call('GET', KEYS[1])
if holder ~= token and (holder or action ~= 'take') then return 0 end
if action == 'release' then
  redis.call('DEL', KEYS[1])
else
  redis.call('SET', KEYS[1], token, 'PX', milliseconds)
end
return 1
