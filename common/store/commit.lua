-- record:KEY         hash: `version` -> "format:epoch:stamp", and each part under its number
-- ledger:KEY         string: the entries since balances were last carried forward
-- ledger-before:KEY  string: the stretch before that
--
-- A script is not rolled back, so a set is checked whole before any of it is written. redis_store.c adds the
-- first line, which says whether a full Redis runs it.
-- Each write is these arguments, and then `count` more for its parts:
local KEY, MARKS, EXPECTED, NEXT, GUARD, GUARD_EPOCH, LEDGER, CARRIED, COUNT, PARTS = 0, 1, 2, 3, 4, 5, 6, 7, 8, 9
local DONE, STALE, GUARD_STALE, DAMAGED, REPEATED = 0, 1, 2, 3, 4
local SLICE = 1000 -- unpack() has a limit
local call, pcall, argv = redis.call, redis.pcall, ARGV
local records, ledgers = KEYS[1] .. 'record:', KEYS[1] .. 'ledger:'
local epochs = {}

local function check(at)
  local version = pcall('HGET', records .. argv[at + KEY], 'version') or ''
  if type(version) == 'table' then return DAMAGED end
  if version ~= argv[at + EXPECTED] then return version == argv[at + NEXT] and REPEATED or STALE end
  local guard = argv[at + GUARD]
  if guard ~= '' then
    if not epochs[guard] then
      local its = pcall('HGET', records .. guard, 'version')
      epochs[guard] = type(its) == 'string' and string.match(its, ':(%d+):') or ''
    end
    if epochs[guard] ~= argv[at + GUARD_EPOCH] then return GUARD_STALE end
  end
  if argv[at + LEDGER] ~= '' and type(pcall('STRLEN', ledgers .. argv[at + KEY])) == 'table' then return DAMAGED end
  return DONE
end

local function write(at, after)
  local key = argv[at + KEY]
  epochs[key] = nil
  if argv[at + NEXT] == '' then
    call('DEL', records .. key, ledgers .. key, KEYS[1] .. 'ledger-before:' .. key)
    return
  end
  local first = at + PARTS
  call('HSET', records .. key, 'version', argv[at + NEXT], unpack(argv, first, math.min(first + SLICE, after) - 1))
  for from = first + SLICE, after - 1, SLICE do
    call('HSET', records .. key, unpack(argv, from, math.min(from + SLICE, after) - 1))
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
    local its = check(at)
    if its > result then result = its end
    size = size + 1
    at = at + PARTS + argv[at + COUNT]
  until at > last or not string.find(argv[at + MARKS], 'j', 1, true)
  while result == DONE and first < at do
    local after = first + PARTS + argv[first + COUNT]
    write(first, after)
    first = after
  end
  for _ = 1, size do results[#results + 1] = result == REPEATED and DONE or result end
end
return results
