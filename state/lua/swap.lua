#!lua
-- Set a string, if it still is what it was. Returns 1 if it did.
--
-- ARGV  the old value, or "" for none; the new one
if (redis.call('GET', KEYS[1]) or '') ~= ARGV[1] then return 0 end
redis.call('SET', KEYS[1], ARGV[2])
return 1
