#!lua flags=no-writes
-- Run read-only commands at one instant. Unlike MULTI, this also works when memory is full.
--
-- KEYS     those that the commands read
-- ARGV[1]  msgpack list of commands
-- Returns their replies.
local replies = {}
for i, command in ipairs(cmsgpack.unpack(ARGV[1])) do
  replies[i] = redis.call(unpack(command))
end
return replies
