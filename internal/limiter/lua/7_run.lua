-- An operation's first byte is its place in this list; see opcode in wire.go.
local by_code = {
  operations.reserve, operations.read, operations.apply, operations.load, operations.extend, operations.note, operations.abandon,
  operations.begin, operations.confirm, operations.inspect, operations.unload, operations.audit, operations.recall, operations.waive,
}

local replies = { now }
for i = 3, #ARGV do
  replies[i - 1] = by_code[string.byte(ARGV[i])](ARGV[i])
end

flush_head()
flush_counters()
flush_holds()
flush_memories()
return replies
