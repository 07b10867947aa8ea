#!lua flags=no-writes
-- See commit.lua for the keys.
local prefix, op = KEYS[1], ARGV[1]

if op == 'scan' then
  local found, keys = redis.call('SCAN', ARGV[2], 'MATCH', prefix .. '[ri]*', 'COUNT', 1000), {}
  for _, name in ipairs(found[2]) do
    local kind, key = string.match(name, '^(%a+):(.*)', #prefix + 1)
    if kind == 'record' or kind == 'inbox' then keys[#keys + 1] = key end
  end
  return {found[1], keys}
end

-- The answer is the record's fields, the inbox's length, parcels, the ledger, and when it is due.
local key = ARGV[2]
local inbox = prefix .. 'inbox:' .. key
local waiting = redis.pcall('LLEN', inbox)
if type(waiting) == 'table' then return {} end
if op == 'inbox' then
  local version, most = redis.pcall('HGET', prefix .. 'record:' .. key, 'version'), tonumber(ARGV[3])
  if type(version) == 'table' then return {} end
  return {version and {'version', version} or {}, waiting, most > 0 and redis.call('LRANGE', inbox, 0, most - 1) or {}}
end

local record, ledger = redis.pcall('HGETALL', prefix .. 'record:' .. key), redis.pcall('STRLEN', prefix .. 'ledger:' .. key)
if record.err or type(ledger) == 'table' then return {} end
if op == 'read' then return {record, waiting} end
return {record, waiting, redis.call('LRANGE', inbox, 0, -1),
        (redis.call('GET', prefix .. 'ledger-before:' .. key) or '') .. (redis.call('GET', prefix .. 'ledger:' .. key) or ''),
        redis.call('ZSCORE', prefix .. 'wake', key)}
