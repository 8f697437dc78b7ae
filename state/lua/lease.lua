#!lua flags=allow-oom
-- Take, renew or release an expiring lease, or set a mark that expires with one.
--
-- KEYS[1]  the lease
-- ARGV     "take", "renew", "release" or "mark"; the caller's token; milliseconds to live
-- Returns 1 if the lease is, or until released was, the caller's.
local action, token, milliseconds = unpack(ARGV)
local holder = redis.call('GET', KEYS[1])
if action ~= 'mark' and holder ~= token and (holder or action ~= 'take') then return 0 end
if action == 'release' then
  redis.call('DEL', KEYS[1])
else
  redis.call('SET', KEYS[1], token, 'PX', milliseconds)
end
return 1
