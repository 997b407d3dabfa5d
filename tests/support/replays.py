"""All that a replay must bring back, read straight from a journal's Redis."""

_BOOKKEEPING = """meta seen rate retry confirmations owed views attempts dead due running counters
route unsent sending failing job jobs link cookie holders policy overdrafts lost retried shrunk
progress clock begun claim renewed serving erasing line turns taken backlog dismissed retries traces gap retention"""


def live_state(client):
    readers = {
        b"hash": client.hgetall,
        b"set": client.smembers,
        b"string": client.get,
        b"list": lambda key: client.lrange(key, 0, -1),
        b"zset": lambda key: client.zrange(key, 0, -1, withscores=True),
        b"stream": client.xrange,
    }
    keys = (
        key for key in client.scan_iter(count=1000) if key.decode().split(":")[1] not in _BOOKKEEPING.split()
    )
    state = {key: readers[client.type(key)](key) for key in keys}
    for key in state:
        if key.endswith(b":deadlines"):
            # When a lease is next looked at depends on its holder's calls, which are no events.
            state[key] = sorted((name, 0 if name.startswith(b"lapse:") else at) for name, at in state[key])
    return state
