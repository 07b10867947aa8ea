-- record:KEY         hash: `version` -> "format:epoch:stamp", and each part under its number
-- ledger:KEY         string: the entries since balances were last carried forward
-- ledger-before:KEY  string: the stretch before that
-- inbox:KEY          list: parcels, oldest first
-- wake               sorted set: each KEY by the time at which it is due; 0 is at once
--
-- A script is not rolled back, so a set is checked whole before any of it is written. redis_store.c adds the
-- first line, which says whether a full Redis runs it.
-- The argument is one flat array. Each write has SIZE values: these, then its parts, and from POST on its post.
-- What is absent is false.
local SIZE, POST, JOINS, KEY, EXPECTED, NEXT, GUARD, GUARD_EPOCH, LEDGER, CARRIED, PARTS = 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10
local TAKEN, FULL, AT, LAST, POSTINGS = 0, 1, 2, 3, 4 -- TAKEN is false if the write has no waking
local DONE, STALE, GUARD_STALE, DAMAGED, REPEATED = 0, 1, 2, 3, 4
local SLICE = 1000 -- unpack() has a limit
local call, pcall, type, unpack = redis.call, redis.pcall, type, unpack
local argv = ARGV[1] and cmsgpack.unpack(ARGV[1]) or {}
local records, ledgers = KEYS[1] .. 'record:', KEYS[1] .. 'ledger:'
local inboxes, wake = KEYS[1] .. 'inbox:', KEYS[1] .. 'wake'
local epochs = {}

local function check_post(key, at, after)
  if type(pcall('ZCARD', wake)) == 'table' or type(pcall('LLEN', inboxes .. key)) == 'table' then return DAMAGED end
  for to = at + POSTINGS, after - 1, 2 do
    if type(pcall('LLEN', inboxes .. argv[to])) == 'table' then return DAMAGED end
  end
  local starts = argv[at + LAST]
  if not starts then return DONE end
  local last = call('LINDEX', inboxes .. key, argv[at + TAKEN] - 1) or ''
  return string.sub(last, 1, #starts) == starts and DONE or STALE
end

local function write_post(key, at, after)
  if argv[at + TAKEN] then
    if argv[at + TAKEN] > 0 then call('LTRIM', inboxes .. key, argv[at + TAKEN], -1) end
    if argv[at + FULL] == 0 and call('EXISTS', inboxes .. key) == 1 then
      call('ZADD', wake, 0, key)
    elseif argv[at + AT] then
      call('ZADD', wake, argv[at + AT], key)
    else
      call('ZREM', wake, key)
    end
  end
  for to = at + POSTINGS, after - 1, 2 do
    call('RPUSH', inboxes .. argv[to], argv[to + 1])
    call('ZADD', wake, 0, argv[to])
  end
end

-- The first ledger of a set needs no check: appending to it is the first thing written.
local function check(at, after, is_first)
  local key = argv[at + KEY]
  local version = pcall('HGET', records .. key, 'version')
  if version ~= argv[at + EXPECTED] then
    return type(version) == 'table' and DAMAGED or version and version == argv[at + NEXT] and REPEATED or STALE
  end
  local guard = argv[at + GUARD]
  if guard then
    if not epochs[guard] then
      local its = pcall('HGET', records .. guard, 'version')
      epochs[guard] = type(its) == 'string' and string.match(its, ':(%d+):') or ''
    end
    if epochs[guard] ~= argv[at + GUARD_EPOCH] then return GUARD_STALE end
  end
  if not is_first and argv[at + LEDGER] and type(pcall('STRLEN', ledgers .. key)) == 'table' then return DAMAGED end
  local post = at + argv[at + POST]
  return post < after and check_post(key, post, after) or DONE
end

-- An erasure leaves no stamp, so it shows a repeat only if its set has nothing left to do.
local function is_all_erased(at, after)
  while at < after do
    if argv[at + NEXT] or call('EXISTS', records .. argv[at + KEY]) == 1 then return false end
    at = at + argv[at + SIZE]
  end
  return true
end

local function write(at, after, is_first)
  local key, first, post = argv[at + KEY], at + PARTS, at + argv[at + POST]
  if argv[at + LEDGER] then
    if type((is_first and pcall or call)('APPEND', ledgers .. key, argv[at + LEDGER])) == 'table' then return DAMAGED end
    if argv[at + CARRIED] then
      call('RENAME', ledgers .. key, KEYS[1] .. 'ledger-before:' .. key)
      call('SET', ledgers .. key, argv[at + CARRIED])
    end
  end
  if epochs[key] then epochs[key] = nil end
  if post < after then write_post(key, post, after) end
  if not argv[at + NEXT] then
    call('DEL', records .. key, ledgers .. key, KEYS[1] .. 'ledger-before:' .. key)
    return DONE
  end
  while post - first > SLICE do
    call('HSET', records .. key, unpack(argv, first, first + SLICE - 1))
    first = first + SLICE
  end
  call('HSET', records .. key, 'version', argv[at + NEXT], unpack(argv, first, post - 1))
  return DONE
end

local results, count, at, last = {}, 0, 1, #argv
while at <= last do
  local first, result, size = at, DONE, 0
  repeat
    local after = at + argv[at + SIZE]
    local its = check(at, after, at == first)
    if its > result then result = its end
    size = size + 1
    at = after
  until at > last or argv[at + JOINS] == 0
  if result == STALE and is_all_erased(first, at) then result = REPEATED end
  local each = first
  while result == DONE and each < at do
    local after = each + argv[each + SIZE]
    result = write(each, after, each == first)
    each = after
  end
  for i = count + 1, count + size do results[i] = result == REPEATED and DONE or result end
  count = count + size
end
return results
