#!lua
-- Attach a value to a photo, unless that has changed since it was read. write.lua removes it again.
--
-- KEYS  the user's hash, the attachments of this kind, the list of kinds
-- ARGV  the photo's own field or else the revision's, what that held, the photo's member, the value,
--       the kind, a token, and perhaps the seconds for which it is needed
if redis.call('HGET', KEYS[1], ARGV[1]) ~= ARGV[2] then return 0 end
redis.call('HSET', KEYS[2], ARGV[3], ARGV[4])
redis.call('HSET', KEYS[3], ARGV[5], ARGV[6])
if ARGV[7] and redis.call('TTL', KEYS[2]) < tonumber(ARGV[7]) then
  redis.call('EXPIRE', KEYS[2], ARGV[7])
end
return 1
