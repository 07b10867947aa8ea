#!lua flags=no-writes
-- See commit.lua for the keys.
local prefix, op = KEYS[1], ARGV[1]

if op == 'scan' then
  return redis.call('SCAN', ARGV[2], 'MATCH', prefix .. 'record:*', 'COUNT', 1000)
end

local key = ARGV[2]
local record, ledger = redis.pcall('HGETALL', prefix .. 'record:' .. key), redis.pcall('STRLEN', prefix .. 'ledger:' .. key)
if record.err or type(ledger) == 'table' then return {} end
if op == 'read' then return {record} end
return {record, (redis.call('GET', prefix .. 'ledger-before:' .. key) or '') .. (redis.call('GET', prefix .. 'ledger:' .. key) or '')}
