-- record:KEY         hash: `version` -> "format:epoch:stamp", and each part under its number
-- ledger:KEY         string: the entries since balances were last carried forward
-- ledger-before:KEY  string: the stretch before that
-- inbox:KEY          list: parcels, oldest first
-- wake               sorted set: each KEY by the time at which it is due; 0 is at once
--
-- A script is not rolled back, so a set is checked whole before any of it is written. redis_store.c adds the
-- first line, which says whether a full Redis runs it.
-- Each write has SIZE arguments: these, then its parts, and with the mark p its post, which ends with its own size.
local KEY, MARKS, EXPECTED, NEXT, GUARD, GUARD_EPOCH, LEDGER, CARRIED, SIZE, PARTS = 0, 1, 2, 3, 4, 5, 6, 7, 8, 9
local TAKEN, FULL, AT, LAST, POSTINGS = 0, 1, 2, 3, 4 -- TAKEN is empty if the write has no waking
local DONE, STALE, GUARD_STALE, DAMAGED, REPEATED = 0, 1, 2, 3, 4
local SLICE = 1000 -- unpack() has a limit
local call, pcall, argv = redis.call, redis.pcall, ARGV
local records, ledgers = KEYS[1] .. 'record:', KEYS[1] .. 'ledger:'
local inboxes, wake = KEYS[1] .. 'inbox:', KEYS[1] .. 'wake'
local epochs = {}

local function post_of(at, after)
  return string.find(argv[at + MARKS], 'p', 1, true) and after - argv[after - 1] or after
end

local function is_post_damaged(key, at, after)
  if type(pcall('ZCARD', wake)) == 'table' or type(pcall('LLEN', inboxes .. key)) == 'table' then return true end
  for to = at + POSTINGS, after - 2, 2 do
    if type(pcall('LLEN', inboxes .. argv[to])) == 'table' then return true end
  end
end

local function write_post(key, at, after)
  if argv[at + TAKEN] ~= '' then
    if argv[at + TAKEN] ~= '0' then call('LTRIM', inboxes .. key, argv[at + TAKEN], -1) end
    if argv[at + FULL] == '0' and call('EXISTS', inboxes .. key) == 1 then
      call('ZADD', wake, 0, key)
    elseif argv[at + AT] ~= '0' then
      call('ZADD', wake, argv[at + AT], key)
    else
      call('ZREM', wake, key)
    end
  end
  for to = at + POSTINGS, after - 2, 2 do
    call('RPUSH', inboxes .. argv[to], argv[to + 1])
    call('ZADD', wake, 0, argv[to])
  end
end

local function check(at, after)
  local version = pcall('HGET', records .. argv[at + KEY], 'version') or ''
  if type(version) == 'table' then return DAMAGED end
  if version ~= argv[at + EXPECTED] then return version ~= '' and version == argv[at + NEXT] and REPEATED or STALE end
  local guard = argv[at + GUARD]
  if guard ~= '' then
    if not epochs[guard] then
      local its = pcall('HGET', records .. guard, 'version')
      epochs[guard] = type(its) == 'string' and string.match(its, ':(%d+):') or ''
    end
    if epochs[guard] ~= argv[at + GUARD_EPOCH] then return GUARD_STALE end
  end
  if argv[at + LEDGER] ~= '' and type(pcall('STRLEN', ledgers .. argv[at + KEY])) == 'table' then return DAMAGED end
  local post = argv[at + MARKS] == '' and after or post_of(at, after)
  if post < after and is_post_damaged(argv[at + KEY], post, after) then return DAMAGED end
  if post < after and argv[post + LAST] ~= '' then
    local last = call('LINDEX', inboxes .. argv[at + KEY], argv[post + TAKEN] - 1) or ''
    if string.sub(last, 1, #argv[post + LAST]) ~= argv[post + LAST] then return STALE end
  end
  return DONE
end

-- An erasure leaves no stamp, so it shows a repeat only if its set has nothing left to do.
local function is_all_erased(at, after)
  while at < after do
    if argv[at + NEXT] ~= '' or call('EXISTS', records .. argv[at + KEY]) == 1 then return false end
    at = at + argv[at + SIZE]
  end
  return true
end

local function write(at, after)
  local key, post = argv[at + KEY], argv[at + MARKS] == '' and after or post_of(at, after)
  epochs[key] = nil
  if post < after then write_post(key, post, after) end
  if argv[at + NEXT] == '' then
    call('DEL', records .. key, ledgers .. key, KEYS[1] .. 'ledger-before:' .. key)
    return
  end
  local first = at + PARTS
  call('HSET', records .. key, 'version', argv[at + NEXT], unpack(argv, first, math.min(first + SLICE, post) - 1))
  for from = first + SLICE, post - 1, SLICE do
    call('HSET', records .. key, unpack(argv, from, math.min(from + SLICE, post) - 1))
  end
  if argv[at + LEDGER] ~= '' then
    call('APPEND', ledgers .. key, argv[at + LEDGER])
    if string.find(argv[at + MARKS], 'c', 1, true) then
      call('RENAME', ledgers .. key, KEYS[1] .. 'ledger-before:' .. key)
      call('SET', ledgers .. key, argv[at + CARRIED])
    end
  end
end

local results, at, last = {}, 1, #argv
while at <= last do
  local first, result, size = at, DONE, 0
  repeat
    local after = at + argv[at + SIZE]
    local its = check(at, after)
    if its > result then result = its end
    size = size + 1
    at = after
  until at > last or not string.find(argv[at + MARKS], 'j', 1, true)
  if result == STALE and is_all_erased(first, at) then result = REPEATED end
  while result == DONE and first < at do
    local after = first + argv[first + SIZE]
    write(first, after)
    first = after
  end
  for _ = 1, size do results[#results + 1] = result == REPEATED and DONE or result end
end
return results
