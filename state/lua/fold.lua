#!lua flags=allow-oom
-- Replace what folding.py has read by its sums, where it is still there. What came since stays.
--
-- KEYS      entries, folded, page-room, unfolded, absent, then each of the pages
-- ARGV[1]   msgpack: the `sequence` of the reading, and `tags` or `pages`
--             a tag is its name, the length of its entries, and the SHA-1 of those and its row
--             a page is its number, its chunks, the SHA-1 of its end tokens, and its new room
-- ARGV[2..] the sums of each, or "" if nothing is left
local call = redis.call
local entries, folded, page_room, unfolded = unpack(KEYS, 1, 4)
local request = cmsgpack.unpack(ARGV[1])
local TOKEN_BYTES = 16

local function note_folded(name, has_more)
  if has_more then
    call('ZADD', unfolded, 'XX', request.sequence + 1, name)
  else
    call('ZREM', unfolded, name)
  end
end

for i, read in ipairs(request.tags or {}) do
  local tag, length, digest = unpack(read)
  local found = call('HGET', entries, tag) or ''
  if redis.sha1hex(found:sub(1, length) .. (call('HGET', folded, tag) or '')) == digest then
    local row, rest = ARGV[i + 1], found:sub(length + 1)
    if row == '' then call('HDEL', folded, tag) else call('HSET', folded, tag, row) end
    if row == '' and rest == '' then call('HDEL', entries, tag) else call('HSET', entries, tag, rest) end
    note_folded(tag, rest ~= '')
  end
end

for i, read in ipairs(request.pages or {}) do
  local page, chunks, digest, room = unpack(read)
  local key, chunk = KEYS[5 + i], ARGV[i + 1]
  local function token(at)
    return chunks > 0 and (call('LINDEX', key, at) or ''):sub(1, TOKEN_BYTES) or ''
  end
  if redis.sha1hex(token(0) .. token(chunks - 1)) == digest then
    local has_more = call('LLEN', key) > chunks
    if has_more then call('LTRIM', key, chunks, -1) else call('DEL', key) end
    if chunk == '' then
      call('HDEL', page_room, page)
    else
      call('LPUSH', key, chunk)
      call('HSET', page_room, page, room)
    end
    note_folded(' ' .. page, has_more)
  end
end
