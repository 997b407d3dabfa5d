-- Renews or ends the lease on a timer. Arguments: queue, name, lease; lease_ms to renew it.
-- Result: whether the caller held it.

-- A late worker must not end its successor's lease: if that one's task were then lost, the timer would never run again.
if call('HGET', key('holders', args.queue), args.name) ~= args.lease then return false end
if args.lease_ms then
  call('ZADD', key('running', args.queue), 'XX', now + args.lease_ms, args.name)
else
  call('ZREM', key('running', args.queue), args.name)
  call('HDEL', key('holders', args.queue), args.name)
end
return true
